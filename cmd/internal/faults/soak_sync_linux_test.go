package faults

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"hmem-import/importer/hindsight/hindsighttest"
)

// What passes between the machines: the synced folder, the repository, and their races at the server.

func (m *machine) syncDir() string { return m.path("Sync/hmem") }

// folder maps the names in the machine's copy of the synced folder to their content.
func (m *machine) folder() map[string]string {
	files := map[string]string{}
	for path, content := range m.files(m.syncDir()) {
		files[filepath.Base(path)] = content
	}
	return files
}

type version struct{ name, content string }

// receive writes a file with the time of a clock that is up to a year off.
func (s *soak) receive(m *soakMachine, name, content string) {
	path := filepath.Join(m.syncDir(), name)
	m.write(path, content)
	m.must(os.Chtimes(path, time.Time{}, time.Now().Add(time.Duration(s.random.IntN(2*365)-365)*24*time.Hour)))
}

// syncFolder makes both copies equal, and reports whether they differed. Of a file that
// has changed on both machines, one side becomes a conflict copy.
func (s *soak) syncFolder() bool {
	ours, theirs := s.folder(), s.other.folder()
	merged := maps.Clone(theirs)
	for _, name := range slices.Sorted(maps.Keys(ours)) {
		switch content := ours[name]; {
		case theirs[name] == "" || theirs[name] == s.synced[name]:
			merged[name] = content
		case content != theirs[name] && content != s.synced[name]:
			merged[fmt.Sprintf("log.sync-conflict-%d.jsonl", s.random.Uint32())] = content
			s.tally.add("fault: sync makes a conflict copy")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(merged)) {
		for _, side := range []struct {
			*soakMachine
			files map[string]string
		}{{s.soakMachine, ours}, {s.other, theirs}} {
			if content, found := side.files[name]; !found || content != merged[name] {
				s.receive(side.soakMachine, name, merged[name])
				s.versions = append(s.versions, version{name, merged[name]})
			}
		}
	}
	s.synced = merged
	s.notef("the folder is synced")
	return !maps.Equal(ours, theirs)
}

// syncBadly spoils a file on this machine. The tool takes that for a change, and will pass it on.
func (s *soak) syncBadly() bool {
	theirs := s.other.folder()
	if len(theirs) == 0 || len(s.versions) == 0 {
		return false
	}
	name, old := pick(s, slices.Sorted(maps.Keys(theirs))), pick(s, s.versions)
	var fault string
	switch s.random.IntN(3) {
	case 0:
		fault = "copies half a file"
		s.receive(s.soakMachine, name, theirs[name][:s.random.IntN(len(theirs[name])+1)])
	case 1:
		fault = "restores an old version"
		s.receive(s.soakMachine, old.name, old.content)
	default:
		fault = "leaves an old version beside the file"
		s.receive(s.soakMachine, fmt.Sprintf("log (conflicted copy %d).jsonl", s.random.Uint32()), old.content)
	}
	s.notef("sync %s", fault)
	s.tally.add("fault: sync " + fault)
	return true
}

// catchUp brings the other machine's decisions and its AGENTS.md here.
func (s *soak) catchUp() {
	s.syncFolder()
	s.on(s.other, func() {
		s.run("inbox", "list")
		s.pullAndPush()
	})
	s.syncFolder()
	s.pullAndPush()
}

func (s *soak) pullAndPush() bool {
	ours := s.read(s.agentsMD())
	switch {
	case ours == s.pushed:
	case ours == s.pulled:
		s.write(s.agentsMD(), s.pushed)
	case s.pushed == s.pulled:
		s.pushed = ours
	default:
		s.pushed = s.merge(s.pulled, ours, s.pushed)
		s.write(s.agentsMD(), s.pushed)
		s.tally.add("merges of AGENTS.md")
	}
	changed := s.pulled != s.pushed
	if s.pulled = s.pushed; changed {
		s.notef("after git pull and push, AGENTS.md is %q", s.pushed)
	}
	return changed
}

// merge keeps each side's changes to the lines, as one does by hand after a conflict.
func (s *soak) merge(base, ours, theirs string) string {
	var own, rules []string
	for _, line := range strings.Split(ours+theirs, "\n") {
		if line == "" || line == "## Learned rules" || slices.Contains(own, line) || slices.Contains(rules, line) {
			continue
		}
		in := func(text string) int {
			return strings.Count("\n"+strings.ReplaceAll(text, "\n", "\n\n"), "\n"+line+"\n")
		}
		count := in(ours)
		if count == in(base) {
			count = in(theirs)
		}
		if copies := slices.Repeat([]string{line}, count); strings.HasPrefix(line, "- ") {
			rules = append(rules, copies...)
		} else {
			own = append(own, copies...)
		}
	}
	slices.SortStableFunc(own, func(a, b string) int { return cmp.Compare(slices.Index(s.ownLines, a), slices.Index(s.ownLines, b)) })
	if len(rules) > 0 {
		own = append(own, "## Learned rules", strings.Join(rules, "\n"))
	}
	return strings.Join(own, "\n\n") + "\n"
}

// race imports here while the other machine imports or forgets. Most often one of
// this machine's writes is held up until the other has finished.
func (s *soak) race() bool {
	c := pick(s, s.sessions)
	theirs, args := s.other.copyOf(c), daily[0]
	s.addTurn(c)
	if theirs != nil && !c.forgotten && !c.unsettled && s.oneIn(5) {
		args = []string{"forget", "--session", c.name, "--yes"}
		s.noteForgotten(c)
	} else if s.oneIn(3) {
		// Both machines then have the new turn to send, in different documents.
		s.on(s.other, func() { s.forkAt(c, len(c.Turns)) })
	} else if theirs != nil && s.oneIn(2) {
		s.on(s.other, func() { s.addTurn(theirs) })
	}
	held, release := make(chan struct{}), make(chan struct{})
	var writes atomic.Int32
	nth := s.random.Int32N(4)
	s.notef("a race, in which write %d is held up", nth)
	s.server.SetHooks(hindsighttest.Hooks{Intercept: func(w http.ResponseWriter, r hindsighttest.Request, serve func(http.ResponseWriter)) {
		if r.Method != http.MethodGet && writes.Add(1) == max(1, nth-1) && nth > 0 {
			close(held)
			<-release
		}
		serve(w)
	}})
	defer s.server.SetHooks(hindsighttest.Hooks{})
	overlaps := s.server.Stats().Overlaps
	first, second, ended := s.command(daily[0]...), s.other.command(args...), make(chan struct{})
	s.must(first.Start())
	go func() {
		_ = first.Wait() // wait reads its result
		close(ended)
	}()
	if nth > 0 {
		select {
		case <-held:
			s.tally.add("fault: a write lands after the other machine's whole run")
		case <-ended:
			s.server.SetHooks(hindsighttest.Hooks{})
		}
	}
	s.must(second.Start())
	_ = second.Wait() // likewise
	close(release)
	<-ended
	for _, p := range []*process{first, second} {
		if r := p.wait(); r.code != 0 && !strings.Contains(r.output, "another machine") {
			s.t.Fatalf("%q failed in a race:\n%s", p.args, r.output)
		}
	}
	s.racingOverlaps += s.server.Stats().Overlaps - overlaps
	if s.isDamaged(c) {
		if output := s.command("verify").run().output; !damage.MatchString(output) && !strings.Contains(output, "Not imported yet") {
			s.t.Fatalf("verify misses what the race has done to %s:\n%s", c.name, s.outline())
		}
	}
	return true
}

// isDamaged reports whether the server lacks or doubles the last prompt of a session that was just imported.
func (s *soak) isDamaged(c *session) bool {
	copies := strings.Count(s.outline(), mark.FindString(c.Turns[len(c.Turns)-1].Prompt))
	if c.forgotten || c.unsettled || copies == 1 {
		return false
	}
	s.tally.add("races that left a message lost or doubled until the rerun")
	return true
}
