package hooks

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json"

	"hmem-import/internal/testkit"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/copilot"
	"hmem-import/transcripts/opencode"
	"hmem-import/transcripts/pi"
)

var agents = agent.List{pi.New(), copilot.New(), opencode.New()}

func TestMain(m *testing.M) {
	payloadWait = time.Hour // No test may depend on the machine's speed.
	m.Run()
}

// newState gives the test a home of its own, with no agent in it or on PATH.
func newState(t *testing.T) (state State, home string) {
	t.Helper()
	home = testkit.Home(t)
	t.Setenv("PATH", home)
	return In(filepath.Join(home, "state"), agents), home
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o600))
}

func accept(t *testing.T, state State, agent transcripts.Agent, payload string) (due bool) {
	t.Helper()
	due, err := state.Accept(agent, strings.NewReader(payload))
	must(t, err)
	return due
}

func quit(t *testing.T, state State, session string) {
	t.Helper()
	accept(t, state, transcripts.Pi, fmt.Sprintf(`{"reason": "quit", "sessions": [{"id": %q}]}`, session))
}

func jobsOf(t *testing.T, state State) []Job {
	t.Helper()
	jobs, err := state.Jobs()
	must(t, err)
	return jobs
}

func TestAcceptReadsEachAgentsPayload(t *testing.T) {
	const camel = `{"sessionId":"s-1","timestamp":1798192960941,"cwd":"/src/shop","reason":"user_exit"}`
	ended := time.UnixMilli(1798192960941)
	for name, c := range map[string]struct {
		agent   transcripts.Agent
		payload string
		want    Job
	}{
		"pi": {transcripts.Pi, `{"reason":"quit","cwd":"/src/shop","sessions":[{"id":"s-1","file":"logs/a.jsonl","leaf":"ab12"}]}`,
			Job{Path: "/src/shop/logs/a.jsonl", Leaf: "ab12"}},
		"copilot": {transcripts.Copilot, camel, Job{Path: "~/.copilot/session-state/s-1/events.jsonl", Ended: ended}},
		"copilot from a Windows shell": {transcripts.Copilot, "\xff\xfe" + strings.Join(strings.Split(camel+"\r\n", ""), "\x00") + "\x00",
			Job{Path: "~/.copilot/session-state/s-1/events.jsonl", Ended: ended}},
		"copilot in snake case": {transcripts.Copilot,
			`{"hook_event_name":"SessionEnd","session_id":"s-1","timestamp":"2026-12-25T10:02:40.941Z","cwd":"/src/shop","reason":"complete"}`,
			Job{Path: "~/.copilot/session-state/s-1/events.jsonl", Ended: ended}},
		"opencode": {transcripts.OpenCode, `{"reason":"turn","cwd":"/src/shop","sessions":[{"id":"s-1"}]}`, Job{Path: "~/.local/share/opencode"}},
	} {
		t.Run(name, func(t *testing.T) {
			state, home := newState(t)
			if !accept(t, state, c.agent, c.payload) {
				t.Fatal("no job is due")
			}
			got := jobsOf(t, state)[0]
			if got.Agent != c.agent || got.Session != "s-1" || got.Dir != "/src/shop" || got.Leaf != c.want.Leaf ||
				got.Path != strings.Replace(c.want.Path, "~", home, 1) || !got.Ended.Equal(c.want.Ended) {
				t.Errorf("job = %+v, want %+v", got, c.want)
			}
		})
	}
}

func TestOnlyARealQuitQueuesWork(t *testing.T) {
	state, _ := newState(t)
	for _, reason := range []string{"reload", "new", "resume", "fork"} {
		accept(t, state, transcripts.Pi, `{"reason": "`+reason+`", "sessions": [{"id": "s-1"}]}`)
	}
	accept(t, state, transcripts.Copilot, `{"sessionId": "s-1", "stopReason": "end_turn"}`)
	if exists(state.dir) {
		t.Errorf("something was written: %+v", jobsOf(t, state))
	}
}

func TestAPayloadWithoutAReasonIsReported(t *testing.T) {
	state, _ := newState(t)
	due, err := state.Accept(transcripts.Pi, strings.NewReader(`{"sessions": [{"id": "s-1"}]}`))
	if problems := strings.Join(state.Health("", 0).Problems, ""); due || err == nil || !strings.Contains(problems, `no "reason"`) {
		t.Errorf("due %t, error %v, problems %q", due, err, problems)
	}
}

func TestBadPayloadIsReportedWithoutItsText(t *testing.T) {
	for payload, want := range map[string]string{
		" \n":                            "is empty",
		`{"prompt": "private words`:      "not the JSON object",
		`["private words"]`:              "not the JSON object",
		`{"sessionId": ["private"]}`:     "not the JSON object",
		`{"prompt": "private words"}`:    "names no session",
		`{"sessionId": "../../private"}`: "session id",
		`{"sessionId": ".."}`:            "session id",
		`{"sessionId": "` + strings.Repeat("private", 30) + `"}`:    "session id",
		`{"prompt": "` + strings.Repeat("private ", 200_000) + `"}`: "larger than 1 MB",
	} {
		state, _ := newState(t)
		due, err := state.Accept(transcripts.Copilot, strings.NewReader(payload))
		problems := strings.Join(state.Health("", 0).Problems, "\n")
		if due || err == nil || !strings.Contains(problems, want) || strings.Contains(problems+err.Error(), "private") {
			t.Errorf("%.40q: due %t, error %v, problems %q; want %q", payload, due, err, problems, want)
		}
	}
}

func TestAcceptWaitsOnlyWhileTheCallerSpeaks(t *testing.T) {
	const start, end = `{"reason": "quit", `, `"sessions": [{"id": "s-1"}]}`
	for name, c := range map[string]struct {
		parts []string
		due   bool
		took  time.Duration
	}{
		"whole":   {[]string{start + end}, true, 0},
		"slow":    {[]string{start, " ", " ", end}, true, 3 * payloadWait / 2},
		"halting": {[]string{start}, false, payloadWait},
		"silent":  {nil, false, payloadWait},
	} {
		state, _ := newState(t)
		synctest.Test(t, func(t *testing.T) {
			input, caller := io.Pipe()
			defer func() { _ = caller.Close() }() // The pipe stays open until Accept is done.
			go func() {
				for i, part := range c.parts {
					time.Sleep(time.Duration(min(i, 1)) * payloadWait / 2)
					fmt.Fprint(caller, part)
				}
			}()
			began := time.Now()
			due, err := state.Accept(transcripts.Pi, input)
			if took := time.Since(began); due != c.due || took != c.took || due == strings.Contains(fmt.Sprint(err), "incomplete") {
				t.Errorf("%s: due %t after %s, error %v", name, due, took, err)
			}
		})
	}
}

func TestATerminalHoldsItsSessionUntilItQuitsOrDies(t *testing.T) {
	state, _ := newState(t)
	say := func(reason string, pid int) bool {
		return accept(t, state, transcripts.OpenCode, fmt.Sprintf(`{"reason": %q, "pid": %d, "sessions": [{"id": "s-1"}]}`, reason, pid))
	}
	if say("open", os.Getpid()) || say("turn", 0) || state.HasWork() || state.Health("", 0).Waiting != 0 {
		t.Fatal("work is due while the terminal is open")
	}
	if !say("quit", 0) || len(jobsOf(t, state)) != 1 || !state.HasWork() {
		t.Fatalf("after the quit, jobs = %+v", jobsOf(t, state))
	}
	must(t, state.Discard())
	const noSuchProcess = 1 << 30
	if say("open", noSuchProcess); !state.HasWork() {
		t.Error("a dead terminal still holds its session")
	}
}

func TestAMissedSessionIsQueuedOnceAndAnOpenOneSeldom(t *testing.T) {
	state, home := newState(t)
	synctest.Test(t, func(t *testing.T) {
		missed := []Job{{Agent: transcripts.Pi, Session: "s-1", Path: filepath.Join(home, "s-1.jsonl")}}
		write(t, missed[0].Path, "")
		touch := func() { must(t, os.Chtimes(missed[0].Path, time.Now(), time.Now())) }
		if touch(); !state.QueueMissed(missed) || state.QueueMissed(missed) {
			t.Fatalf("jobs = %+v", jobsOf(t, state))
		}
		must(t, state.Work(t.Context(), func(context.Context, Job) (Result, error) { return Result{Outcome: Done}, nil }))
		if time.Sleep(2 * missedPause); state.QueueMissed(missed) {
			t.Error("queued again though it has not changed")
		}
		if touch(); !state.QueueMissed(missed) {
			t.Error("not queued though it has grown")
		}
		must(t, state.Work(t.Context(), func(context.Context, Job) (Result, error) { return Result{Outcome: Done}, nil }))
		time.Sleep(time.Minute)
		if touch(); state.QueueMissed(missed) {
			t.Error("queued again after a minute")
		}
	})
}

func TestAJobWithNoContentIsStillAJob(t *testing.T) {
	state, _ := newState(t)
	quit(t, state, "nightly.review-1")
	write(t, jobsOf(t, state)[0].file, "")
	write(t, state.path("jobs", ".DS_Store"), "stray")
	jobs, problems := jobsOf(t, state), state.Health("", 0).Problems
	if len(jobs) != 1 || jobs[0].Session != "nightly.review-1" || !jobs[0].due() || !strings.Contains(strings.Join(problems, ""), "full disk") {
		t.Errorf("jobs = %+v, problems = %q", jobs, problems)
	}
}

func TestLogIsBoundedAndKeepsTheNewest(t *testing.T) {
	state, _ := newState(t)
	old := fmt.Sprintf("\n"+`{"outcome": "done", "detail": %q}`, strings.Repeat("x", 1000))
	for round := range 4 {
		write(t, state.logFile(), strings.Repeat(old, maxLogBytes/len(old))+"\n{\"torn")
		for range 3 {
			state.record(Event{Outcome: Failed, Detail: fmt.Sprint(round, strings.Repeat(" long", 1000))})
		}
	}
	size := 0
	for _, file := range []string{state.logFile(), state.logFile() + ".1"} {
		data, err := os.ReadFile(file)
		must(t, err)
		size += len(data)
	}
	if failures := state.Health("", 0).RecentFailures; size > 2*maxLogBytes || len(failures) != 3 || failures[2].Detail[0] != '3' {
		t.Errorf("the log has %d bytes and these failures: %+v", size, failures)
	}
}

func FuzzPayload(f *testing.F) {
	f.Add(`{"sessionId":"s-1","timestamp":1798192960941,"cwd":"/src/shop","reason":"user_exit"}`)
	f.Add(`{"reason":"quit","sessions":[{"id":"a","file":"b","leaf":null}],"timestamp":"x"}`)
	state := In(f.TempDir(), agents)
	f.Fuzz(func(t *testing.T, payload string) {
		jobs, _ := state.Preview(transcripts.Copilot, strings.NewReader(payload))
		for _, job := range jobs {
			_, err := json.Marshal(job)
			if err != nil || filepath.Base(filepath.Dir(job.Path)) != job.Session || len(filepath.Base(state.holdFile(job))) > 230 {
				t.Errorf("job %+v cannot be stored, or leads out of its folder: %v", job, err)
			}
		}
	})
}
