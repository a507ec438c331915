//go:build unix

package planted

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"
)

// BenchmarkAuditWithNothingNew audits 200 rules against 1,000 recorded sessions of 20 messages.
func BenchmarkAuditWithNothingNew(b *testing.B) {
	s, random := NewScene(b), rand.New(rand.NewPCG(1, 1))
	var rules strings.Builder
	for i := range 200 {
		fmt.Fprintf(&rules, "- Never edit `src/part%d.ts` by hand.\n", i)
		s.Write(fmt.Sprintf("src/part%d.ts", i), "")
	}
	s.Write("AGENTS.md", rules.String())
	s.Commit(Day(60))
	for i := range 1000 {
		said := []string{fmt.Sprintf("don't edit src/part%d.ts by hand", random.IntN(200))}
		for range 19 {
			said = append(said, fmt.Sprintf("fix the form on page %d and run the tests", random.IntN(10_000)))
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
