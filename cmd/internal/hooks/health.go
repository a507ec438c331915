package hooks

import (
	"cmp"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"hmem-import/cmd/internal/hooks/internal/system"
	"hmem-import/transcripts"
)

// Health is the state of the hook, for status and doctor.
type Health struct {
	// Installed are the agents that have the hook, for the user or in this repository.
	Installed []transcripts.Agent `json:"installed"`
	// Last is the latest event in the log.
	Last *Event `json:"last,omitempty"`
	// Waiting counts the sessions that a worker has yet to try, Failed those it has.
	Waiting int `json:"waiting"`
	Failed  int `json:"failed"`
	// Problems need the user, and each says what to do.
	Problems []string `json:"problems"`
	// RecentFailures are those of the past week, whether or not they have since healed.
	RecentFailures []Event `json:"recent_failures"`
	TokensToday    int     `json:"tokens_today"`
	DailyTokens    int     `json:"daily_tokens"`
	Log            string  `json:"log"`
}

const (
	stuckAfter    = 15 * time.Minute
	failuresShown = 5
	failuresSince = 7 * 24 * time.Hour
	// leastRoom is about what one distillation writes.
	leastRoom = 1 << 20
)

// Health reads the hook's state and writes nothing. repo is the top of the working tree.
func (s State) Health(repo string, dailyTokens int) Health {
	h := Health{Log: s.logFile(), DailyTokens: dailyTokens, TokensToday: s.Budget(dailyTokens).Spent()}
	s.checkInstalls(&h, repo)
	s.checkFolder(&h)
	s.checkJobs(&h)
	s.checkLog(&h)
	return h
}

func (h *Health) problemf(format string, args ...any) {
	h.Problems = append(h.Problems, fmt.Sprintf(format, args...))
}

func (s State) checkInstalls(h *Health, repo string) {
	for _, a := range s.agents {
		for _, repo := range slices.Compact([]string{"", repo}) {
			site := Site{a, repo}
			if !s.isInstalled(site) {
				continue
			}
			if obstacle := site.Obstacle(); obstacle != "" {
				h.problemf("%s has no hook: %s: %s; then run `%s`", a.Agent(), site.files()[0].Path, obstacle, site.installCommand())
				continue
			}
			h.Installed = slices.Compact(append(h.Installed, a.Agent()))
			if slices.ContainsFunc(s.PlanInstall([]Site{site}), func(c Change) bool { return c.Action == Add || c.Action == Update }) {
				h.problemf("the hook in %s is incomplete or from another version: run `%s`", site.folder(), site.installCommand())
			}
		}
	}
	if _, err := exec.LookPath("hmem-import"); err != nil && len(h.Installed) > 0 && !exists(s.programLink()) {
		h.problemf("the agents cannot find hmem-import, which has moved: put it on PATH, or run `hmem-import hook install` again")
	}
	if _, err := s.installs(); err != nil {
		h.problemf("%v", err)
	}
}

func (s Site) installCommand() string {
	command := "hmem-import hook install --agent " + string(s.Name())
	if s.Repo != "" {
		command += " --scope repo"
	}
	return command
}

// checkFolder looks for what would have kept a failure out of the log.
func (s State) checkFolder(h *Health) {
	if !exists(s.dir) {
		return
	}
	if room, err := system.Room(s.dir); err != nil {
		h.problemf("the hook cannot write to %s (%v): repair that, then run `hmem-import distill` for the sessions it missed", s.dir, err)
	} else if room < leastRoom {
		h.problemf("the disk of %s is full: make room, then run `hmem-import hook retry`", s.dir)
	}
}

func (s State) checkJobs(h *Health) {
	jobs, err := s.Jobs()
	if err != nil {
		h.problemf("the hook's jobs cannot be read: %v", err)
	}
	stuck := false
	for _, job := range jobs {
		switch {
		case job.held():
		case job.Error != "" || job.gaveUp():
			if h.Failed++; h.Failed <= failuresShown {
				h.problemf("%s session %s: %s; run `hmem-import hook retry`", job.Agent, job.Session, cmp.Or(job.Error, "its worker was ended each time"))
			}
		default:
			h.Waiting++
			stuck = stuck || time.Since(job.Queued) > stuckAfter
		}
	}
	if stuck {
		h.problemf("the worker has left sessions waiting: it resumes when an agent starts or quits, or run `hmem-import hook retry`")
	}
}

func (s State) checkLog(h *Health) {
	events := s.events()
	if len(events) == 0 {
		return
	}
	last := events[len(events)-1]
	h.Last = &last
	// A failure without a session has no job to speak for it.
	if last.Outcome == Failed && last.Session == "" && time.Since(last.Time) < failuresSince {
		h.problemf("the last call of the hook failed (%s): `hmem-import distill` catches up on what it missed", last.Detail)
	}
	failures := slices.DeleteFunc(events, func(e Event) bool { return e.Outcome != Failed || time.Since(e.Time) > failuresSince })
	h.RecentFailures = failures[max(0, len(failures)-failuresShown):]
}

// Summary is the health in one sentence or two, without the problems.
func (h Health) Summary() string {
	names := make([]string, len(h.Installed))
	for i, agent := range h.Installed {
		names[i] = string(agent)
	}
	summary := "Not installed: `hmem-import hook install` distills each session when you quit."
	if len(names) > 0 {
		summary = "Installed for " + strings.Join(names, ", ") + "."
	} else if err := Unsupported(runtime.GOOS); err != nil {
		summary = "Not installed: " + err.Error() + "."
	}
	if h.Last != nil {
		summary += fmt.Sprintf(" Last run %s: %s.", h.Last.Time.Local().Format("2006-01-02 15:04"), h.Last)
	}
	if h.Waiting+h.Failed > 0 {
		summary += fmt.Sprintf(" Sessions waiting: %d, failed: %d.", h.Waiting, h.Failed)
	}
	if h.TokensToday > 0 {
		summary += fmt.Sprintf(" Tokens today: about %d of %d.", h.TokensToday, h.DailyTokens)
	}
	return summary
}

// Quiet reports that there is nothing to tell: no session waits, and none has lately
// failed or just been passed over.
func (h Health) Quiet() bool {
	return h.Waiting+len(h.Problems)+len(h.RecentFailures) == 0 && (h.Last == nil || h.Last.Outcome == Done)
}
