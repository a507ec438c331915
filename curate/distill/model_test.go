package distill

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"hmem-import/curate/distill/distilltest"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
)

const sayAside = "a float for the total? money is cents around these parts"

func TestAnInventedRuleIsDroppedAndCounted(t *testing.T) {
	w := newWorld(t)
	w.routine(50)
	w.useModel(func(string) (string, error) {
		return `{"memories": [
			{"rule": "Deploy on Fridays.", "evidence": [{"id": "m1", "quote": "we always deploy on Fridays"}]},
			{"rule": "Prefer MongoDB.", "evidence": []}]}`, nil
	})
	report := w.distill()
	w.expect(report.Ready)
	if use := report.Model; use.Dropped != 2 || use.Calls != 1 || len(report.Failures) != 0 {
		t.Errorf("want one call and two drops, got %+v", use)
	}
}

func TestCountsComeFromOurRecords(t *testing.T) {
	w := newWorld(t)
	w.session(transcripts.Pi, "shop", sayAside).fork()
	w.session(transcripts.Pi, "shop", "add a logout button")
	model := w.useModel(func(string) (string, error) {
		return `{"memories": [{"rule": "Keep money in cents.", "sessions": 7, "evidence": [
			{"id": "m2", "quote": "money is cents"}, {"id": "m99", "quote": "money is cents"}, {"id": "m1", "quote": "Money is cents around these parts"}]}]}`, nil
	})
	c := w.expect(w.distill().Ready, "Keep money in cents.")[0]
	w.expectSessions(c, 1)
	if len(c.Evidence) != 1 || !strings.Contains(sayAside, c.Evidence[0].Quote.String()) || strings.Count(model.prompts[0], sayAside) != 1 {
		t.Errorf("evidence %+v from:\n%s", c.Evidence, model.prompts[0])
	}
}

func TestNothingFoundIsFinalAndAFailureIsRetried(t *testing.T) {
	w := newWorld(t)
	w.session(transcripts.Pi, "shop", sayAside)
	w.chatter(60)
	w.distiller.ModelOptions.MaxTokens = 2000
	model := w.useModel(finds("Keep money in cents.", "money is cents"))
	runs := 0
	for capped := true; capped && runs < 10; runs++ {
		use := w.distill().Model
		if capped = use.Capped; use.InputTokens+use.OutputTokens > 2000 || use.Left > 0 && !capped {
			t.Fatalf("run %d: %+v", runs, use)
		}
	}
	w.expect(w.listed(), "cents")
	if sent := strings.Count(strings.Join(model.prompts, ""), "USER:"); runs < 2 || sent != 181 {
		t.Errorf("%d messages were sent in %d runs, want each of 181 once, in several", sent, runs)
	}

	w.session(transcripts.Pi, "shop", "the queue chokes on anything over a megabyte")
	for _, answer := range []string{"", "Sure! The user seems to like queues.", `{"memories": [{"rule": "Keep jobs small.", "evidence": [`} {
		w.useModel(func(string) (string, error) {
			if answer == "" {
				return "", errors.New("timed out")
			}
			return answer, nil
		})
		if report := w.distill(); len(report.Failures) != 1 || report.Model.Left != 1 {
			t.Errorf("%q: failures %v, use %+v", answer, report.Failures, report.Model)
		}
	}
	w.useModel(finds("Keep queue jobs under a megabyte.", "the queue chokes"))
	w.expect(w.distill().Ready, "megabyte")

	reads := w.sessions[0].reads.Load()
	if use := w.distill().Model; use.Calls != 0 || w.sessions[0].reads.Load() != reads {
		t.Errorf("a further run did work: %+v", use)
	}
}

func TestABrokenModelIsNotCalledForAWholeHistory(t *testing.T) {
	for failure, want := range map[error]int{errors.New("overloaded"): mostFailuresInARow, fmt.Errorf("%w: no key", agent.ErrUnusable): 1} {
		w := newWorld(t)
		w.chatter(30)
		w.distiller.ModelOptions.CallTokens, w.distiller.ModelOptions.Parallel = 50, 1
		model := w.useModel(func(string) (string, error) { return "", failure })
		if report := w.distill(); len(model.prompts) != want || !errors.Is(report.Failures[0], failure) {
			t.Errorf("%v: %d calls, want %d", failure, len(model.prompts), want)
		}
	}
}

func TestCallsShrinkToWhatTheModelTakes(t *testing.T) {
	for mostBytes, fits := range map[int]bool{4000: true, 10: false} {
		w := newWorld(t)
		w.session(transcripts.Pi, "shop", sayAside)
		w.chatter(100)
		var taken atomic.Int64
		model := w.useModel(func(input string) (string, error) {
			if len(input) > mostBytes {
				return "", agent.ErrTooLarge
			}
			taken.Add(int64(strings.Count(input, "USER:")))
			return finds("Keep money in cents.", "money is cents")(input)
		})
		report := w.distill()
		switch {
		case len(model.prompts) > 20:
			t.Errorf("%d calls to a model that takes %d bytes", len(model.prompts), mostBytes)
		case fits && (taken.Load() != 301 || len(report.Ready) != 1 || len(report.Failures) > 0 || len(report.Warnings) != 1):
			t.Errorf("%d of 301 messages were taken: %+v", taken.Load(), report)
		case !fits && (len(report.Failures) != 1 || report.Model.Left != 301):
			t.Errorf("failures %v, use %+v", report.Failures, report.Model)
		}
	}
}

func TestADryRunPricesTheRealCallsAndMakesNone(t *testing.T) {
	w := newWorld(t)
	w.chatter(30)
	w.distiller.ModelOptions.CallTokens = 300
	model := w.useModel(finds(""))

	rehearsal := *w.distiller
	var err error
	rehearsal.Manifest, err = manifest.Open(t.Context(), w.distiller.Manifest.Path(), manifest.InMemoryCopy)
	w.must(err)
	defer rehearsal.Manifest.Close()
	plan, err := rehearsal.Distill(t.Context(), w.request())
	w.must(err)
	if len(model.prompts) != 0 {
		t.Fatal("the dry run called the model")
	}
	use := w.distill().Model
	// With no proposal, the consolidation that was planned is not needed.
	if use.Calls != plan.Model.Calls-1 || use.Messages != plan.Model.Messages || use.InputTokens > plan.Model.InputTokens || use.Calls < 2 {
		t.Errorf("planned %+v, spent %+v", plan.Model, use)
	}
}

func TestAModelDecidesWhatIsListedButForRequests(t *testing.T) {
	w := newWorld(t)
	w.session(transcripts.Pi, "shop", sayCommit, sayCents)
	w.useModel(finds(""))
	report := w.distill()
	w.expect(report.Ready, "cents")
	if report.Held.Unconfirmed != 1 {
		t.Errorf("held back %+v", report.Held)
	}
}

func TestAModelsRewordingOfAListedQuoteIsNoTwin(t *testing.T) {
	w := newWorld(t)
	w.session(transcripts.Pi, "shop", sayCommit)
	w.distill()
	w.useScript(distilltest.Script{
		Finds:  map[string]string{"unless I ask": "Ask first; history is the developer's to write."},
		Groups: []distilltest.Group{{Items: []string{"Ask first", "Never commit"}}},
	})
	w.expect(w.distill().Ready)
	if c := w.expect(w.listed(), "commit")[0]; len(c.Evidence) != 1 || c.Evidence[0].Model == "" {
		t.Errorf("got %+v", c.Evidence)
	}
}

func TestCallsRunSideBySideAndFewerUnderARateLimit(t *testing.T) {
	w := newWorld(t)
	w.chatter(40)
	w.distiller.ModelOptions.CallTokens = 100
	var arrived, running, mostLater atomic.Int64
	together := make(chan struct{})
	w.useModel(func(string) (string, error) {
		n := arrived.Add(1)
		if n == defaultParallel {
			close(together)
		}
		if <-together; n <= defaultParallel {
			return "", &agent.RateLimitError{Wait: 20 * time.Millisecond}
		}
		defer running.Add(-1)
		if now := running.Add(1); now > defaultParallel/2 {
			mostLater.Store(now)
		}
		time.Sleep(time.Millisecond)
		return "[]", nil
	})
	if report := w.distill(); report.Model.Messages != 120 || len(report.Failures) > 0 || mostLater.Load() > 0 {
		t.Errorf("use %+v, failures %v, %d calls at once after the limit", report.Model, report.Failures, mostLater.Load())
	}
}

func TestALongWaitEndsTheRunAndIsNamed(t *testing.T) {
	w := newWorld(t)
	w.chatter(1)
	w.useModel(func(string) (string, error) { return "", &agent.RateLimitError{Wait: time.Hour} })
	if report := w.distill(); len(report.Failures) != 1 || !strings.Contains(report.Failures[0].Error(), "1h0m0s") || report.Model.Left != 3 {
		t.Errorf("use %+v, failures %v", report.Model, report.Failures)
	}
}

func TestARefusedMessageBlocksNoOther(t *testing.T) {
	for refusesAll, wantLeft := range map[bool]int{false: 0, true: 62} {
		w := newWorld(t)
		w.chatter(10)
		w.session(transcripts.Pi, "shop", "a forbidden topic", sayAside)
		w.chatter(10)
		w.useModel(func(input string) (string, error) {
			if refusesAll || strings.Contains(input, "forbidden") {
				return "", agent.ErrRefused
			}
			return finds("Keep money in cents.", "money is cents")(input)
		})
		report := w.distill()
		if report.Model.Left != wantLeft || refusesAll != (len(report.Failures) > 0) || refusesAll == (len(report.Ready) == 1) || len(report.Warnings) == 0 {
			t.Errorf("refusing all is %t: %+v, %+v", refusesAll, report, report.Model)
		}
		if again := w.distill().Model; refusesAll != (again.Calls > 0) {
			t.Errorf("refusing all is %t, and a second run made %d calls", refusesAll, again.Calls)
		}
	}
}

func TestACutOffAnswerEarnsSmallerCalls(t *testing.T) {
	w := newWorld(t)
	w.chatter(10)
	w.useModel(func(input string) (string, error) {
		if strings.Count(input, "USER:") > 15 {
			return "", agent.ErrUnfinished
		}
		return "[]", nil
	})
	if report := w.distill(); report.Model.Messages != 30 || len(report.Failures) > 0 {
		t.Errorf("use %+v, failures %v", report.Model, report.Failures)
	}
}

func TestAnInterruptedRunPaysForNothingTwice(t *testing.T) {
	w := newWorld(t)
	w.chatter(40)
	w.session(transcripts.Pi, "shop", sayAside)
	w.distiller.ModelOptions.CallTokens = 100
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	model := w.useModel(func(input string) (string, error) {
		if strings.Contains(input, "fix ticket 20") {
			interrupt()
		}
		return finds("Keep money in cents.", "money is cents")(input)
	})
	if _, err := w.distiller.Distill(ctx, w.request()); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	w.expect(w.distill().Ready, "cents")
	if sent := strings.Count(strings.Join(model.prompts, ""), "USER:"); sent != 121 {
		t.Errorf("%d messages were sent, want each of 121 once", sent)
	}
}

func TestTheSameMessageIsSentOnceAndCountsEachTime(t *testing.T) {
	w := newWorld(t)
	for range 3 {
		w.session(transcripts.Pi, "shop", sayAside)
	}
	model := w.useModel(finds("Keep money in cents.", "money is cents"))
	w.expectSessions(w.expect(w.distill().Ready, "cents")[0], 3)
	if strings.Count(model.prompts[0], sayAside) != 1 || !strings.Contains(model.prompts[0], "3 sessions") {
		t.Errorf("the prompt is:\n%s", model.prompts[0])
	}
}

func TestARequestToRecordTakesItsSubstanceFromTheAgent(t *testing.T) {
	const cause = "The fixtures only load when TZ is UTC."
	for _, before := range []bool{true, false} {
		w := newWorld(t)
		replies := map[bool]string{before: strings.Repeat("I looked at many things. ", 20) + cause + " Anything else?", !before: "Fine."}
		w.session(transcripts.Pi, "shop").add(transcripts.User, "why do the tests fail?").add(transcripts.Assistant, replies[true]).
			add(transcripts.User, "good find, put that gotcha in AGENTS.md").add(transcripts.Assistant, replies[false])
		w.useModel(finds("Run the tests with TZ=UTC.", cause))
		if c := w.expect(w.distill().Ready, "TZ=UTC")[0]; !c.Evidence[0].ByAgent || c.Evidence[0].Quote.String() != cause {
			t.Errorf("got %+v", c.Evidence)
		}
	}
}

func TestALoneSessionBringsTheAgentsDiscoveries(t *testing.T) {
	const discovery = "The fixtures only load when TZ is UTC."
	w := newWorld(t)
	w.session(transcripts.Pi, "shop").add(transcripts.User, "why do the tests fail?").add(transcripts.Assistant, "An early guess.").
		add(transcripts.Summary, "An old summary.").add(transcripts.Summary, "Goal: green tests. "+discovery).
		add(transcripts.ToolResult, "Output of a tool.").add(transcripts.Assistant, "The latest reply.")
	model := w.useModel(finds("Run the tests with TZ=UTC, for the fixtures.", discovery))
	w.expect(w.distill().Ready)

	request := w.request()
	request.Alone = true
	if c := w.expect(w.run(request).Ready, "TZ=UTC")[0]; !c.Evidence[0].ByAgent {
		t.Errorf("not marked as the agent's words: %+v", c.Evidence)
	}
	for text, want := range map[string]bool{"latest reply": true, "early guess": false, "old summary": false, "Output of": false} {
		if strings.Contains(model.prompts[1], text) != want {
			t.Errorf("%q in the prompt should be %t:\n%s", text, want, model.prompts[1])
		}
	}
}

func TestAShortLoneSessionIsLeftToTheRules(t *testing.T) {
	w := newWorld(t)
	w.session(transcripts.Pi, "shop", sayCommit, "run the tests")
	model := w.useModel(finds(""))
	request := w.request()
	request.Alone = true
	report := w.run(request)
	w.expect(report.Ready, "commit")
	if len(model.prompts) != 0 || len(report.Skipped) != 1 {
		t.Errorf("%d calls, skipped %+v", len(model.prompts), report.Skipped)
	}
}

func TestProjectContextCanBeWithheld(t *testing.T) {
	w := newWorld(t)
	w.write("shop/AGENTS.md", "- Keep the codename private.\n")
	w.session(transcripts.Pi, "shop", sayAside)
	w.distiller.ModelOptions.ProjectContext = false
	model := w.useModel(finds("Keep money in cents.", "money is cents"))
	if w.distill(); strings.Contains(model.prompts[0]+model.consolidations[0], "codename") {
		t.Errorf("the rules were sent:\n%s", model.consolidations[0])
	}
}
