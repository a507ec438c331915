package copilot_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hmem-import/transcripts"
	"hmem-import/transcripts/copilot"
	"hmem-import/transcripts/internal/histtest"
)

// event is an event at a given second, which is also its id.
func event(second int, kind, data string) string {
	return fmt.Sprintf(`{"type":%q,"data":{%s},"id":"%d","timestamp":"2026-01-01T00:00:%02d.000Z","parentId":null}`+"\n", kind, data, second, second)
}

func start(id string) string {
	return event(0, "session.start", `"sessionId":"`+id+`","version":1,"context":{"cwd":"/a"}`)
}

func said(second int, text string) string {
	return event(second, "user.message", `"content":"`+text+`"`)
}

func movedTo(second int, dir string) string {
	return event(second, "session.context_changed", `"cwd":"`+dir+`"`)
}

func TestEvents(t *testing.T) {
	output := func(text string) string {
		return event(2, "tool.execution_complete", `"toolCallId":"c","success":true,"result":{"content":"`+text+`"}`)
	}
	before, correction := said(1, "before"), said(3, "no, pnpm")
	both := []string{"before", "no, pnpm"}
	blocked := event(2, "hook.end", `"hookType":"agentStop","output":{"decision":"block","reason":"lint"}`)
	tests := []struct {
		name, events string
		want         []string
		problemLines []int
	}{
		{"cut-off event glued to a whole one", before + output("lost")[:90] + correction, both, []int{3}},
		{"cut-off event glued to its own retry", before + correction[:45] + correction, both, []int{3}},
		{"raw line breaks", before + output("one\ntwo\nthree") + correction, both, []int{3}},
		{"raw line breaks in a prompt", said(1, "one\ntwo"), []string{"one\ntwo"}, []int{2}},
		{"trailing NULs, then a resume", before + strings.Repeat("\x00", 1728) + correction, both, []int{3}},
		{"still being written", before + correction + said(4, "half")[:50], both, []int{4}},
		{"U+2028 and a 20 MB line", said(1, "a\u2028b") + output(strings.Repeat("x", 20<<20)) + correction, []string{"a\u2028b", "no, pnpm"}, nil},
		{"repeated line", before + before + correction, both, nil},
		{"unknown event", before + event(2, "novelty", `"content":"x"`) + correction, both, nil},
		{"foreign line", before + `{"level":1}` + "\n" + correction, both, []int{3}},
		{"prompt of another shape", before + event(2, "user.message", `"body":"x"`) + correction, both, []int{3}},
		{"another session appended", before + start("other") + correction, both[:1], []int{3}},
		{"hidden skill text", before + event(2, "user.message", `"content":"x","source":"skill-pdf"`), both[:1], nil},
		{"stop hook, then the user says the same", blocked + correction + said(4, "lint") + said(5, "lint"), []string{"no, pnpm", "lint"}, nil},
		{"final summary that repeats the reply", event(1, "assistant.message", `"content":"done"`) +
			event(2, "session.task_complete", `"summary":"done"`), []string{"done"}, nil},
		{"carried-over session without a timeline", event(1, "session.import_legacy",
			`"legacySession":{"chatMessages":[{"role":"user","content":"typed\n\n<reminder>\nx\n</reminder>"}]}`), []string{"typed"}, nil},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			path := histtest.WriteFile(t, filepath.Join(t.TempDir(), "events.jsonl"), start("s")+test.events)
			_, transcript := histtest.Read(t, copilot.New(), transcripts.Input{Path: path}, transcripts.ReadOptions{})
			if got := histtest.Texts(transcript); !slices.Equal(got, test.want) || !slices.Equal(histtest.ProblemLines(transcript), test.problemLines) {
				t.Errorf("read %q with %v, want %q with problems on %v", got, transcript.Problems, test.want, test.problemLines)
			}
			if slices.ContainsFunc(transcript.Problems, func(p transcripts.Problem) bool { return p.Path != path }) {
				t.Errorf("problems do not name the file: %v", transcript.Problems)
			}
			if string(histtest.ReadFile(t, path)) != start("s")+test.events {
				t.Error("the file was changed")
			}
		})
	}
}

func TestToolResults(t *testing.T) {
	done := func(second int, data string) string {
		return event(second, "tool.execution_complete", `"toolCallId":"c",`+data)
	}
	input := histtest.Piped(start("s") +
		event(1, "assistant.message", `"content":"","toolRequests":[{"toolCallId":"c","name":"bash","arguments":"{\"command\":\"make\"}"}]`) +
		done(2, `"success":false,"error":{"message":"denied"}`) +
		done(3, `"success":true,"shellExecution":{"exitCode":2},"result":{"content":"no rule"}`) +
		done(4, `"success":true,"result":{"content":"<exited with exit code 10>"}`) +
		done(5, `"success":true,"result":{"content":"<exited with exit code 0>"}`) +
		done(6, `"success":false,"isUserRequested":true,"error":{"message":"the user's own"}`))
	failures := []string{"denied", "no rule", "<exited with exit code 10>"}
	for withOutput, want := range map[bool][]string{false: failures, true: append(slices.Clip(failures), "<exited with exit code 0>")} {
		_, transcript := histtest.Read(t, copilot.New(), input, transcripts.ReadOptions{ToolOutput: withOutput})
		if got := textsOf(transcript, transcripts.ToolResult); !slices.Equal(got, want) {
			t.Errorf("results %q, want %q", got, want)
		}
		if call, result := transcript.Records[0], transcript.Records[1]; call.Text != "make" || result.Tool != "bash" || !result.Failed {
			t.Errorf("call %+v, result %+v", call, result)
		}
	}
}
