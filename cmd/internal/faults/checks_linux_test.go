package faults

import (
	"slices"
	"strings"
	"testing"

	"hmem-import/importer/hindsight/hindsighttest"
)

// Each kind of damage is done by hand to a sound machine, and the soak's checks must name it.
func TestTheSoaksChecksCanFail(t *testing.T) {
	t.Parallel()
	s := newSoak(t, 1, &tally{})
	for len(linesWith(s.prose(), "Remember", "")) < 12 {
		s.grow()
	}
	s.rerun()
	inbox := s.read(s.inbox())
	entries := s.entriesOf(inbox, undecided)
	approved, open := entries[0], entries[1]
	approved.rule.fate, approved.rule.toFile = ticked, true
	s.inboxNotes = []string{"My note."}
	s.write(s.inbox(), tick(inbox, "AGENTS.md")+"\nMy note.\n")
	s.rerun()
	if problems := s.check(); len(problems) > 0 {
		t.Fatal(problems)
	}
	expect := func(problems verdict, want string) {
		t.Helper()
		if !slices.ContainsFunc(problems, func(p string) bool { return strings.Contains(p, want) }) {
			t.Errorf("the checks say %q, want %q", problems, want)
		}
	}

	bullet := "- " + approved.rule.text + "\n"
	for _, damage := range []struct{ path, old, new, want string }{
		{s.inbox(), "## " + open.rule.text, "", `lost: "` + open.rule.text},
		{s.inbox(), "My note.", "## " + open.rule.text, "2 times in the inbox"},
		{s.inbox(), "My note.", "## " + approved.rule.text, "unwanted"},
		{s.inbox(), "My note.", "My note!", `lost: "My note."`},
		{s.agentsMD(), bullet, "", "is not in AGENTS.md"},
		{s.agentsMD(), bullet, bullet + bullet, "2 times in AGENTS.md"},
		{s.agentsMD(), bullet, bullet + "- " + open.rule.text, "unwanted"},
		{s.agentsMD(), "# Shop", "#  Shop", "the user's lines"},
	} {
		sound := s.read(damage.path)
		s.write(damage.path, strings.Replace(sound, damage.old, damage.new, 1))
		var problems verdict
		s.checkRules(&problems)
		s.checkOwnText(&problems)
		expect(problems, damage.want)
		s.write(damage.path, sound)
	}

	s.server.Put(shopBank, hindsighttest.Document{ID: "hmem:twin", Text: "M0001 " + s.newPrivateWord()})
	s.write(s.path(".local/share/hmem-import/stray"), s.private[0])
	s.write(s.other.syncDir()+"/stray.jsonl", s.private[0])
	s.other.sessions[0].forgotten = true
	s.grow()
	problems := s.check()
	expect(problems, "is a forgotten session on the server")
	expect(problems, `unwanted: "`+mark.FindAllString(s.other.sessions[0].prose(), 2)[1])
	expect(problems, "stray.jsonl")
	expect(problems, `"M0001" is 2 times on the server`)
	expect(problems, "is not on the server")
	expect(problems, "is in the server")
	expect(problems, "stray")
	expect(problems, "a further run wrote")
}
