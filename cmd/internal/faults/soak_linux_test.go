package faults

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"hmem-import/internal/testkit"
)

var (
	rounds    = flag.Int("rounds", 3, "how many rounds the soak runs")
	firstSeed = flag.Uint64("seed", 1, "the soak's first seed")
)

const (
	// A seed is a pair of machines, whose state carries over from round to round.
	roundsPerSeed = 5
	stepsPerRound = 14
)

func TestSoak(t *testing.T) {
	t.Parallel()
	total := &tally{}
	t.Cleanup(func() {
		// The usual count is two or three a round.
		if t.Log(total); total.faults() < *rounds/2 {
			t.Errorf("only %d faults struck", total.faults())
		}
	})
	for done := 0; done < *rounds; done += roundsPerSeed {
		seed := *firstSeed + uint64(done/roundsPerSeed)
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			s := newSoak(t, seed, total)
			t.Cleanup(func() {
				if t.Failed() {
					total.add("rounds failed")
					for _, m := range s.machines {
						t.Logf("%sthe inbox:\n%s\nAGENTS.md:\n%s\nthe log:\n%s", m.name, m.read(m.inbox()), m.read(m.agentsMD()), m.read(m.state+"/decisions/log.jsonl"))
					}
					t.Logf("the server:\n%s", s.outline())
					t.Logf("to repeat it: make soak SEED=%d ROUNDS=%d", seed, roundsPerSeed)
				}
			})
			for range min(roundsPerSeed, *rounds-done) {
				s.round()
			}
		})
	}
}

// soak is one user's two machines, together with the model of what they and their server must hold.
type soak struct {
	// soakMachine is the one that the user is at.
	*soakMachine
	machines  [2]*soakMachine
	random    *rand.Rand
	tally     *tally
	generator *testkit.Generator
	// steps has each as often as its weight, and dropsOneIn says after how many faults a manifest is lost.
	steps      []step
	dropsOneIn int

	// messages holds all that were written so far, by the mark that each has in its text.
	messages map[string]*message
	rules    []*rule
	// ownLines are what the user has written in AGENTS.md, and pushed is that file in the repository.
	ownLines []string
	pushed   string
	// synced is the folder as the sync tool last left it on both machines, and versions are its files' earlier states.
	synced   map[string]string
	versions []version
	// racingOverlaps counts the operations that overlapped while both machines were at work, which no client can prevent.
	racingOverlaps int
	// serverForgets says that it may have lost an operation. The next then has a random id, which a new manifest cannot wait for.
	serverForgets bool
	// onceForgotten are the ids of the sessions whose documents may be about to go.
	onceForgotten []string
	// private are the secrets and the words of opted-out sessions, and excluded those sessions' ids.
	private, excluded []string
}

type soakMachine struct {
	*machine
	other       *soakMachine
	hookImports bool
	sessions    []*session
	// inboxNotes are what the user has written in the inbox, and listed the rules that a check has seen there.
	inboxNotes []string
	listed     map[*rule]bool
	// buffer is the inbox as an editor read it, or "" if none has it open.
	buffer string
	// pulled is AGENTS.md as of the last pull.
	pulled string
	// owed gives again the user's decisions that a fault cut short.
	owed []func()
	// hasRunHere says that a command has succeeded since the checkout came to its path.
	hasRunHere bool
	// hasImported says that the machine has used the bank, which then stays if the folder is renamed.
	hasImported bool
}

func newSoak(t *testing.T, seed uint64, total *tally) *soak {
	s := &soak{
		random: rand.New(rand.NewPCG(seed, 0)), tally: total, generator: testkit.NewGenerator(seed),
		messages: map[string]*message{}, rules: newRules(), ownLines: []string{"# Shop"}, pushed: "# Shop\n", synced: map[string]string{},
	}
	s.chooseHabits()
	a, b := &soakMachine{machine: newMachine(t)}, &soakMachine{machine: newMachine(t)}
	s.machines, a.other, b.other = [2]*soakMachine{a, b}, b, a
	a.name, b.name, b.server, b.diary, b.env = "A: ", "B: ", a.server, a.diary, []string{"TZ=Pacific/Kiritimati"}
	a.hookImports, b.hookImports = seed%2 == 0, seed%4 < 2
	b.must(os.RemoveAll(b.shop))
	b.shop = b.path("code/shop")
	s.onEach(func() {
		s.listed, s.pulled = map[*rule]bool{}, s.pushed
		s.write(s.shop+"/.git/HEAD", "ref: refs/heads/main\n")
		s.write(s.shop+"/.git/config", "[remote \"origin\"]\n\turl = https://example.com/acme/shop.git\n")
		s.write(s.agentsMD(), s.pushed)
		s.must(os.MkdirAll(s.syncDir(), 0o700))
		s.writeSettings()
		s.startSession()
	})
	s.soakMachine = a
	return s
}

// on does something at a machine, and comes back.
func (s *soak) on(m *soakMachine, do func()) {
	defer func(before *soakMachine) { s.soakMachine = before }(s.soakMachine)
	s.soakMachine = m
	do()
}

// onEach starts with either machine.
func (s *soak) onEach(do func()) {
	first := pick(s, s.machines[:])
	s.on(first, do)
	s.on(first.other, do)
}

func (s *soak) round() {
	for taken := 0; taken < stepsPerRound; {
		if s.oneIn(3) {
			s.soakMachine = s.other
		}
		step := pick(s, s.steps)
		if step.take(s) {
			s.tally.add("step: " + step.name)
			s.noteDelivered()
			taken++
		}
	}
	s.rerun()
	if problems := s.check(); len(problems) > 0 {
		s.t.Fatal(strings.Join(problems, "\n"))
	}
	s.tally.add("rounds passed")
}

// daily are the commands that bring everything up to date. Distilling comes last,
// since it records how candidates relate to the rules that a promotion has written.
var daily = [][]string{{"project-sessions"}, {"promote"}, {"distill"}}

// rerun is what a user does after a fault: the same again on each machine, and
// once more when the folder and the repository have caught up.
func (s *soak) rerun() {
	s.notef("--- the clean rerun")
	s.onEach(func() {
		for _, again := range s.owed {
			again()
		}
		s.owed = nil
		if len(s.jobs()) > 0 {
			s.run("hook", "retry")
		}
		s.runDaily()
		s.run("retry")
		s.hasRunHere, s.hasImported = true, true
	})
	// Before the folder is synced, since the server alone must do for messages.
	s.onEach(func() { s.run("project-sessions") })
	var v verdict
	if s.checkMessages(&v); len(v) > 0 {
		s.t.Fatal(strings.Join(v, "\n"))
	}
	s.pullAndPush()
	s.on(s.other, func() { s.pullAndPush() })
	s.pullAndPush()
	s.syncFolder()
	before := s.stored()
	s.onEach(func() {
		s.run("retry") // It deletes a note that left the queue here after its undo there.
		s.runDaily()
	})
	// Each has yet to take note of what the other wrote last, to the server or the folder.
	for n := 0; s.syncFolder() || s.stored() != before; n++ {
		if n == 3 {
			s.t.Fatal("the machines go on writing")
		}
		before = s.stored()
		s.onEach(func() { s.runDaily() })
	}
	for _, r := range s.rules {
		if r.heldBy = nil; r.fate == ticked {
			r.fate = promoted
		}
	}
}

func pick[T any](s *soak, choices []T) T { return choices[s.random.IntN(len(choices))] }

func (s *soak) oneIn(n int) bool { return s.random.IntN(n) == 0 }

// tally counts what all machines have been through.
type tally struct {
	mutex  sync.Mutex
	counts map[string]int
}

func (t *tally) add(kind string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{"rounds failed": 0}
	}
	t.counts[kind]++
}

func (t *tally) faults() (n int) {
	for kind, count := range t.counts {
		if strings.HasPrefix(kind, "fault: ") {
			n += count
		}
	}
	return n
}

func (t *tally) String() string {
	var text strings.Builder
	for _, kind := range slices.Sorted(maps.Keys(t.counts)) {
		fmt.Fprintf(&text, "\n%7d  %s", t.counts[kind], kind)
	}
	return text.String()
}
