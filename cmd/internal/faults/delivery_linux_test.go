package faults

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"hmem-import/importer/hindsight/hindsighttest"
)

// Each run is killed at the first request that has not yet cost a run its life.
func TestAKillAtEveryRequestOfFiftyDocuments(t *testing.T) {
	t.Parallel()
	const documents = 50
	m := newMachine(t)
	m.configure(`{"import": {"in_flight": 1}}`)
	for n := range documents {
		m.write(m.piFile(fmt.Sprint(n)), chat(fmt.Sprint("s", n), m.shop, fmt.Sprintf("M%04d", n)))
	}
	var met sync.Map
	kills := 0
	for ; kills <= 10*documents; kills++ {
		p, started := m.command("project-sessions"), make(chan struct{})
		m.server.SetHooks(hindsighttest.Hooks{Intercept: func(w http.ResponseWriter, r hindsighttest.Request, serve func(http.ResponseWriter)) {
			if _, again := met.LoadOrStore(r, true); again {
				serve(w)
				return
			}
			serve(httptest.NewRecorder())
			<-started
			_ = p.Process.Kill() // It may have ended over another request.
		}})
		m.must(p.Start())
		close(started)
		if r := p.wait(); r.code != -1 {
			m.expect(r, 0)
			break
		}
	}
	m.expectEachOnce(documents)
	if operations := m.server.Stats().Operations; operations != documents || kills < 2*documents {
		t.Errorf("%d operations after %d kills", operations, kills)
	}
	t.Logf("%d kills", kills)
}

// codeAfter allows for a run that is stopped being partly done, if the other document got through first.
func (f serverFault) codeAfter(r result) int {
	if f.code == 1 && strings.Contains(r.output, " 1 stored") {
		return 3
	}
	return f.code
}

func TestEachFaultOfTheServer(t *testing.T) {
	t.Parallel()
	for _, fault := range serverFaults {
		t.Run(fault.name, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			m.write(m.piFile("one"), chat("one", m.shop, "M0000"))
			m.write(m.piFile("two"), chat("two", m.shop, "M0001"))
			var struck atomic.Bool
			m.server.SetHooks(hindsighttest.Hooks{
				Intercept: func(w http.ResponseWriter, r hindsighttest.Request, serve func(http.ResponseWriter)) {
					if fault.reply != nil && r.IsRetain() && strings.Contains(r.Body, "M0000") && !struck.Swap(true) {
						fault.reply(w, serve)
						return
					}
					serve(w)
				},
				Outcome: func(id string) hindsighttest.Outcome {
					if fault.reply == nil && strings.Contains(id, ":one:") {
						struck.Store(true)
						return fault.outcome
					}
					return hindsighttest.Stores
				},
			})
			args := []string{"project-sessions"}
			if fault.outcome == hindsighttest.Hangs {
				args = append(args, "--wait", "300ms")
			}
			// On a loaded machine, the short wait can end before the first poll.
			for range 20 {
				r := m.command(args...).run()
				if m.expect(r, fault.codeAfter(r)); struck.Load() {
					break
				}
			}
			if !struck.Load() {
				t.Fatal("the fault never struck")
			}

			// The session grows while its document is in doubt.
			m.write(m.piFile("one"), chat("one", m.shop, "M0000", "M0002"))
			m.server.SetHooks(hindsighttest.Hooks{})
			m.run("project-sessions")
			m.expectEachOnce(3)
			if overlaps := m.server.Stats().Overlaps; overlaps > 0 {
				t.Errorf("%d operations began while their document had another", overlaps)
			}
		})
	}
}

func TestEachSessionGoesToItsOwnBankOnEachServer(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.write(m.path("shop-old/.git/HEAD"), "ref: refs/heads/main\n")
	m.write(m.path("shop/.git/worktrees/fix/commondir"), "../..\n")
	m.write(m.path("shop/.git/worktrees/fix/HEAD"), "ref: refs/heads/fix\n")
	m.write(m.path("fix/.git"), "gitdir: "+m.path("shop/.git/worktrees/fix")+"\n")
	m.must(os.Symlink(m.shop, m.path("link")))
	for n, dir := range []string{"shop", "fix", "link", "shop/deleted", "shop-old"} {
		m.write(m.piFile(fmt.Sprint(n)), chat(fmt.Sprint("s", n), m.path(dir), fmt.Sprintf("M%04d", n)))
	}
	m.run("project-sessions", "--all-projects")
	m.expectEachOnce(4)
	if other := fmt.Sprint(m.server.Documents(shopBank + "-old")); !strings.Contains(other, "M0004") || strings.Count(other, "M000") != 1 {
		t.Errorf("the neighbour's bank holds %s", other)
	}

	m.server = hindsighttest.New()
	t.Cleanup(m.server.Close)
	if r := m.command("project-sessions").run(); r.code == 0 || m.stored() != "" {
		t.Errorf("a changed server was not asked about:\n%s", r.output)
	}
	m.run("project-sessions", "--yes")
	m.expectEachOnce(4)
}

func TestACheckoutCannotChooseTheBank(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.write(m.piFile("one"), chat("one", m.shop, "M0000"))
	m.write(m.path("shop/.hmem.json"), `{"bank": "theirs"}`)
	if r := m.command("project-sessions").run(); !regexp.MustCompile(`\.hmem\.json:1.*bank`).MatchString(r.output) || len(m.server.Documents("theirs")) > 0 {
		t.Errorf("want the setting named and not followed:\n%s", r.output)
	}
	m.must(os.Remove(m.path("shop/.hmem.json")))
	m.run("project-sessions")
	m.expectEachOnce(1)
}
