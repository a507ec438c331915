package distill

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"hmem-import/curate/agentsmd"
	"hmem-import/curate/distill/distilltest"
	"hmem-import/curate/internal/compare"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/project"
)

const sayDecimals = "decimals for prices, really?"

// moneyScript finds two wordings of one rule.
func moneyScript(groups ...distilltest.Group) distilltest.Script {
	return distilltest.Script{Finds: map[string]string{"money is cents": "Keep money in cents.", sayDecimals: "No decimals in prices."}, Groups: groups}
}

var moneyGroup = distilltest.Group{Items: []string{"in cents", "No decimals"}, Rule: "Store money as integers, in cents.", Worth: 4}

func TestOnlyTheModelMergesItsProposals(t *testing.T) {
	for _, merges := range []bool{true, false} {
		w := newWorld(t)
		w.session(transcripts.Pi, "shop", sayAside)
		w.session(transcripts.Copilot, "shop", sayDecimals)
		if !merges {
			w.useScript(moneyScript())
			w.expect(w.distill().Ready, "No decimals", "Keep money")
			continue
		}
		w.useScript(moneyScript(moneyGroup))
		w.expectSessions(w.expect(w.distill().Ready, moneyGroup.Rule)[0], 2)
		if use := w.distill().Model; use.Calls != 0 {
			t.Errorf("with nothing new: %+v", use)
		}
	}
}

func TestAQuoteThatTheModelTakesBackIsNoEvidence(t *testing.T) {
	for quotes, want := range map[string]int{`["q2"]`: 1, `["q1", "q2"]`: 2, `["q9"]`: 2, `[]`: 2} {
		w := newWorld(t)
		w.session(transcripts.Pi, "shop", sayAside)
		w.session(transcripts.Pi, "shop", sayDecimals)
		w.useScript(moneyScript()).consolidate = func(string) (string, error) {
			return `[{"ids": ["n1", "n2"], "rule": "Use cents.", "worth": 4, "loose": ` + quotes + `}]`, nil
		}
		w.distill()
		if again := w.distill(); again.Model.Calls > 0 || len(again.Unlisted) > 0 {
			t.Errorf("%s: a second run gave %+v", quotes, again)
		}
		w.expectSessions(w.expect(w.listed(), "Use cents.")[0], want)
	}
}

func TestALaterRewordingJoinsWhatAPersonHasSeen(t *testing.T) {
	for _, rejected := range []bool{false, true} {
		w := newWorld(t)
		w.session(transcripts.Pi, "shop", sayAside)
		w.useScript(moneyScript())
		first := w.expect(w.distill().Ready, "Keep money in cents.")[0]
		if rejected {
			w.reject(first.ID)
		}
		w.session(transcripts.Copilot, "shop", sayDecimals)
		w.useScript(moneyScript(moneyGroup))
		w.expect(w.distill().Ready)
		now, err := w.distiller.Manifest.CandidatesByID(t.Context(), first.ID)
		w.must(err)
		w.expectSessions(w.expect(now, "Keep money in cents.")[0], 2)
	}
}

func TestSixSessionsRankAboveOneWhateverTheModelThinks(t *testing.T) {
	for said, worth := range map[string]int{sayAside: 3, sayCents: 1} {
		w := newWorld(t)
		for range 6 {
			w.session(transcripts.Pi, "shop", said)
		}
		w.session(transcripts.Pi, "shop", "tabs in makefiles, obviously")
		script := moneyScript(distilltest.Group{Items: []string{"cents"}, Worth: worth}, distilltest.Group{Items: []string{"tabs"}, Worth: 5})
		script.Finds["tabs in makefiles"] = "Indent with tabs."
		w.useScript(script)
		w.expectSessions(w.expect(w.distill().Ready, "cents", "tabs")[0], 6)
		listing, err := w.inbox("shop").Sync(t.Context())
		w.must(err)
		w.expectSessions(listing.Items[0].Candidate, 6)
	}
}

func TestNoVerdictHidesARequest(t *testing.T) {
	w := newWorld(t)
	w.session(transcripts.Pi, "shop", sayAside)
	w.useScript(moneyScript())
	w.reject(w.distill().Ready[0].ID)
	w.session(transcripts.Pi, "shop", sayCents)
	w.useScript(moneyScript(distilltest.Group{Items: []string{"cents"}, Worth: 1}))
	w.expect(w.distill().Ready, "Amounts are stored as integer cents.")
}

func TestAHeldProposalIsListedOnceItComesUpAgain(t *testing.T) {
	w := newWorld(t)
	w.session(transcripts.Pi, "shop", sayAside)
	w.useScript(moneyScript(distilltest.Group{Items: []string{"in cents"}, Worth: 2}))
	if report := w.distill(); len(report.Ready) != 0 || len(report.Unlisted) != 1 || report.Held.Weak != 1 {
		t.Fatalf("got %+v", report)
	}
	w.session(transcripts.Pi, "shop", sayDecimals)
	w.useScript(moneyScript(moneyGroup))
	w.expectSessions(w.expect(w.distill().Ready, moneyGroup.Rule)[0], 2)
}

func TestVerdictsOnRulesInForceAreStored(t *testing.T) {
	const cents, floats = "Amounts are integers.", "Write prices with two decimal places."
	w := newWorld(t)
	w.write("shop/AGENTS.md", "- "+cents+"\n- "+floats+"\n")
	w.session(transcripts.Pi, "shop", sayAside)
	w.session(transcripts.Pi, "shop", sayDecimals)
	w.useScript(moneyScript(
		distilltest.Group{Items: []string{"in cents", cents}},
		distilltest.Group{Items: []string{"No decimals"}, Rule: "Never write a price with decimals.", Contradicts: []string{floats}},
	))
	report := w.distill()
	if c := w.expect(report.Ready, "Never write a price")[0]; c.Relation != manifest.Conflict || c.Related.Line != 2 || report.Held.Duplicates != 1 {
		t.Errorf("got %+v, held back %+v", c, report.Held)
	}
	verdicts, err := compare.Load(t.Context(), w.distiller.Manifest)
	w.must(err)
	if verdicts.Relate("Keep money in cents.", cents) != manifest.Duplicate || !verdicts.Judged(w.project("shop").Root, floats) {
		t.Error("audit would not find the verdicts")
	}

	w.write("shop/AGENTS.md", "- "+floats+"\n")
	w.expect(w.distill().Ready, "Keep money in cents.")
}

func TestANewRuleInForceIsComparedOnce(t *testing.T) {
	w := newWorld(t)
	w.session(transcripts.Pi, "shop", sayAside)
	w.useScript(moneyScript(distilltest.Group{Items: []string{"in cents", "integers"}}))
	w.distill()
	w.write("shop/AGENTS.md", "- Amounts are integers.\n")
	if calls := fmt.Sprint(w.distill().Model.Calls, w.distill().Model.Calls); calls != "1 0" || w.listed()[0].Relation != manifest.Duplicate {
		t.Errorf("calls %s, listed %+v", calls, w.listed())
	}
}

func TestTheLaterOfTwoDecisionsComesFirst(t *testing.T) {
	w := newWorld(t)
	w.session(transcripts.Pi, "shop", sayAside)
	w.session(transcripts.Pi, "shop", sayAside)
	w.useScript(moneyScript())
	w.distill()
	w.session(transcripts.Pi, "shop", "we moved to a decimal type")
	w.useScript(distilltest.Script{
		Finds:  map[string]string{"decimal type": "Use the decimal type for money."},
		Groups: []distilltest.Group{{Items: []string{"decimal type"}, Contradicts: []string{"in cents"}}},
	})
	w.distill()
	if listed := w.expect(w.listed(), "decimal type", "in cents"); listed[0].Relation != manifest.Conflict || !listed[1].Superseded {
		t.Errorf("got %+v", listed)
	}
}

func TestProposalsWaitWhenConsolidationFails(t *testing.T) {
	for answer, failure := range map[string]error{"I merged them for you.": nil, "": errors.New("timed out")} {
		w := newWorld(t)
		w.session(transcripts.Pi, "shop", sayAside)
		w.useScript(moneyScript()).consolidate = func(string) (string, error) { return answer, failure }
		if report := w.distill(); len(report.Ready) != 0 || len(report.Failures) != 1 || report.Held.Unconfirmed != 1 {
			t.Errorf("got %+v", report)
		}
		model := w.useScript(moneyScript())
		if w.expect(w.distill().Ready, "cents"); len(model.prompts) != 0 {
			t.Errorf("the message was paid for again")
		}
	}
}

func TestConsolidationEndsWhenNothingFits(t *testing.T) {
	w := newWorld(t)
	w.write("shop/AGENTS.md", "- "+strings.Repeat("金额", 190)+"\n")
	script := distilltest.Script{Finds: map[string]string{}}
	for i := range mostQuotes {
		message := fmt.Sprintf("第%d条%s", i, strings.Repeat("整数", 100))
		w.session(transcripts.Pi, "shop", message)
		script.Finds[message] = "金额用整数。"
	}
	model := w.useScript(script)
	model.consolidate = func(string) (string, error) { return "", agent.ErrTooLarge }
	if report := w.distill(); len(report.Failures) != 1 || len(model.consolidations) != 1 {
		t.Errorf("%d calls, failures %v", len(model.consolidations), report.Failures)
	}
}

func TestASecondRuleInASentenceIsNotTheFirst(t *testing.T) {
	w := newWorld(t)
	w.write("shop/AGENTS.md", "- Use pnpm.\n")
	w.session(transcripts.Pi, "shop", "Remember: use pnpm and never commit the .env file.")
	w.useModel(finds("Use pnpm.", "use pnpm"))
	w.expect(w.distill().Ready, ".env")
}

func TestHundredsOfRulesFitIntoBoundedCalls(t *testing.T) {
	const proposals, inForce, callTokens = 200, 300, 3000
	w := newWorld(t)
	var rules strings.Builder
	for i := range inForce {
		fmt.Fprintf(&rules, "- Package p%d. belongs to the team of that name.\n", i)
	}
	w.write("shop/AGENTS.md", rules.String())
	script := distilltest.Script{Finds: map[string]string{}, Groups: []distilltest.Group{
		{Items: []string{"m0.", "m199."}}, {Items: []string{"m100.", "p0."}}, {Items: []string{"m101.", "p299."}},
	}}
	var messages []string
	for i := range proposals {
		messages = append(messages, fmt.Sprintf("hands off m%d, ok", i))
		script.Finds[messages[i]] = fmt.Sprintf("Leave alone m%d.", i)
	}
	w.session(transcripts.Pi, "shop", messages...)
	w.distiller.ModelOptions.CallTokens = callTokens
	model := w.useScript(script)
	if report := w.distill(); len(report.Ready) != proposals-3 || report.Held.Duplicates != 2 {
		t.Errorf("%d listed, held back %+v", len(report.Ready), report.Held)
	}
	for _, input := range model.consolidations {
		if tokens := agentsmd.Tokens(input); tokens > callTokens {
			t.Errorf("a call of %d tokens", tokens)
		}
	}
}

func TestAMergedWordingGoesWithAWithdrawnMessage(t *testing.T) {
	w := newWorld(t)
	w.session(transcripts.Pi, "shop", sayAside)
	w.session(transcripts.Pi, "shop", sayDecimals+" Zanzibar hates those")
	w.useScript(distilltest.Script{
		Finds:  map[string]string{"money is cents": "Zanzibar wants cents.", sayDecimals: "Zanzibar wants cents."},
		Groups: []distilltest.Group{{Items: []string{"cents"}, Rule: "Use cents, for Zanzibar.", Worth: 2}},
	})
	w.distill()
	private, err := w.distiller.Loader.Load(t.Context(), w.request().Sessions[1])
	w.must(err)
	w.distiller.Loader.Barred = map[transcripts.Key]bool{private.Entries[0].Key: true}
	model := w.useScript(moneyScript())
	w.distill()
	if all := w.stored() + fmt.Sprint(model.consolidations); strings.Contains(all, "Zanzibar") {
		t.Errorf("it survives: %s", all)
	}
}

func TestAPlaceIsAskedForOnlyIfThereIsOneAndMustBeOnTheList(t *testing.T) {
	places := []string{"api/AGENTS.md", "AGENTS.md#Money"}
	for _, c := range []struct {
		places       []string
		context      bool
		answer, want string
	}{
		{places, true, "p2", "AGENTS.md#Money"}, {places, true, "p3", ""}, {places, true, "web/AGENTS.md", ""},
		{places, false, "p2", ""}, {nil, true, "p1", ""},
	} {
		w := newWorld(t)
		w.distiller.Places = func(project.Project) []string { return slices.Clone(c.places) }
		w.distiller.ModelOptions.ProjectContext = c.context
		w.session(transcripts.Pi, "shop", sayAside)
		w.useScript(moneyScript()).consolidate = func(input string) (string, error) {
			if strings.HasPrefix(input, "# Known\n") == (c.context && c.places != nil) {
				t.Errorf("%+v: the model was shown %q", c, input)
			}
			return `[{"ids": ["n1"], "rule": "Use cents.", "worth": 4, "place": "` + c.answer + `"}]`, nil
		}
		w.distill()
		if got := w.expect(w.listed(), "Use cents.")[0].Place; got != c.want || !strings.Contains(w.read("state/inbox.md"), "shop/"+cmp.Or(got, "AGENTS.md")+"`") {
			t.Errorf("%+v: got %q, in\n%s", c, got, w.read("state/inbox.md"))
		}
	}
}
