package hooks

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"hmem-import/cmd/internal/hooks/internal/system"
	"hmem-import/transcripts"
)

// Preview returns the jobs that [State.Accept] would queue, and writes nothing.
func (s State) Preview(agent transcripts.Agent, input io.Reader) ([]Job, error) {
	p, err := readPayload(input)
	if err != nil {
		return nil, err
	}
	// Copilot CLI's other events have no reason, and mean nothing.
	if p.Reason == "" && agent != transcripts.Copilot {
		return nil, errors.New(`the payload gives no "reason"`)
	}
	var jobs []Job
	var failures []error
	for _, session := range p.Sessions {
		job, err := p.job(agent, session, time.Now())
		switch reason := p.reasonFor(agent); {
		case err != nil:
			failures = append(failures, err)
		case reason == reasonOpen && p.PID > 0:
			job.Holder = p.PID
			jobs = append(jobs, job)
		case reason == reasonQuit, reason == reasonTurn && !s.isHeld(job):
			jobs = append(jobs, job)
		}
	}
	if len(failures) > 0 {
		return jobs, failures[0]
	}
	return jobs, nil
}

// Accept reads an agent's payload and puts its sessions on disk as jobs. It reports
// whether any needs a worker. An error is already in the log, if that can be written.
func (s State) Accept(agent transcripts.Agent, input io.Reader) (due bool, err error) {
	jobs, err := s.Preview(agent, input)
	for _, job := range jobs {
		err = errors.Join(err, s.enqueue(job))
		due = due || job.Holder == 0
	}
	if err != nil {
		s.record(Event{Agent: agent, Outcome: Failed, Detail: err.Error()})
	}
	return due, err
}

// StartWorker runs this program with args in a session of its own, where neither the
// agent's end nor the terminal's reaches it.
func (s State) StartWorker(args ...string) error {
	err := s.startDetached(args)
	if err != nil {
		err = fmt.Errorf("start the worker: %w", err)
		s.record(Event{Outcome: Failed, Detail: err.Error()})
	}
	return err
}

func (s State) startDetached(args []string) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	worker := exec.Command(program, args...)
	// The agent's directory may be deleted or unmounted next.
	worker.Dir = s.dir
	worker.Env = append(os.Environ(), "HMEM_HOME="+filepath.Dir(s.dir))
	system.Detach(worker)
	if err := worker.Start(); err != nil {
		return err
	}
	return worker.Process.Release()
}
