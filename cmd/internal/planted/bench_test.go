//go:build unix

package planted

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// BenchmarkAuditWithNothingNew audits 200 rules against 1,000 recorded sessions of 20 messages.
func BenchmarkAuditWithNothingNew(b *testing.B) {
	s, random := NewScene(b), rand.New(rand.NewPCG(1, 1))
	topics := slices.Concat(s.topics("tuning"), s.topics("heldout"))
	var rules strings.Builder
	for i := range 200 {
		if i < len(topics) {
			fmt.Fprintf(&rules, "- %s\n", topics[i].rule)
		} else {
			fmt.Fprintf(&rules, "- Always %s; see `src/part%d.ts`.\n", Chore(random), i)
			s.Write(fmt.Sprintf("src/part%d.ts", i), "")
		}
	}
	s.Write("AGENTS.md", rules.String())
	s.Commit(Day(halfWay))
	for i := range 1000 {
		repeats := topics[random.IntN(len(topics))].repeats
		said := []string{repeats[random.IntN(len(repeats))]}
		for range 19 {
			said = append(said, Chore(random))
		}
		s.Say([]string{"pi", "copilot"}[i%2], Day(0).Add(time.Duration(i)*3*time.Hour), said...)
	}
	s.Run("audit")
	start := cpuTime(s)
	for b.Loop() {
		s.Run("audit")
	}
	b.ReportMetric((cpuTime(s)-start).Seconds()/float64(b.N), "cpu-s/op")
}

// cpuTime is what this process and its children, such as git, have used.
func cpuTime(s *Scene) (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		s.check(syscall.Getrusage(who, &usage))
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}
