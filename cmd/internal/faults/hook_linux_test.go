package faults

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"hmem-import/cmd/internal/app"
	"hmem-import/cmd/internal/hooks"
	"hmem-import/internal/safefile"
	"hmem-import/transcripts"
)

func quitPayload(dir, id, file string) string {
	return fmt.Sprintf(`{"reason": "quit", "cwd": %q, "sessions": [{"id": %q, "file": %q}]}`, dir, id, file)
}

// hook calls the hook as Pi does, and waits for its detached worker.
func (m *machine) hook(payload string) string {
	p := m.command("hook", "run", "--agent", "pi")
	p.Stdin = strings.NewReader(payload)
	output := p.run().output
	untried := func(job hooks.Job) bool { return job.Attempts == 0 }
	for deadline := time.Now().Add(hangsAfter); slices.ContainsFunc(m.jobs(), untried); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			m.t.Fatal("no worker took the job")
		}
	}
	for _, lock := range []string{"standby.lock", "worker.lock"} {
		unlock, err := safefile.Lock(m.t.Context(), m.state+"/hook/"+lock)
		m.must(err)
		unlock()
	}
	return output
}

func (m *machine) jobs() []hooks.Job {
	jobs, err := hooks.In(m.state, app.Agents).Jobs()
	m.must(err)
	return jobs
}

// spool queues a job and starts no worker, since a fault needs one that is our own child.
func (m *machine) spool(payload string) {
	_, err := hooks.In(m.state, app.Agents).Accept(transcripts.Pi, strings.NewReader(payload))
	m.must(err)
}
