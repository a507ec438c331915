package importer_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// On two machines sessions grow, fork, diverge and are copied; imports race; manifests are
// lost; sessions are forgotten and lifted. After plain reruns each message is there once.
func TestTwoMachinesEndWithEachMessageOnce(t *testing.T) {
	seeds, err := strconv.Atoi(os.Getenv("HMEM_SEEDS"))
	if err != nil {
		seeds = 12
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			a, b := twoMachines(t)
			p := &pair{t: t, machines: [2]*world{a, b}, dice: rand.New(rand.NewPCG(uint64(seed), 17)), author: map[string]string{}, forgotten: map[string]bool{}}
			p.speak(a, a.start("s"))
			for range 2 {
				for range 12 {
					p.step()
				}
				p.check()
			}
		})
	}
}

type pair struct {
	t        *testing.T
	machines [2]*world
	dice     *rand.Rand
	// author gives the session in which each message was said.
	author    map[string]string
	forgotten map[string]bool
}

func (p *pair) speak(w *world, s *session) {
	s.dir = []string{"/src/shop", "/home/b/shop"}[slices.Index(p.machines[:], w)]
	for range 1 + p.dice.IntN(4) {
		mark := fmt.Sprintf("<m%03d>", len(p.author))
		p.author[mark] = s.id
		w.say(s, mark+strings.Repeat(" filler", []int{0, 0, 390, 1300}[p.dice.IntN(4)]))
	}
}

func (p *pair) step() {
	n := p.dice.IntN(2)
	if len(p.machines[n].sessions) == 0 {
		n = 1 - n
	}
	w, other := p.machines[n], p.machines[1-n]
	s := w.sessions[p.dice.IntN(len(w.sessions))]
	kind := p.dice.IntN(16)
	p.t.Logf("machine %d, step %d, session %s", n, kind, s.id)
	switch kind {
	case 0, 1, 2:
		p.speak(w, s)
	case 3, 4:
		// A copy is never replaced: the machine may be the only one with some of its turns.
		if !slices.ContainsFunc(other.sessions, func(own *session) bool { return own.id == s.id }) {
			other.receive(s).dir = []string{"/home/b/shop", "/src/shop"}[n]
		}
	case 5, 6:
		at := p.machines[p.dice.IntN(2)]
		p.speak(at, at.fork(s, fmt.Sprint("fz"[p.dice.IntN(2):][:1], len(p.author)), p.dice.IntN(len(s.Records))))
	case 7:
		w.importAll(s.id)
	case 8, 9:
		w.landLast(func() { other.importAll() })
	case 10:
		w.importAround(func() { other.importAll() })
	case 11:
		w.loseManifest()
	case 12:
		other.importAround(func() { w.forgetSession(s.id) })
		p.forgotten[s.id] = true
	case 13:
		w.lift(s.id)
		delete(p.forgotten, s.id)
	case 14:
		w.verifyAndFix()
	case 15:
		w.retry()
	}
}

func (p *pair) check() {
	// The first machine may need to hear from the second what else a forgotten session had said.
	for _, w := range append(p.machines[:], p.machines[0]) {
		w.importAll()
	}
	want := slices.DeleteFunc(slices.Sorted(maps.Keys(p.author)), func(mark string) bool { return p.forgotten[p.author[mark]] })
	got := slices.DeleteFunc(p.machines[0].firstWords(), func(word string) bool { return !strings.HasPrefix(word, "<m") })
	if !slices.Equal(got, want) {
		p.t.Fatalf("the server holds\n%v, want\n%v\nauthors %v", got, want, p.author)
	}
	expectAtRest(p.machines[1], p.machines[0])
}
