// Package agent is what the rest of the program knows of a coding agent.
//
// Each agent's package implements [Agent], and those of the optional interfaces that
// apply to it. Other packages are handed a [List] and name no agent.
//
// # Adding an agent
//
// Implement [Agent] in a new folder of transcripts, as the others there do.
//
//   - NAME.go: Agent, Info, Find and Recognize list sessions without reading messages, and
//     Ref.Read gives raw records. Keys, cleaning, redaction and branches come from package
//     transcripts. Load templates from Input.SharedIn where it is set.
//   - instructions.go: Instructions names the files that it loads. Package agentsmd follows
//     imports, chooses where a rule goes and plans bridges.
//   - hook.go and assets: Hook gives whole files, or entries for a shared JSON file, and
//     ParseHook says which payloads are a quit. Package hooks installs, queues and retries.
//   - model.go: Model says where calls go, and runs the program once through [Command].
//
// The optional interfaces are [Expirer], [PromptKeeper], [PromptCleaner], [LateWriter],
// [HookFormatter], [DistillerHost] and [ConflictFinder]; on its [Model], [Locator] and
// [ProjectChecker]; and for scrub, Format in transcripts/internal/recalled. Then:
//
//  1. Add it to Agents in cmd/internal/app/agents.go, and to importer/bank/table.go even if it
//     has no memory plugin. Flags, settings, help and completions follow from those.
//  2. Run `go test ./cmd/internal/app`, which tests every agent, and `go test ./cmd/internal/cli -update`.
//  3. Give transcripts/internal/readersuite histories that the real program wrote, and add the
//     program to All in cmd/internal/e2e/harness and to install.sh. The end-to-end tests then
//     compare its prompt with Instructions, and check that a promoted rule reaches it.
package agent

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"hmem-import/transcripts"
)

// Agent is one coding agent. Its methods read the environment anew at each call.
type Agent interface {
	// Source.Agent is also the name of the agent's program.
	transcripts.Source
	Info() Info
	// Instructions says what the agent loads when started in dir. With dir empty it
	// gives the global files alone.
	Instructions(files Files, dir string) Instructions
	// Hook says what `hook install` writes: in the working tree repo, or with repo
	// empty for the user.
	Hook(repo string) Hook
	// ParseHook says what a call of `hook run` means. Its errors must not quote the
	// payload. [Payload.Events] serves most agents.
	ParseHook(payload Payload) ([]Event, error)
	// Model returns the agent as a language model. It starts no program.
	Model(options ModelOptions) Model
}

// Info describes an agent.
type Info struct {
	// Title is its name in a sentence.
	Title string
	// Home is the folder of its settings.
	Home string
	// Store is where it keeps sessions, if that is outside Home.
	Store string
	// GlobalRules is the usual file for the user's rules in every project.
	GlobalRules string
	// RepeatsIDs says that sessions in different files may have one id.
	RepeatsIDs bool
	// AddressVariable is the variable that points it at the user's own provider. Only
	// an agent that has one is given [ModelOptions.BaseURL].
	AddressVariable string
}

// An Expirer deletes its own old sessions.
type Expirer interface {
	// Retention returns how long a session outlives its last activity, or 0 if it is
	// kept, and the setting that changes that, such as "days in ~/.x/settings.json".
	Retention() (keep time.Duration, setting string)
}

// A PromptKeeper has a record of the user's prompts that outlives its sessions.
type PromptKeeper interface {
	// FindPrompts lists the sessions of which only the prompts are left. They are
	// distilled and never imported.
	FindPrompts(ctx context.Context, search transcripts.Search) transcripts.Listing
}

// A PromptCleaner puts words of its own in the user's place, which another program's record
// of the conversation then shows as the user's.
type PromptCleaner interface {
	// TypedWords returns what a person typed of such a message. before is the message or tool call that it follows.
	TypedWords(text string, before transcripts.Record) string
}

// A DistillerHost may have an extension that does our job, whose settings and inbox we take over.
type DistillerHost interface {
	// OtherDistiller returns its defaults, and the error, if its settings cannot be read.
	OtherDistiller() (OtherDistiller, error)
}

// OtherDistiller is the settings of such an extension. Those that are not set are nil.
type OtherDistiller struct {
	Enabled         *bool   `json:"enabled"`
	Inbox           string  `json:"inboxPath"`
	Model           *string `json:"model"`
	Thinking        *string `json:"thinking"`
	Prompt          *string `json:"prompt"`
	TimeoutMs       int     `json:"timeoutMs"`
	ProjectContext  *bool   `json:"includeProjectContext"`
	MinUserMessages *int    `json:"minUserMessagesWithoutBlob"`
}

// Used reports whether the agent has left a folder on this machine.
func Used(a Agent) bool {
	info := a.Info()
	return slices.ContainsFunc([]string{info.Home, info.Store}, func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	})
}

// List is some agents, in the order in which they are shown.
type List []Agent

// Get returns the agent of that name.
func (l List) Get(name transcripts.Agent) (Agent, error) {
	for _, a := range l {
		if a.Agent() == name {
			return a, nil
		}
	}
	return nil, fmt.Errorf("unknown agent %q: choose from %s", name, strings.Join(l.Names(), ", "))
}

// Filter returns the agents for which keep is true.
func (l List) Filter(keep func(Agent) bool) List {
	return slices.DeleteFunc(slices.Clone(l), func(a Agent) bool { return !keep(a) })
}

// Names returns the names that flags and settings take.
func (l List) Names() []string {
	return each(l, func(a Agent) string { return string(a.Agent()) })
}

// Titles returns the names that sentences use.
func (l List) Titles() []string {
	return each(l, func(a Agent) string { return a.Info().Title })
}

// Sources returns the readers.
func (l List) Sources() []transcripts.Source {
	return each(l, func(a Agent) transcripts.Source { return a })
}

func each[T any](l List, get func(Agent) T) []T {
	values := make([]T, len(l))
	for i, a := range l {
		values[i] = get(a)
	}
	return values
}
