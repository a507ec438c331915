package faults

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"hmem-import/internal/testkit"
)

var (
	rounds    = flag.Int("rounds", 2*roundsPerSeed, "how many rounds the soak runs")
	firstSeed = flag.Uint64("seed", 1, "the soak's first seed")
)

const (
	// A seed is one machine, whose state carries over from round to round.
	roundsPerSeed = 5
	stepsPerRound = 12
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
					t.Logf("the inbox:\n%s\nAGENTS.md:\n%s", s.read(s.inbox()), s.read(s.agentsMD()))
					t.Logf("to repeat it: make soak SEED=%d ROUNDS=%d", seed, roundsPerSeed)
				}
			})
			for range min(roundsPerSeed, *rounds-done) {
				s.round()
			}
		})
	}
}

// soak is a machine together with the model of what it must hold.
type soak struct {
	*machine
	random      *rand.Rand
	tally       *tally
	generator   *testkit.Generator
	hookImports bool

	sessions []*session
	// messages counts those written so far. Each has its number in its text.
	messages int
	// delivered are the messages that a check has seen on the server.
	delivered map[string]bool
	rules     []*rule
	// inboxNotes and ownLines are what the user has written in the inbox and in AGENTS.md.
	inboxNotes, ownLines []string
	// buffer is the inbox as an editor read it, or "" if none has it open.
	buffer string
	// owed are the user's decisions that a fault cut short, to be given again.
	owed []*rule
	// private are the secrets and the words of opted-out sessions, and excluded those sessions' ids.
	private, excluded []string
	// withdrawing says that the inbox may still hold such text, which only the manifest can tell.
	withdrawing bool
}

func newSoak(t *testing.T, seed uint64, total *tally) *soak {
	s := &soak{
		machine: newMachine(t), random: rand.New(rand.NewPCG(seed, 0)), tally: total,
		generator: testkit.NewGenerator(seed), delivered: map[string]bool{}, rules: newRules(), ownLines: []string{"# Shop"},
	}
	s.hookImports = seed%2 == 0
	s.writeSettings()
	s.write(s.agentsMD(), "# Shop\n")
	s.startSession()
	return s
}

func (s *soak) round() {
	for taken := 0; taken < stepsPerRound; {
		step := pick(s, weightedSteps)
		if step.take(s) {
			s.tally.add("step: " + step.name)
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

// rerun is what a user does after a fault: the same again, once.
func (s *soak) rerun() {
	s.notef("--- the clean rerun")
	for _, r := range s.owed {
		s.decideAgain(r)
	}
	s.owed = nil
	if len(s.jobs()) > 0 {
		s.run("hook", "retry")
	}
	for _, args := range daily {
		s.run(args...)
	}
	s.run("retry")
	s.withdrawing = s.withdrawing && s.buffer != ""
	for _, r := range s.rules {
		if r.fate == ticked {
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
