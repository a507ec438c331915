package distill

import (
	"fmt"
	"strings"
	"testing"

	"hmem-import/curate/distill/distilltest"
	"hmem-import/inbox"
	"hmem-import/transcripts"
)

const sayPrivate = "Remember that the customer is called Zanzibar Holdings."

// hold stores all candidates, and lists only the best.
func (w *world) hold() {
	request := w.request()
	request.Limit = 1
	w.run(request)
}

func TestAContextEditReachesCopiesInForks(t *testing.T) {
	w := newWorld(t)
	w.session(transcripts.Pi, "shop", sayCents)
	parent := w.session(transcripts.Pi, "shop", sayCents, sayPrivate)
	fork := parent.fork()
	if w.hold(); !strings.Contains(w.stored(), "Zanzibar") {
		t.Fatal("the sentence was never stored")
	}

	record := &parent.content.Records[2]
	record.Identity, record.Text, record.Edited = record.Text, "Remember that the customer wants invoices in French.", true
	fork.add(transcripts.User, "run the tests")
	model := w.useModel(finds(""))
	w.expect(w.distill().Ready, "French")
	if all := w.stored() + fmt.Sprint(model.prompts, model.consolidations); strings.Contains(all, "Zanzibar") {
		t.Errorf("the old text survives: %s", all)
	}
}

func TestNewRedactionReachesQuotesWhoseSourceIsGone(t *testing.T) {
	w := newWorld(t)
	w.session(transcripts.Pi, "shop", sayCents)
	s := w.session(transcripts.Pi, "shop", sayCents, sayPrivate)
	w.hold()
	s.remove()
	w.redactWith(`Zanzibar \w+`)
	w.expect(w.distill().Ready, "customer is called")
	if all := w.stored() + w.read("state/inbox.md"); strings.Contains(all, "Zanzibar") {
		t.Errorf("the name survives: %s", all)
	}
}

func TestOptingOutLaterRemovesWhatWasStored(t *testing.T) {
	w := newWorld(t)
	w.session(transcripts.Pi, "shop", sayCents)
	w.session(transcripts.Pi, "shop", sayCents)
	w.session(transcripts.Pi, "shop", sayPrivate).fork()
	w.hold()

	private, err := w.distiller.Loader.Load(t.Context(), w.request().Sessions[2])
	w.must(err)
	w.distiller.Loader.Barred = map[transcripts.Key]bool{private.Entries[0].Key: true}
	w.expect(w.distill().Ready)
	if strings.Contains(w.stored(), "Zanzibar") {
		t.Errorf("it is still stored: %s", w.stored())
	}
}

func TestNoSecretReachesAModelOrComesBackFromOne(t *testing.T) {
	secret := "ghp_" + strings.Repeat("a1B2", 9)
	w := newWorld(t)
	w.write("shop/AGENTS.md", "- Deploy with the token "+secret+".\n")
	w.session(transcripts.Pi, "shop").add(transcripts.ToolCall, "gh auth "+secret).add(transcripts.User, "the release bot logs in with "+secret)
	model := w.useModel(finds("The release bot logs in with "+secret+".", "the release bot logs in"))

	w.expect(w.distill().Ready, "release bot")
	if !strings.Contains(model.consolidations[0], "Deploy with the token") {
		t.Errorf("the rules in force are missing from:\n%s", model.consolidations[0])
	}
	if all := model.prompts[0] + model.consolidations[0] + w.stored() + w.read("state/inbox.md"); strings.Contains(all, secret) {
		t.Errorf("the secret is in: %s", all)
	}
}

func TestAListedWordingGoesWithAWithdrawnMessageAndLosesItsTick(t *testing.T) {
	w := newWorld(t)
	w.session(transcripts.Pi, "shop", sayAside)
	w.session(transcripts.Pi, "shop", sayDecimals+" Zanzibar hates those")
	w.useScript(moneyScript(distilltest.Group{Items: moneyGroup.Items, Rule: "Use cents, for Zanzibar.", Worth: 4}))
	id := w.expect(w.distill().Ready, "Zanzibar")[0].ID
	_, err := w.inbox("shop").Approve(t.Context(), []string{id}, inbox.AgentsMD)
	w.must(err)

	private, err := w.distiller.Loader.Load(t.Context(), w.request().Sessions[1])
	w.must(err)
	w.distiller.Loader.Barred = map[transcripts.Key]bool{private.Entries[0].Key: true}
	w.session(transcripts.Pi, "shop", "Remember that releases go out on Tuesdays.")
	model := w.useScript(moneyScript())
	w.distill()
	inbox := w.read("state/inbox.md")
	if all := inbox + w.stored() + fmt.Sprint(model.consolidations); strings.Contains(all, "Zanzibar") || len(model.consolidations) == 0 {
		t.Errorf("it survives, or the model was not asked: %s", all)
	}
	if !strings.Contains(inbox, "## Keep money in cents.\n<!-- hmem "+id) || strings.Contains(inbox, "[x]") {
		t.Errorf("the entry should have its other wording, and no tick:\n%s", inbox)
	}
}

func TestASecretNamedLaterLeavesWhatWasStored(t *testing.T) {
	for _, inFork := range []bool{false, true} {
		w := newWorld(t)
		s := w.session(transcripts.Pi, "shop", sayPrivate).add(transcripts.Assistant, "I tried swordfish.").add(transcripts.User, sayCents)
		if w.hold(); !strings.Contains(w.stored(), "Zanzibar") {
			t.Fatal("the sentence was never stored")
		}
		if inFork {
			s = s.fork()
		}
		s.add(transcripts.User, "<private>Zanzibar</private> has password=swordfish")
		w.distill()
		if all := w.stored() + w.read("state/inbox.md"); strings.Contains(all, "Zanzibar") || strings.Contains(all, "swordfish") {
			t.Errorf("a secret survives: %s", all)
		}
	}
}
