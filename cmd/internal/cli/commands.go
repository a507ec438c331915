package cli

import (
	"reflect"
	"slices"
	"strings"
)

// commandLine is the whole grammar.
type commandLine struct {
	globalFlags
	Version versionFlag `help:"Print the version and commit."`

	Overview overviewCmd `cmd:"" default:"1" hidden:"" help:"Say what was found, and the next step."`

	Sessions sessionsCmd `cmd:"" group:"Look" help:"List this project's sessions, and the places searched."`
	Show     showCmd     `cmd:"" group:"Look" help:"Print one conversation as it would be imported."`
	Status   statusCmd   `cmd:"" group:"Look" help:"Show what is new, what waits, what is stuck, and the next step."`
	Recall   recallCmd   `cmd:"" group:"Look" help:"Search the bank as the agent's memory plugin would."`
	Doctor   doctorCmd   `cmd:"" group:"Look" help:"Check the set-up, and show the settings that you have changed."`

	ProjectSessions projectSessionsCmd `cmd:"" group:"Import" aliases:"import" help:"Import this project's sessions into Hindsight."`
	Current         currentCmd         `cmd:"" group:"Import" help:"Import this project's most recently active session."`
	File            fileCmd            `cmd:"" group:"Import" help:"Import transcripts, exports, databases or folders."`
	Retry           retryCmd           `cmd:"" group:"Import" help:"Send again what is pending or failed."`
	Verify          verifyCmd          `cmd:"" group:"Import" help:"Compare the manifest, the histories and the server."`
	Forget          forgetCmd          `cmd:"" group:"Import" help:"Delete imported documents from the server, for good."`
	Scrub           scrubCmd           `cmd:"" group:"Import" help:"Find recalled memory that was saved into a transcript, and remove it."`

	Distill    distillCmd    `cmd:"" group:"Curate" aliases:"distil" help:"Add what is worth remembering to the inbox."`
	Inbox      inboxCmd      `cmd:"" group:"Curate" help:"List, tick, reword or reject candidates, or open the inbox in your editor."`
	Review     reviewCmd     `cmd:"" group:"Curate" help:"Review candidates full-screen, one key each."`
	Promote    promoteCmd    `cmd:"" group:"Curate" help:"Carry out this project's ticks."`
	Describe   describeCmd   `cmd:"" group:"Curate" help:"Print a commit message or pull-request text for the promoted rules."`
	Promotions promotionsCmd `cmd:"" group:"Curate" help:"List what has been promoted, and where."`
	Undo       undoCmd       `cmd:"" group:"Curate" help:"Take back promotions or rejections."`
	Audit      auditCmd      `cmd:"" group:"Curate" help:"Show which rules are not working, unseen, stale or in conflict."`
	Why        whyCmd        `cmd:"" group:"Curate" help:"Tell where a rule came from."`

	Hook hookCmd `cmd:"" group:"Hooks" help:"Distill on quit, and review inside the agent."`

	Completion completionCmd `cmd:"" group:"Shell" help:"Print the completion script for a shell."`
}

type inboxCmd struct {
	List    inboxListCmd    `cmd:"" default:"withargs" help:"List this project's open entries, best first."`
	Add     inboxAddCmd     `cmd:"" help:"File a candidate by hand."`
	Approve inboxApproveCmd `cmd:"" help:"Tick a destination in entries."`
	Reject  inboxRejectCmd  `cmd:"" help:"Take entries out for good."`
	Edit    inboxEditCmd    `cmd:"" help:"Open the inbox in your editor, or reword one entry."`
	Adopt   inboxAdoptCmd   `cmd:"" help:"Take in the suggestions of pi-memories."`
	Path    inboxPathCmd    `cmd:"" help:"Print where the inbox is."`
}

type hookCmd struct {
	Install   hookInstallCmd   `cmd:"" help:"Distill each session when its agent quits, and add /memory-review."`
	Uninstall hookUninstallCmd `cmd:"" help:"Remove what install added."`
	Run       hookRunCmd       `cmd:"" help:"Queue the sessions that an agent names on standard input. Agents call this."`
	Retry     hookRetryCmd     `cmd:"" help:"Work off the sessions that wait or have failed, now."`

	// Only the installed files and `hook run` call these.
	Work       hookWorkCmd       `cmd:"" hidden:"" help:"Be the background worker."`
	Notice     hookNoticeCmd     `cmd:"" hidden:"" help:"Print the line that an agent shows at its start."`
	Candidates hookCandidatesCmd `cmd:"" hidden:"" help:"Print the candidates for /memory-review."`
}

// grammarFor returns what the parser needs for args, and where it will put the
// global flags. Building every command takes as long as the rest of the start,
// so a line that begins with a command and asks for no help gets that one alone.
func grammarFor(args []string) (grammar any, flags *globalFlags) {
	fields := reflect.VisibleFields(reflect.TypeFor[commandLine]())
	named := slices.IndexFunc(fields, func(field reflect.StructField) bool {
		_, isCommand := field.Tag.Lookup("cmd")
		return isCommand && strings.ToLower(field.Name) == strings.ReplaceAll(args[0], "-", "")
	})
	if named < 0 || slices.Contains(args, "--help") || slices.Contains(args, "-h") {
		whole := new(commandLine)
		return whole, &whole.globalFlags
	}
	version, _ := reflect.TypeFor[commandLine]().FieldByName("Version")
	narrow := reflect.New(reflect.StructOf([]reflect.StructField{
		{Name: "Flags", Type: reflect.TypeFor[globalFlags](), Tag: `embed:""`}, version, fields[named],
	}))
	flags, _ = reflect.TypeAssert[*globalFlags](narrow.Elem().Field(0).Addr())
	return narrow.Interface(), flags
}
