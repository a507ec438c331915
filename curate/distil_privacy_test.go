package curate

import (
	"strings"
	"testing"

	"hmem-import/transcripts"
)

const distilPrivate = "Remember that the customer is called Zanzibar Holdings."

// hold stores all candidates, and lists only the best.
func (w *distilWorld) hold() {
	request := w.request()
	request.Limit = 1
	w.run(request)
}

func TestAContextEditReachesCopiesInForks(t *testing.T) {
	w := newDistilWorld(t)
	w.session(transcripts.Pi, "shop", distilCents)
	parent := w.session(transcripts.Pi, "shop", distilCents, distilPrivate)
	fork := parent.fork()
	if w.hold(); !strings.Contains(w.stored(), "Zanzibar") {
		t.Fatal("the sentence was never stored")
	}

	record := &parent.content.Records[2]
	record.Identity, record.Text, record.Edited = record.Text, "Remember that the customer wants invoices in French.", true
	fork.add(transcripts.User, "run the tests")
	model := w.useModel(distilFinds(""))
	w.expect(w.distil().Ready, "French")
	if all := w.stored() + strings.Join(model.prompts, ""); strings.Contains(all, "Zanzibar") {
		t.Errorf("the old text survives: %s", all)
	}
}

func TestNewRedactionReachesQuotesWhoseSourceIsGone(t *testing.T) {
	w := newDistilWorld(t)
	w.session(transcripts.Pi, "shop", distilCents)
	s := w.session(transcripts.Pi, "shop", distilCents, distilPrivate)
	w.hold()
	s.remove()
	w.redactWith(`Zanzibar \w+`)
	w.expect(w.distil().Ready, "customer is called")
	if all := w.stored() + w.read("state/inbox.md"); strings.Contains(all, "Zanzibar") {
		t.Errorf("the name survives: %s", all)
	}
}

func TestOptingOutLaterRemovesWhatWasStored(t *testing.T) {
	w := newDistilWorld(t)
	w.session(transcripts.Pi, "shop", distilCents)
	w.session(transcripts.Pi, "shop", distilCents)
	w.session(transcripts.Pi, "shop", distilPrivate).fork()
	w.hold()

	private, err := w.distiller.Loader.Load(t.Context(), w.request().Sessions[2])
	w.must(err)
	w.distiller.Loader.Barred = map[transcripts.Key]bool{private.Entries[0].Key: true}
	w.expect(w.distil().Ready)
	if strings.Contains(w.stored(), "Zanzibar") {
		t.Errorf("it is still stored: %s", w.stored())
	}
}

func TestNoSecretReachesAModelOrComesBackFromOne(t *testing.T) {
	secret := "ghp_" + strings.Repeat("a1B2", 9)
	w := newDistilWorld(t)
	w.write("shop/AGENTS.md", "- Deploy with the token "+secret+".\n")
	w.session(transcripts.Pi, "shop").add(transcripts.ToolCall, "gh auth "+secret).add(transcripts.User, "the release bot logs in with "+secret)
	model := w.useModel(distilFinds("The release bot logs in with "+secret+".", "the release bot logs in"))

	w.expect(w.distil().Ready, "release bot")
	if !strings.Contains(model.prompts[0], "Deploy with the token") {
		t.Errorf("the rules in force are missing from:\n%s", model.prompts[0])
	}
	if all := model.prompts[0] + w.stored() + w.read("state/inbox.md"); strings.Contains(all, secret) {
		t.Errorf("the secret is in: %s", all)
	}
}
