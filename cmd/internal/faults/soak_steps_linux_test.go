package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/internal/testkit"
	"hmem-import/transcripts"
)

// A step reports false if the machine is in no state for it.
type step struct {
	name   string
	weight int
	take   func(*soak) bool
}

var steps = []step{
	{"new session", 2, (*soak).startSession},
	{"growth", 6, (*soak).grow},
	{"fork", 2, (*soak).fork},
	{"rewind", 3, (*soak).rewind},
	{"session expired", 1, (*soak).expire},
	{"session copied to the other machine", 4, (*soak).copySession},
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
	{"undo", 4, (*soak).undo},
	{"rejection taken back", 2, (*soak).reopen},
	{"one rule decided on both machines", 4, (*soak).decideOnBoth},
	{"forget", 2, (*soak).forget},
	{"lift", 3, (*soak).lift},
	{"both machines at the server", 4, (*soak).race},
	{"git pull and push", 3, (*soak).pullAndPush},
	{"folder synced", 3, func(s *soak) bool { return s.syncFolder() }},
	{"folder synced badly", 5, (*soak).syncBadly},
	{"checkout moved", 2, (*soak).moveCheckout},
	{"manifest lost", 2, (*soak).dropManifest},
}

// chooseHabits has every other seed take a few kinds of step far more often, and lose its manifests
// more readily. An even mix seldom brings three or four rare events together.
func (s *soak) chooseHabits() {
	isEven := s.oneIn(2)
	if s.dropsOneIn = 6; !isEven {
		s.dropsOneIn = 2
	}
	for _, each := range steps {
		if !isEven && s.oneIn(4) {
			each.weight *= 8
		}
		s.steps = append(s.steps, slices.Repeat([]step{each}, each.weight)...)
	}
}

// quit adds a turn to a Pi session, and tells the hook that it has ended.
func (s *soak) quit() bool {
	ended := pick(s, s.sessions)
	if ended.agent != transcripts.Pi {
		return false // The worker waits for seconds on the other agents' files.
	}
	s.addTurn(ended)
	payload := quitPayload(ended.Dir, ended.ID, testkit.PiPath(s.piDir(), ended.Session))
	if s.oneIn(4) {
		s.hook(payload)
		s.checkHook(ended)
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
		s.perhapsDropManifest()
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

// moveCheckout leaves the sessions with the path that they had. Only a path
// at which a command has run is known to have been this repository's.
func (s *soak) moveCheckout() bool {
	if !s.hasRunHere {
		return false
	}
	to := s.path(fmt.Sprintf("moved-%d/shop", s.random.Uint32()))
	if s.hasImported && s.oneIn(2) {
		to += "-renamed"
	}
	s.notef("the checkout moves to %s", to)
	s.must(os.MkdirAll(filepath.Dir(to), 0o700))
	s.must(os.Rename(s.shop, to))
	s.shop, s.hasRunHere = to, false
	s.tally.add("fault: a checkout moves")
	return true
}

func (s *soak) dropManifest() bool {
	s.notef("the manifest is deleted")
	s.loseManifest()
	s.tally.add("fault: a manifest is deleted")
	// Between the deletion of a document and its resending, only the manifest and the histories have its messages.
	stored := s.stored()
	for name, m := range s.messages {
		m.delivered = m.delivered && strings.Contains(stored, name)
	}
	// A rule that has left the history and the inbox was nowhere else.
	for r := range s.listed {
		s.listed[r] = s.listed[r] && len(r.headingsIn(s.read(s.inbox()))) > 0 && (s.buffer == "" || len(r.headingsIn(s.buffer)) > 0)
	}
	return true
}

// perhapsDropManifest comes straight after a fault, when the manifest alone knows what is half done.
func (s *soak) perhapsDropManifest() {
	if s.oneIn(s.dropsOneIn) {
		s.dropManifest()
		s.tally.add("manifests deleted straight after a fault")
	}
}
