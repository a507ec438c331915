package hooks

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"hmem-import/cmd/internal/hooks/internal/system"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
)

// Preview returns the jobs that [State.Accept] would queue, and writes nothing.
func (s State) Preview(name transcripts.Agent, input io.Reader) ([]Job, error) {
	caller, err := s.agents.Get(name)
	if err != nil {
		return nil, err
	}
	payload, err := readPayload(input)
	if err != nil {
		return nil, err
	}
	events, err := caller.ParseHook(payload)
	var jobs []Job
	for _, event := range events {
		switch job := newJob(name, payload.Cwd, event); {
		case !isPlainID(event.Session):
			err = errors.New("the payload has a session id that no agent would give")
		case event.Kind == agent.Open && payload.PID > 0:
			job.Holder = payload.PID
			jobs = append(jobs, job)
		case event.Kind == agent.Quit, event.Kind == agent.Turn && !s.isHeld(job):
			jobs = append(jobs, job)
		}
	}
	return jobs, err
}

func newJob(name transcripts.Agent, cwd string, event agent.Event) Job {
	job := Job{Agent: name, Session: event.Session, Leaf: event.Leaf, Queued: time.Now(), Ended: event.Time}
	// The worker runs elsewhere, and may have another agent's environment.
	job.Dir, _ = filepath.Abs(cmp.Or(cwd, "."))
	if filepath.IsAbs(event.Path) {
		job.Path = filepath.Clean(event.Path)
	} else if event.Path != "" {
		job.Path = filepath.Join(job.Dir, event.Path)
	}
	return job
}

// Accept reads an agent's payload and puts its sessions on disk as jobs. It reports
// whether any needs a worker. An error is already in the log, if that can be written.
func (s State) Accept(name transcripts.Agent, input io.Reader) (due bool, err error) {
	jobs, err := s.Preview(name, input)
	for _, job := range jobs {
		err = errors.Join(err, s.enqueue(job))
		due = due || job.Holder == 0
	}
	if err != nil {
		s.record(Event{Agent: name, Outcome: Failed, Detail: err.Error()})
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
