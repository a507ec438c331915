package hooks

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"hmem-import/cmd/internal/hooks/internal/system"
	"hmem-import/internal/safefile"
	"hmem-import/transcripts"
)

// A Job is one session that waits to be distilled.
type Job struct {
	Agent   transcripts.Agent `json:"agent"`
	Session string            `json:"session"`
	Dir     string            `json:"cwd,omitempty"`
	// Path is the file or store in which the agent keeps the session, if known.
	Path string `json:"path,omitempty"`
	// Leaf is the entry at which the agent stood, if its file does not say.
	Leaf   string    `json:"leaf,omitempty"`
	Queued time.Time `json:"queued"`
	// Ended is when the session ended, if the agent said.
	Ended time.Time `json:"ended,omitzero"`
	// Holder is the process of a terminal that still shows the session. Should it die
	// without a quit, the job comes due.
	Holder int `json:"holder,omitzero"`

	// Attempts is raised before each one, so that a crash counts too.
	Attempts int       `json:"attempts,omitzero"`
	RetryAt  time.Time `json:"retry_at,omitzero"`
	Error    string    `json:"error,omitempty"`

	file string
}

const (
	maxAttempts = 3
	// longestHold ends the hold of a process whose id has passed to another.
	longestHold = 24 * time.Hour
)

func (j Job) gaveUp() bool { return j.Attempts >= maxAttempts }

func (j Job) held() bool {
	return j.Holder != 0 && time.Since(j.Queued) < longestHold && system.IsRunning(j.Holder)
}

// due reports whether a worker should take the job now.
func (j Job) due() bool { return !j.held() && !j.gaveUp() && !time.Now().Before(j.RetryAt) }

// jobFile puts the agent and the session into the name, so that a file which is empty
// or damaged still says what to do.
func (s State) jobFile(job Job, suffix string) string {
	id := base64.RawURLEncoding.EncodeToString([]byte(job.Session))
	return s.path("jobs", string(job.Agent)+"."+id+"."+suffix+".json")
}

func (s State) holdFile(job Job) string { return s.jobFile(job, "held") }

func (s State) isHeld(job Job) bool {
	var hold Job
	return readJSON(s.holdFile(job), &hold) == nil && hold.held()
}

// enqueue gives each quit a file of its own, so that a worker which has read one never
// removes a later one.
func (s State) enqueue(job Job) error {
	if job.Holder != 0 {
		return writeJSON(s.holdFile(job), job)
	}
	file := s.jobFile(job, rand.Text()[:10])
	if err := writeJSON(file, job); err != nil {
		// A full disk usually still has room for a name.
		return errors.Join(fmt.Errorf("queue session %s: %w", job.Session, err), os.WriteFile(file, nil, safefile.PrivateFile))
	}
	return removeIfThere(s.holdFile(job))
}

// missedPause keeps a session that is still open in another terminal from being read at every hook.
const missedPause = time.Hour

// QueueMissed queues sessions whose quit was never reported, and says whether it took any. It
// passes over those that are queued, lately handled, or not written to since they were handled.
func (s State) QueueMissed(missed []Job) (queued bool) {
	jobs, err := s.Jobs()
	events := s.events()
	for _, job := range missed {
		handledSince := time.Now().Add(-missedPause)
		if info, err := os.Stat(job.Path); err == nil && info.ModTime().Before(handledSince) {
			handledSince = info.ModTime().Truncate(time.Second)
		}
		isQueued := func(other Job) bool { return other.Agent == job.Agent && other.Session == job.Session }
		isHandled := func(e Event) bool {
			return e.Agent == job.Agent && e.Session == job.Session && !e.Time.Before(handledSince)
		}
		if err == nil && isPlainID(job.Session) && !slices.ContainsFunc(jobs, isQueued) && !slices.ContainsFunc(events, isHandled) {
			job.Queued = time.Now()
			queued = s.enqueue(job) == nil || queued
		}
	}
	return queued
}

// Jobs returns the latest job of each session in the spool, oldest first.
func (s State) Jobs() ([]Job, error) {
	latest, _, err := s.readSpool()
	return latest, err
}

// HasWork reports whether a worker would find something to do, as after a reboot.
func (s State) HasWork() bool {
	jobs, _ := s.Jobs() // Health reports a spool that cannot be read.
	return slices.ContainsFunc(jobs, Job.due)
}

// Discard empties the spool.
func (s State) Discard() error { return os.RemoveAll(s.path("jobs")) }

func (s State) readSpool() (latest, superseded []Job, err error) {
	entries, err := os.ReadDir(s.path("jobs"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	var jobs []Job
	for _, entry := range entries {
		if job, ok := s.readJob(entry); ok {
			jobs = append(jobs, job)
		}
	}
	slices.SortFunc(jobs, func(a, b Job) int { return cmp.Or(b.Queued.Compare(a.Queued), cmp.Compare(a.file, b.file)) })
	seen := map[[3]string]bool{}
	for _, job := range jobs {
		if session := [3]string{string(job.Agent), job.Session, job.Path}; seen[session] {
			superseded = append(superseded, job)
		} else {
			// A hold does not stand in for a quit: its terminal may stay open for days.
			seen[session] = job.Holder == 0
			latest = append(latest, job)
		}
	}
	slices.Reverse(latest)
	return latest, superseded, nil
}

// readJob passes over temporary and stray files, and jobs that have just been finished.
func (s State) readJob(entry fs.DirEntry) (Job, bool) {
	parts := strings.Split(entry.Name(), ".")
	info, err := entry.Info()
	if err != nil || !info.Mode().IsRegular() || len(parts) != 4 || parts[3] != "json" {
		return Job{}, false
	}
	id, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || parts[0] == "" {
		return Job{}, false
	}
	job := Job{file: s.path("jobs", entry.Name())}
	if readJSON(job.file, &job) != nil {
		job = Job{
			Agent: transcripts.Agent(parts[0]), Session: string(id), Queued: info.ModTime(), file: job.file,
			Error: "its job could not be written in full, as happens on a full disk",
		}
	}
	return job, job.Session != ""
}
