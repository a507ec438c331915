package gemini

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histtest"
)

var header = `{"sessionId":"abcd1234-1","projectHash":"` + hashOf(ledger) + `","startTime":"2026-05-01T09:00:00.000Z"}` + "\n"

// stored is a message whose id is the millisecond at which it was written.
func stored(at int, kind, fields string) string {
	when := time.Date(2026, 5, 1, 9, 0, 0, 0, time.UTC).Add(time.Duration(at) * time.Millisecond)
	return fmt.Sprintf(`{"id":"%d","timestamp":%q,"type":%q,%s}`+"\n", at, when.Format(time.RFC3339Nano), kind, fields)
}

func parts(text string) string          { return fmt.Sprintf(`[{"text":%q}]`, text) }
func prompt(at int, text string) string { return stored(at, "user", `"content":`+parts(text)) }
func copied(at int) string              { return stored(at, "gemini", `"content":`+parts("Done.")) }
func reply(at int) string               { return stored(at, "gemini", `"content":"Done.","model":"m"`) }

func plain(at int, kind, text string) string {
	return stored(at, kind, fmt.Sprintf(`"content":%q`, text))
}

func shown(at int, text, display string) string {
	return stored(at, "user", `"content":`+parts(text)+`,"displayContent":`+parts(display))
}

func called(at int, tool, args, output string) string {
	return stored(at, "gemini", fmt.Sprintf(
		`"content":"","model":"m","toolCalls":[{"id":"c","name":%q,"args":%s,"result":[{"functionResponse":{"id":"c","response":{"output":%q}}}]}]`, tool, args, output))
}

func TestOnlyAndAllOfTheUsersWords(t *testing.T) {
	const (
		response = `{"functionResponse":{"name":"ls"}}`
		edit     = `{"$patch":{"removeIds":[]}}` + "\n"
		updated  = `{"$set":{"lastUpdated":"x"}}` + "\n"
		hint     = "User steering update:\n<user_input>\nSkip the docs.\n</user_input>\nInternal instruction: replan."
	)
	first := prompt(1000, "Go.") + reply(2000)
	for name, c := range map[string]struct{ lines, want string }{
		"a cancelled turn stays":       {first + prompt(3000, "Stop that.") + `{"$rewindTo":"3000"}` + "\n" + updated + prompt(9000, "Next."), "Go. | Stop that. | Next."},
		"a rewind abandons":            {first + prompt(3000, "Oops.") + `{"$rewindTo":"3000"}` + "\n" + prompt(9000, "Next.") + updated, "Go. | [Oops.] | Next."},
		"a rewind to a copy":           {first + prompt(3000, "Go.") + reply(4000) + prompt(5000, "Go.") + copied(5001) + edit + `{"$rewindTo":"5000"}` + "\n", "Go. | [Go.]"},
		"a copy that ends unanswered":  {first + prompt(3000, "More.") + prompt(5000, "Go.") + copied(5001) + prompt(5002, "More.") + edit, "Go. | More."},
		"a prompt after compression":   {first + prompt(5000, "Go.") + copied(5001) + edit + prompt(5003, "New.") + edit, "Go. | New."},
		"a failed prompt, then copies": {prompt(1000, "Go.") + edit + prompt(1001, "Old.") + copied(1002) + edit, "Go."},
		"the same words twice":         {first + prompt(3000, "Go.") + shown(4000, "Fix: a", "/fix a") + reply(5000) + shown(6000, "Fix: a", "/fix a"), "Go. | Go. | /fix a | /fix a"},
		"a stop hook, headless":        {first + shown(2100, "Run the linter.", "Go.") + reply(2200) + shown(2300, "Run the linter.", "Go."), "Go."},
		"a stop hook after a tool":     {first + stored(2100, "user", `"content":`+parts("Lint.")+`,"displayContent":[`+response+`]`), "Go."},
		"a stop hook, early release":   {first + plain(2100, "warning", "Agent execution blocked: Lint.") + plain(9000, "user", "Lint."), "Go."},
		"a prompt after a block":       {first + plain(2100, "warning", "Agent execution blocked: No.") + prompt(9000, "Try again."), "Go. | Try again."},
		"steering":                     {first + stored(3000, "user", fmt.Sprintf(`"content":[{"text":%q},%s]`, hint, response)) + prompt(4000, hint), "Go. | Skip the docs. | Skip the docs."},
		"text in a tool's result":      {first + stored(3000, "user", `"content":[`+response+`,{"text":"Never round."}]`), "Go."},
		"a rejected plan":              {called(1, "exit_plan_mode", "{}", "Plan rejected. User feedback: No ORM.\n\nThe plan is stored at: x\nRevise."), "No ORM."},
		"answers":                      {called(1, "ask_user", `{"questions":[{"question":"A?"},{"question":"B?"},{"question":"C?"}]}`, `{"answers":{"2":"Tabs.","0":"Go."}}`), "Go. | Tabs."},
		"picked options": {called(1, "ask_user", `{"questions":[{"options":[{"label":"Red"}]},{"type":"yesno"},{"multiSelect":true,"options":[{"label":"A"},{"label":"B"}]}]}`,
			`{"answers":{"0":"Red","1":"Yes","2":"A, B, never C"}}`), "never C"},
		"a dismissed question": {called(1, "ask_user", `{"questions":[{"question":"A?"}]}`, "User dismissed ask_user dialog without answering."), ""},
		"attachments, early release": {
			plain(1, "user", "See @a\n--- Content from referenced files ---\nNever.") + plain(2, "user", "Go.<hook_context>Never.</hook_context>"), "See @a | Go.",
		},
		"a command, early release": {plain(1, "user", "Always list risks.\n\n/look at the cart"), "/look at the cart"},
		"nudges": {
			first + plain(3000, "user", "System: Please continue.") + plain(4000, "user", "Please continue.") + prompt(5000, "[System: You returned nothing.]") + prompt(6000, "Please continue."),
			"Go. | Please continue.",
		},
		"a hook in front": {
			prompt(1, "<hook_context>Never.</hook_context>\n\nGo.<hook_context>No.</hook_context>") + shown(2, "x", "<hook_context>Never.</hook_context>\n\nOn.") +
				prompt(3, "<hook_context>Never.</hook_context>"), "Go. | On.",
		},
		"the editor's state": {prompt(1, "Here is the user's editor context as a JSON object. {}") + first, "Go."},
		"words about tags":   {prompt(1, "What is <hook_context> or <state_snapshot>x</state_snapshot> for?"), "What is <hook_context> or <state_snapshot>x</state_snapshot> for?"},
		"a review's dialog": {
			shown(1, transcripts.OwnPromptMarker, "/memory-review") + called(2, "ask_user", `{"questions":[{"question":"A?"},{"question":"B?"}]}`, `{"answers":{"0":"Keep.","1":"Drop."}}`) +
				plain(3, "gemini", transcripts.ReviewFinished) + first, "Go.",
		},
		"a renamed review": {shown(1, transcripts.OwnPromptMarker+" Review.", "/user.memory-review") + first, "Go."},
	} {
		t.Run(name, func(t *testing.T) {
			newHome(t)
			listing, _ := New().Recognize(t.Context(), histtest.Piped(header+c.lines))
			if session := load(t, listing)[0]; said(session) != c.want || len(session.Problems) > 0 {
				t.Errorf("got %q, want %q; problems %v", said(session), c.want, session.Problems)
			}
		})
	}
}

func TestDamageIsAWarning(t *testing.T) {
	newHome(t)
	lines := header + prompt(1, "One.") + `{"id":"2","timest` + "\n" + `{"$merge":{}}` + "\n" + plain(3, "oracle", "x") + prompt(4000, "Two.") +
		strings.Replace(header, "abcd", "ffff", 1) + prompt(5000, "Elsewhere.")
	_, transcript := histtest.Read(t, New(), histtest.Piped(lines), transcripts.ReadOptions{})
	if texts, at := histtest.Texts(transcript), histtest.ProblemLines(transcript); !slices.Equal(texts, []string{"One.", "Two."}) || !slices.Equal(at, []int{3, 4, 5, 7}) {
		t.Errorf("read %q, with problems %v", texts, transcript.Problems)
	}
}

func TestACutOffJSONFileKeepsItsSessionAndWholeMessages(t *testing.T) {
	newHome(t)
	whole := string(histtest.ReadFile(t, histtest.Glob(t, fixtures+"/0.35*/tmp/ledger/chats/*.json")[0]))
	ref, transcript := histtest.Read(t, New(), histtest.Piped(whole[:strings.Index(whole, "Now add")]), transcripts.ReadOptions{})
	if texts := histtest.Texts(transcript); !strings.HasPrefix(ref.ID, "088dc060") || !slices.Contains(texts, "Remember that I prefer tabs.") || len(transcript.Problems) == 0 {
		t.Errorf("session %s has %q, with problems %v", ref.ID, texts, transcript.Problems)
	}
}

func TestUnknownLayoutIsAnErrorThatNamesTheVersion(t *testing.T) {
	for content, want := range map[string]string{
		`{"version":3,"conversation":[]}` + "\n":                           "version 3",
		"\x08\x96\x01\n\x00\x01":                                           "version " + newestRelease,
		header + `{"turn":{"text":"Go."}}` + "\n":                          "version " + newestRelease,
		strings.Replace(header, "}", `,"version":"2","messages":{}}`, 1):   `version "2"`,
		strings.Replace(header, "}", ",\n"+`"turns":[{"text":"Go."}]}`, 1): "version " + newestRelease,
	} {
		path := histtest.WriteFile(t, filepath.Join(newHome(t), "tmp/ledger/chats/session-2026-05-01T09-00-abcd1234.jsonl"), content)
		listing := New().Find(t.Context(), transcripts.Search{})
		if message := fmt.Sprint(listing.Errors); !strings.Contains(message, want) || !strings.Contains(message, path) {
			t.Errorf("%q gives %s, want %s", content, message, want)
		}
	}
}

func TestOtherAgentsFilesAreNotClaimed(t *testing.T) {
	newHome(t)
	for _, content := range []string{
		`{"type":"user","sessionId":"a","uuid":"b","timestamp":"2026-05-01T09:00:00Z","message":{"content":"x"}}`,
		`{"type":"session","id":"a","timestamp":"2026-05-01T09:00:00Z"}`, `[{"sessionId":"a","messageId":0,"type":"user","message":"x"}]`, "", "text",
	} {
		if _, claimed := New().Recognize(t.Context(), histtest.Piped(content)); claimed {
			t.Errorf("claimed %q", content)
		}
	}
}

func TestAHashedFolderIsPlacedByKnownDirectories(t *testing.T) {
	dir := newHome(t)
	histtest.WriteFile(t, filepath.Join(dir, "tmp", hashOf(ledger), "chats/session-2026-05-01T09-00-abcd1234.jsonl"), header+prompt(1, "Go."))
	placed := func(dirs ...string) string {
		return New().Find(t.Context(), transcripts.Search{Dirs: dirs}).Refs[0].Dir
	}
	if unknown, below := placed(), placed(ledger+"/api"); unknown != "" || below != ledger {
		t.Errorf("placed in %q with no hint, and in %q from a subfolder", unknown, below)
	}
	// An upgrade copies the folder, and leaves the original.
	histtest.WriteFile(t, filepath.Join(dir, "projects.json"), `{"projects":{"`+ledger+`":"ledger"}}`)
	histtest.WriteFile(t, filepath.Join(dir, "tmp/ledger/chats/session-2026-05-01T09-00-abcd1234.jsonl"), header+prompt(1, "Go.")+prompt(5000, "On."))
	if sessions := findAll(t); len(sessions) != 1 || said(sessions[0]) != "Go. | On." || sessions[0].Dir != ledger {
		t.Errorf("%d sessions; the first says %q in %q", len(sessions), said(sessions[0]), sessions[0].Dir)
	}
}

func TestAnyFileOfASessionGivesAllOfIt(t *testing.T) {
	dir := install(t, "0.72.0-split")
	want := findAll(t)[0]
	for _, path := range append(histtest.Glob(t, dir+"/tmp/ledger/chats/*"), dir) {
		sessions := load(t, transcripts.Listing{Refs: transcripts.Open(t.Context(), []transcripts.Source{New()}, []string{path}, nil).Refs})
		if got := sessions[0]; len(sessions) != 1 || got.Identity() != want.Identity() || got.Fingerprint != want.Fingerprint || said(got) != said(want) {
			t.Errorf("%s gives %d sessions; %v says %q", path, len(sessions), got.Identity(), said(got))
		}
	}
}

func TestAnEarlySubagentIsKeptApartFromItsParent(t *testing.T) {
	chats := filepath.Join(newHome(t), "tmp/ledger/chats")
	histtest.WriteFile(t, chats+"/session-2026-05-01T09-00-abcd1234.json", header+prompt(1, "Go."))
	histtest.WriteFile(t, chats+"/session-2026-05-01T09-01-abcd1234.json", strings.Replace(header, "}", `,"kind":"subagent"}`, 1)+prompt(2, "Never edit."))
	if sessions := findAll(t); len(sessions) != 2 || said(sessions[0]) != "Go." || said(sessions[1]) != "" || sessions[1].SubagentOf != sessions[0].ID {
		t.Errorf("got %+v", sessions)
	}
}

func TestStrayFilesAreNamedAndTheSandboxIsSearched(t *testing.T) {
	dir := filepath.Join(filepath.Dir(newHome(t)), ".cache", folderName)
	if err := os.CopyFS(dir, os.DirFS(fixtures+"/0.56.0")); err != nil {
		t.Fatal(err)
	}
	histtest.WriteFile(t, dir+"/tmp/ledger/chats/notes.txt", "a\nb\n")
	histtest.WriteFile(t, dir+"/tmp/ledger/chats/session-2026-05-01T09-00-abcd1234.jsonl", "")
	if listing := New().Find(t.Context(), transcripts.Search{}); len(listing.Refs) != 1 || len(listing.Warnings) != 2 || len(listing.Errors) > 0 {
		t.Errorf("got %+v", listing)
	}
}

func TestALateSummaryIsNoChange(t *testing.T) {
	path := filepath.Join(newHome(t), "tmp/ledger/chats/session-2026-05-01T09-00-abcd1234.jsonl")
	fingerprint := func(content string) string {
		histtest.WriteFile(t, path, content)
		return New().Find(t.Context(), transcripts.Search{}).Refs[0].Fingerprint
	}
	const summary = `{"$set":{"summary":"Go","memoryScratchpad":{"version":1}}}` + "\n"
	for _, lines := range []string{header + prompt(1, "Go."), header + prompt(1, strings.Repeat("Go.", 50_000))} {
		before := fingerprint(lines)
		if before == "" || fingerprint(lines+summary) != before || fingerprint(lines+summary+prompt(2, "On.")) == before {
			t.Errorf("a log of %d bytes: only the summary must leave %q as it is", len(lines), before)
		}
	}
}

func TestAPromptOfUnknownPartsIsReported(t *testing.T) {
	image := stored(1, "user", `"content":[{"inlineData":{}}]`)
	histtest.LosesPrompt(t, New(), header+image+stored(2, "user", `"content":[{"value":"Use tabs."}]`), prompt(9000, "Go."), newestRelease)
}

func TestTheTitleIsNotAbandonedText(t *testing.T) {
	file := header + prompt(1000, "Oops.") + `{"$rewindTo":"1000"}` + "\n" + prompt(9000, "Go.")
	if _, transcript := histtest.Read(t, New(), histtest.Piped(file), transcripts.ReadOptions{}); transcript.Title != "Go." {
		t.Errorf("title %q", transcript.Title)
	}
}
