package transcripts

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

var plainLoader = Loader{Redactor: func(project.Project) (*redact.Redactor, error) { return redact.New(nil) }}

// chain makes a session of one branch, a second apart unless a record has a time.
func chain(path string, records ...Record) Ref {
	var transcript Transcript
	for n, record := range records {
		if record.Time.IsZero() {
			record.Time = time.Unix(int64(n+1), 0)
		}
		transcript.Append(record)
	}
	return Ref{Agent: Pi, ID: "s", Dir: "/src/shop", Path: path, Read: func(context.Context, ReadOptions) (*Transcript, error) { return &transcript, nil }}
}

func typed(text string) Record { return Record{Kind: User, Text: text} }

func loadRefs(t *testing.T, loader Loader, refs ...Ref) []*Session {
	t.Helper()
	var sessions []*Session
	for loaded := range loader.Each(t.Context(), Place(refs, project.NewResolver(nil))) {
		if loaded.Err != nil {
			t.Fatal(loaded.Err)
		}
		sessions = append(sessions, loaded.Session)
	}
	return sessions
}

// outline writes each branch's texts, with a star on the current one.
func outline(s *Session) string {
	var branches []string
	for _, leaf := range s.Leaves {
		var texts []string
		for _, entry := range s.Branch(leaf) {
			texts = append(texts, entry.Text.String())
		}
		if leaf == s.Current {
			texts[len(texts)-1] += "*"
		}
		branches = append(branches, strings.Join(texts, ","))
	}
	return strings.Join(branches, " ")
}

// Manifests hold keys, so a change here would send every history again.
func TestKeysAreFixed(t *testing.T) {
	at := time.UnixMilli(1500)
	entries := loadRefs(t, plainLoader, chain("a", Record{Kind: User, Time: at, Text: "ok"}, Record{Kind: User, Time: at, Text: "edited", Identity: "ok"}))[0].Entries
	if got := fmt.Sprint(entries[0].Key, entries[1].Key); got != "9f5074ca478311b3845eb9f63201d9f3 34c2d123dc95d87aa8a73961b93835ee" {
		t.Errorf("got %s", got)
	}
}

func TestCopiesOfASessionJoinIntoOneTree(t *testing.T) {
	late := Record{Kind: User, Text: "late", Time: time.Unix(99, 0)}
	sessions := loadRefs(t, plainLoader,
		chain("a", typed("one"), Record{Kind: User, Text: "safe", Identity: "secret", Edited: true}),
		chain("b", typed("one"), typed("secret"), typed("early")),
		chain("c", typed("one"), typed("secret"), late),
	)
	if got, want := outline(sessions[0]), "one,safe,late* one,safe,early"; len(sessions) != 1 || got != want {
		t.Errorf("%d sessions, the first %q; want %q", len(sessions), got, want)
	}
}

func TestWhatIsLeftOutIsCounted(t *testing.T) {
	session := loadRefs(t, plainLoader, chain("a",
		Record{Kind: Injected, Text: "system"},
		typed("<hindsight_memories>old</hindsight_memories>"),
		Record{Kind: ToolCall, Tool: "hindsight_recall", Text: "query"},
		Record{Kind: User, Identity: "gone", Edited: true},
		typed("kept"),
	))[0]
	if got, want := outline(session)+fmt.Sprint(session.LeftOut), ",,,kept*map[injected text:2 memory tools:1 removed by a context edit:1]"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAMovedSessionGivesEachProjectItsOwnMessages(t *testing.T) {
	ref := chain("a", typed("here"), Record{Kind: User, Text: "there", Dir: "/src/blog"}, typed("back"))
	ref.MovedTo = []string{"/src/blog"}
	loader := plainLoader
	loader.Projects = project.NewResolver(nil)
	sessions := loadRefs(t, loader, ref)
	if got := outline(sessions[0]) + " " + outline(sessions[1]); got != "here,,back* ,there,*" {
		t.Errorf("got %q", got)
	}
}

func TestEachKeepsTheOrderPastAFailure(t *testing.T) {
	var sessions []Placed
	for n := range 30 {
		sessions = append(sessions, Placed{Ref: chain(fmt.Sprint(n), typed("text"))})
	}
	broken := errors.New("broken")
	sessions[3].Read = func(context.Context, ReadOptions) (*Transcript, error) { return nil, broken }
	n := 0
	for loaded := range plainLoader.Each(t.Context(), sessions) {
		if loaded.Placed.Path != fmt.Sprint(n) || errors.Is(loaded.Err, broken) != (n == 3) {
			t.Errorf("place %d has %s, %v", n, loaded.Placed.Path, loaded.Err)
		}
		n++
	}
	if n != len(sessions) {
		t.Errorf("got %d sessions", n)
	}
}

func TestARedactedValueIsRedactedWhereverItIsRepeated(t *testing.T) {
	const named, repeated = "password=swordfish", "it took swordfish"
	for name, source := range map[string]Record{
		"a prompt":        typed(named),
		"a private block": typed("<private>swordfish</private>"),
		"a tool call":     {Kind: ToolCall, Tool: "bash", Text: strings.Repeat("cd x; ", 99) + named},
		"a memory tool":   {Kind: ToolCall, Tool: "hindsight_retain", Text: named},
		"a subagent":      {Kind: Assistant, Subagent: true, Text: named},
		"removed text":    {Kind: User, Edited: true, Identity: named},
	} {
		cutThere := Record{Kind: ToolCall, Tool: "bash", Text: strings.Repeat("x", maxToolTarget-7) + " swordfish"}
		session := loadRefs(t, plainLoader, chain("a", typed(repeated), source, cutThere, Record{Kind: Assistant, Text: repeated}))[0]
		if got := outline(session); strings.Contains(strings.ReplaceAll(got, "password", ""), "sword") || strings.Count(got, "it took [REDACTED]") != 2 {
			t.Errorf("named in %s: %s", name, got)
		}
		if alone := loadRefs(t, plainLoader, chain("a", typed(repeated)))[0]; alone.Entries[0].Key != session.Entries[0].Key {
			t.Errorf("named in %s: the key changed", name)
		}
	}
}

func TestAnAnswerToAQuestionForAPasswordIsRedacted(t *testing.T) {
	asks := func(text string) Record { return Record{Kind: Assistant, Text: text} }
	session := loadRefs(t, plainLoader, chain("a", asks("Which host?"), typed("stage02"), asks("And its password?"), typed("try hunter2")))[0]
	if got, want := outline(session), "Which host?,stage02,And its password?,try [REDACTED]*"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestMemoryThatIsUsedAgainMixesNoRecords(t *testing.T) {
	var refs []Ref
	for n := range 50 {
		read := func(options ReadOptions, text string) *Transcript {
			transcript := &Transcript{Records: options.Room.Take()}
			transcript.Append(typed(text))
			transcript.Append(Record{Kind: ToolCall, Tool: fmt.Sprint("first", n)})
			transcript.Append(Record{Kind: ToolCall, Tool: "second"})
			return transcript
		}
		refs = append(refs, Ref{Agent: Pi, ID: fmt.Sprint(n), Dir: "/src/shop", Read: func(_ context.Context, options ReadOptions) (*Transcript, error) {
			own := read(options, fmt.Sprint("own", n))
			read(options, "another")
			return own, nil
		}})
	}
	for _, session := range loadRefs(t, plainLoader, refs...) {
		if got, want := outline(session), fmt.Sprintf("own%s,first%[1]s,second*", session.ID); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
