package faults

import (
	"maps"
	"slices"
	"strings"

	"hmem-import/importer/hindsight/hindsighttest"
	"hmem-import/internal/testkit"
	"hmem-import/transcripts"
)

// A step reports false if the machine is in no state for it.
type step struct {
	name   string
	weight int
	take   func(*soak) bool
}

var weightedSteps = byWeight([]step{
	{"new session", 2, (*soak).startSession},
	{"growth", 6, (*soak).grow},
	{"fork", 2, (*soak).fork},
	{"rewind", 3, (*soak).rewind},
	{"secret named late", 1, (*soak).nameSecretLate},
	{"opt-out", 1, (*soak).optOut},
	{"import", 6, func(s *soak) bool { s.attempt(true, "project-sessions"); return true }},
	{"distill", 3, func(s *soak) bool { s.attempt(false, "distill"); return true }},
	{"import or distill of a half-written file", 2, (*soak).readHalfWritten},
	{"four commands at once", 1, (*soak).allAtOnce},
	{"hook", 6, (*soak).quit},
	{"inbox opened in an editor", 6, (*soak).openEditor},
	{"inbox edited", 8, (*soak).editInbox},
	{"AGENTS.md edited", 1, (*soak).editAgentsMD},
	{"reject", 1, (*soak).reject},
	{"promote", 25, (*soak).promote},
	{"undo", 3, (*soak).undo},
	{"manifest lost", 2, (*soak).forgetEverything},
})

func byWeight(steps []step) (weighted []step) {
	for _, s := range steps {
		weighted = append(weighted, slices.Repeat([]step{s}, s.weight)...)
	}
	return weighted
}

// quit adds a turn to a Pi session, and tells the hook that it has ended.
func (s *soak) quit() bool {
	ended := pick(s, s.sessions)
	if ended.agent != transcripts.Pi {
		return false // The worker waits for seconds on the other agents' files.
	}
	s.addTurn(ended)
	payload := quitPayload(s.shop, ended.ID, testkit.PiPath(s.piDir(), ended.Session))
	if s.oneIn(4) {
		s.hook(payload)
		s.checkHook(ended.Turns[len(ended.Turns)-1].Prompt)
		return true
	}
	s.spool(payload)
	if s.oneIn(2) {
		s.attempt(false, "hook", "work")
		return true
	}
	// The worker records what it will append, and then meets the limit.
	limit := len(s.read(s.inbox())) + 1 + s.random.IntN(400)
	s.command("hook", "work").runInto(fillDiskAt("-wal$", 1+s.random.IntN(12), limit))
	if len(s.read(s.inbox())) == limit {
		s.tally.add("fault: full disk in the middle of a hook's append")
	}
	return true
}

func (s *soak) readHalfWritten() bool {
	torn := pick(s, s.sessions)
	path := testkit.PiPath(s.piDir(), torn.Session)
	switch torn.agent {
	case transcripts.OpenCode:
		return false // A database is never half-written.
	case transcripts.Copilot:
		path = s.path(".copilot/session-state/" + torn.ID + "/events.jsonl")
	}
	s.addTurn(torn)
	whole := s.read(path)
	end := max(0, len(whole)-1-s.random.IntN(pick(s, []int{2000, len(whole)})))
	s.notef("%s is cut at byte %d of %d, for one command", torn.ID, end, len(whole))
	s.write(path, whole[:end])
	s.command(pick(s, []string{"project-sessions", "project-sessions", "distill"})).run()
	s.write(path, whole)
	return true
}

func (s *soak) allAtOnce() bool {
	var running []*process
	for _, args := range append(daily, pick(s, daily)) {
		running = append(running, s.command(args...))
		s.must(running[len(running)-1].Start())
	}
	for _, p := range running {
		if r := p.wait(); r.code != 0 {
			s.t.Errorf("%q failed beside other commands:\n%s", p.args, r.output)
		}
	}
	return true
}

func (s *soak) promote() bool {
	waiting := s.rulesThatAre(ticked)
	if len(waiting) == 0 {
		return false
	}
	if s.attempt(slices.ContainsFunc(waiting, func(r *rule) bool { return r.toBank }), "promote") {
		for _, r := range waiting {
			r.fate = promoted
		}
	}
	return true
}

func (s *soak) reject() bool {
	entries := s.entriesOf(s.read(s.inbox()), undecided)
	if len(entries) == 0 {
		return false
	}
	e := pick(s, entries)
	e.rule.id, e.rule.fate = e.id, rejected
	s.decide(e.rule)
	return true
}

func (s *soak) undo() bool {
	done := s.rulesThatAre(promoted)
	if len(done) == 0 {
		return false
	}
	r := pick(s, done)
	r.fate = undone
	s.decide(r)
	return true
}

func (r *rule) decision() []string {
	if r.fate == rejected {
		return []string{"inbox", "reject", r.id}
	}
	return []string{"undo", r.id}
}

func (s *soak) decide(r *rule) {
	if !s.attempt(r.toBank, r.decision()...) {
		s.owed = append(s.owed, r)
	}
}

func (s *soak) decideAgain(r *rule) {
	if again := s.command(r.decision()...).run(); again.code != 0 && !strings.Contains(again.output, "undone already") {
		s.t.Fatalf("%q cannot be repeated: %s", r.decision(), again.output)
	}
}

// forgetEverything deletes the manifest. Notes that wait to be sent are known to go with it.
func (s *soak) forgetEverything() bool {
	// Without the manifest, mending a torn append or a partial extraction takes the user's word.
	isPartial := func(d hindsighttest.Document) bool { return d.Partial }
	if len(s.jobs()) > 0 || slices.ContainsFunc(slices.Collect(maps.Values(s.server.Documents(shopBank))), isPartial) {
		return false
	}
	if len(s.owed) > 0 || s.buffer != "" || s.withdrawing || !s.oneIn(2) || slices.ContainsFunc(s.rules, func(r *rule) bool { return r.toBank && !r.checked() }) {
		return false
	}
	s.notef("the manifest is deleted")
	s.loseManifest()
	for _, r := range s.rules {
		r.listed = r.listed && len(r.headingsIn(s.read(s.inbox()))) > 0
	}
	return true
}
