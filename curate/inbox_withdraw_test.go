package curate

import (
	"strings"
	"testing"

	"hmem-import/inbox"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

func TestAHookWithdrawsTextWhileAnotherCommandHoldsTheManifest(t *testing.T) {
	d := newFixture(t)
	const private, shared = "The customer is Zanzibar.", "Use pnpm."
	ids := d.listed(private, shared)
	d.say(private, ids[0])
	d.say("use pnpm, Zanzibar insists", ids[1])
	d.say(shared, ids[1])
	d.approve(ids[1], inbox.AgentsMD)
	d.editEntry(ids[1], "[ ] Reject", "[?] Reject") // an entry with a problem loses its quote too

	m, err := manifest.Open(d.ctx, d.Manifest.Path(), manifest.ReadWrite)
	d.check(err)
	options := d.InboxOptions
	options.Manifest, options.OptedOut = m, func(s transcripts.Placed) bool { return s.ID != "session-3" }
	_, err = NewInbox(options).Append(d.ctx)
	d.check(err)
	d.check(m.Close())
	for _, file := range []string{"inbox.md", "state/manifest.db", "state/manifest.db-wal"} {
		if strings.Contains(d.read(file), "Zanzibar") {
			t.Errorf("it is still in %s", file)
		}
	}
	d.expectOpen(ids[1])
	d.expectText(d.entry(ids[1]), "[x] AGENTS.md", "[?] Reject", "> Use pnpm.")
}
