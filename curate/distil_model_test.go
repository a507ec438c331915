package curate

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"hmem-import/curate/llm"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

const distilAside = "a float for the total? money is cents around these parts"

func TestAnInventedRuleIsDroppedAndCounted(t *testing.T) {
	w := newDistilWorld(t)
	w.routine(50)
	w.useModel(func(string) (string, error) {
		return `{"memories": [
			{"rule": "Deploy on Fridays.", "evidence": [{"id": "m1", "quote": "we always deploy on Fridays"}]},
			{"rule": "Prefer MongoDB.", "evidence": [{"id": "m3", "quote": "run the tests"}]}]}`, nil
	})
	report := w.distil()
	w.expect(report.Ready)
	if use := report.Model; use.Dropped != 2 || use.Calls != 1 || len(report.Failures) != 0 {
		t.Errorf("want one call and two drops, got %+v", use)
	}
}

func TestCountsComeFromOurRecords(t *testing.T) {
	w := newDistilWorld(t)
	w.session(transcripts.Pi, "shop", distilAside).fork()
	w.session(transcripts.Pi, "shop", "add a logout button")
	model := w.useModel(func(string) (string, error) {
		return `{"memories": [{"rule": "Keep money in cents.", "sessions": 7, "evidence": [
			{"id": "m2", "quote": "money is cents"}, {"id": "m99", "quote": "money is cents"}, {"id": "m1", "quote": "Money is cents around these parts"}]}]}`, nil
	})
	c := w.expect(w.distil().Ready, "Keep money in cents.")[0]
	w.expectSessions(c, 1)
	if len(c.Evidence) != 1 || !strings.Contains(distilAside, c.Evidence[0].Quote.String()) || strings.Count(model.prompts[0], distilAside) != 1 {
		t.Errorf("evidence %+v from:\n%s", c.Evidence, model.prompts[0])
	}
}

func TestNothingFoundIsFinalAndAFailureIsRetried(t *testing.T) {
	w := newDistilWorld(t)
	w.session(transcripts.Pi, "shop", distilAside)
	w.routine(20)
	w.distiller.ModelOptions.MaxTokens = 950
	model := w.useModel(distilFinds("Keep money in cents.", "money is cents"))
	runs := 0
	for left := 1; left > 0 && runs < 10; runs++ {
		use := w.distil().Model
		if left = use.Left; use.InputTokens+use.OutputTokens > 950 || use.Capped != (left > 0) {
			t.Fatalf("run %d: %+v", runs, use)
		}
	}
	w.expect(w.listed(), "cents")
	if sent := strings.Count(strings.Join(model.prompts, ""), "USER:"); runs < 2 || sent != 61 {
		t.Errorf("%d messages were sent in %d runs, want each of 61 once, in several", sent, runs)
	}

	w.session(transcripts.Pi, "shop", "the queue chokes on anything over a megabyte")
	for _, answer := range []string{"", "Sure! The user seems to like queues.", `{"memories": [{"rule": "Keep jobs small.", "evidence": [`} {
		w.useModel(func(string) (string, error) {
			if answer == "" {
				return "", errors.New("timed out")
			}
			return answer, nil
		})
		if report := w.distil(); len(report.Failures) != 1 || report.Model.Left != 1 {
			t.Errorf("%q: failures %v, use %+v", answer, report.Failures, report.Model)
		}
	}
	w.useModel(distilFinds("Keep queue jobs under a megabyte.", "the queue chokes"))
	w.expect(w.distil().Ready, "megabyte")

	reads := w.sessions[0].reads
	if use := w.distil().Model; use.Calls != 0 || w.sessions[0].reads != reads {
		t.Errorf("a further run did work: %+v", use)
	}
}

func TestABrokenModelIsNotCalledForAWholeHistory(t *testing.T) {
	for failure, want := range map[error]int{errors.New("overloaded"): mostFailuresInARow, fmt.Errorf("%w: no key", llm.ErrUnusable): 1} {
		w := newDistilWorld(t)
		w.routine(30)
		w.distiller.ModelOptions.CallTokens = 50
		model := w.useModel(func(string) (string, error) { return "", failure })
		if report := w.distil(); len(model.prompts) != want || !errors.Is(report.Failures[0], failure) {
			t.Errorf("%v: %d calls, want %d", failure, len(model.prompts), want)
		}
	}
}

func TestCallsShrinkToWhatTheModelTakes(t *testing.T) {
	for mostBytes, fits := range map[int]bool{4000: true, 10: false} {
		w := newDistilWorld(t)
		w.session(transcripts.Pi, "shop", distilAside)
		w.routine(100)
		taken := 0
		model := w.useModel(func(input string) (string, error) {
			if len(input) > mostBytes {
				return "", llm.ErrTooLarge
			}
			taken += strings.Count(input, "USER:")
			return distilFinds("Keep money in cents.", "money is cents")(input)
		})
		report := w.distil()
		switch {
		case len(model.prompts) > 12:
			t.Errorf("%d calls to a model that takes %d bytes", len(model.prompts), mostBytes)
		case fits && (taken != 301 || len(report.Ready) != 1 || len(report.Failures) > 0 || len(report.Warnings) != 1):
			t.Errorf("%d of 301 messages were taken: %+v", taken, report)
		case !fits && (len(report.Failures) != mostFailuresInARow || report.Model.Left != 301):
			t.Errorf("failures %v, use %+v", report.Failures, report.Model)
		}
	}
}

func TestADryRunPricesTheRealCallsAndMakesNone(t *testing.T) {
	w := newDistilWorld(t)
	w.routine(30)
	w.distiller.ModelOptions.CallTokens = 300
	model := w.useModel(distilFinds(""))

	rehearsal := *w.distiller
	var err error
	rehearsal.Manifest, err = manifest.Open(t.Context(), w.distiller.Manifest.Path(), manifest.Rehearsal)
	w.must(err)
	defer rehearsal.Manifest.Close()
	plan, err := rehearsal.Distil(t.Context(), w.request())
	w.must(err)
	if len(model.prompts) != 0 {
		t.Fatal("the dry run called the model")
	}
	use := w.distil().Model
	if use.OutputTokens = 0; *use != *plan.Model || use.Calls < 2 {
		t.Errorf("planned %+v, spent %+v", plan.Model, use)
	}
}

func TestAModelDecidesWhatIsListedButForRequests(t *testing.T) {
	w := newDistilWorld(t)
	w.session(transcripts.Pi, "shop", distilCommit, distilCents)
	w.useModel(distilFinds(""))
	report := w.distil()
	w.expect(report.Ready, "cents")
	if report.Held.Unconfirmed != 1 {
		t.Errorf("held back %+v", report.Held)
	}
}

func TestAModelsRewordingOfAListedQuoteIsNoTwin(t *testing.T) {
	w := newDistilWorld(t)
	w.session(transcripts.Pi, "shop", distilCommit)
	w.distil()
	w.useModel(distilFinds("Ask first; history is the developer's to write.", "unless I ask"))
	w.expect(w.distil().Ready)
	if c := w.expect(w.listed(), "commit")[0]; len(c.Evidence) != 1 || c.Evidence[0].Model == "" {
		t.Errorf("got %+v", c.Evidence)
	}
}

func TestAModelJoinsParaphrasesThatShareNoWord(t *testing.T) {
	const rule = "Keep money in cents."
	w := newDistilWorld(t)
	w.session(transcripts.Pi, "shop", distilAside)
	model := w.useModel(distilFinds(rule, "money is cents", "decimals for prices, really?"))
	w.distil()
	w.session(transcripts.Copilot, "shop", "decimals for prices, really?")
	w.distil()
	w.expectSessions(w.expect(w.listed(), rule)[0], 2)
	if !strings.Contains(model.prompts[1], "Proposed:\n- "+rule) {
		t.Errorf("the model was not told the wording:\n%s", model.prompts[1])
	}
}

func TestALoneSessionBringsTheAgentsDiscoveries(t *testing.T) {
	const discovery = "The fixtures only load when TZ is UTC."
	w := newDistilWorld(t)
	w.session(transcripts.Pi, "shop").add(transcripts.User, "why do the tests fail?").add(transcripts.Assistant, "An early guess.").
		add(transcripts.Summary, "An old summary.").add(transcripts.Summary, "Goal: green tests. "+discovery).
		add(transcripts.ToolResult, "Output of a tool.").add(transcripts.Assistant, "The latest reply.")
	model := w.useModel(distilFinds("Run the tests with TZ=UTC, for the fixtures.", discovery))
	w.expect(w.distil().Ready)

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
	w := newDistilWorld(t)
	w.session(transcripts.Pi, "shop", distilCommit, "run the tests")
	model := w.useModel(distilFinds(""))
	request := w.request()
	request.Alone = true
	report := w.run(request)
	w.expect(report.Ready, "commit")
	if len(model.prompts) != 0 || len(report.Skipped) != 1 {
		t.Errorf("%d calls, skipped %+v", len(model.prompts), report.Skipped)
	}
}

func TestProjectContextCanBeWithheld(t *testing.T) {
	w := newDistilWorld(t)
	w.write("shop/AGENTS.md", "- Keep the codename private.\n")
	w.session(transcripts.Pi, "shop", distilAside)
	w.distiller.ModelOptions.ProjectContext = false
	model := w.useModel(distilFinds(""))
	if w.distil(); strings.Contains(model.prompts[0], "codename") {
		t.Errorf("the rules were sent:\n%s", model.prompts[0])
	}
}
