package hooks

import (
	"fmt"
	"os"
	"time"

	"hmem-import/transcripts/agent"
)

// flushState leaves an unknown agent for the handler to report.
func (s State) flushState(job Job, now time.Time) agent.FlushState {
	a, _ := s.agents.Get(job.Agent)
	writer, ok := a.(agent.LateWriter)
	if !ok {
		return agent.Flushed
	}
	age := now.Sub(job.Queued).Abs() // A clock that was set back must not mean a long wait.
	return writer.FlushState(agent.Event{Kind: agent.Quit, Session: job.Session, Path: job.Path, Leaf: job.Leaf, Time: job.Ended}, age)
}

// fileVersion changes whenever a transcript is written to.
func fileVersion(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return "missing"
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}
