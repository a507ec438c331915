package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// globalFlags apply to every command.
type globalFlags struct {
	Dir    string            `short:"C" name:"directory" placeholder:"DIR" help:"Act as if started in DIR."`
	JSON   bool              `help:"Print the result as one JSON object."`
	Yes    bool              `short:"y" help:"Answer yes to every question."`
	Assign map[string]string `placeholder:"OLD=DIR" mapsep:"none" help:"Count sessions recorded under the path OLD, or the one with no directory and the id OLD, as run in DIR."`
}

// dryRunFlag is embedded by every command that changes something.
type dryRunFlag struct {
	DryRun bool `short:"n" help:"Show what would happen, and change nothing."`
}

// manifestMode lets a dry run use the real logic on a copy in memory.
func (f dryRunFlag) manifestMode() manifest.Mode {
	if f.DryRun {
		return manifest.Rehearsal
	}
	return manifest.ReadWrite
}

// agentFlag narrows a command to some agents.
type agentFlag struct {
	Agents []agentName `name:"agent" placeholder:"NAME" help:"Only these agents: pi, copilot, opencode."`
}

func (f agentFlag) admits(agent transcripts.Agent) bool {
	return len(f.Agents) == 0 || slices.Contains(f.Agents, agentName(agent))
}

type agentName transcripts.Agent

// UnmarshalText accepts the agents that have a reader.
func (n *agentName) UnmarshalText(text []byte) error {
	var known []transcripts.Agent
	for _, source := range sources() {
		known = append(known, source.Agent())
	}
	if !slices.Contains(known, transcripts.Agent(text)) {
		return fmt.Errorf("unknown agent %q: choose from %v", text, known)
	}
	*n = agentName(text)
	return nil
}

// selectionFlags choose sessions.
type selectionFlags struct {
	agentFlag
	AllProjects bool     `xor:"scope" help:"Take the sessions of every project."`
	ExactCwd    bool     `xor:"scope" help:"Take only sessions that ran in this very directory."`
	Sessions    []string `name:"session" placeholder:"ID" help:"Only these sessions: an id, or a unique part of one."`
	Since       moment   `placeholder:"WHEN" help:"Only sessions active at or after WHEN: 2026-03-01, an RFC 3339 time, or an age such as 36h, 30d or 8w."`
	Until       moment   `placeholder:"WHEN" help:"Only sessions active at or before WHEN. A date includes its whole day."`
}

func (f selectionFlags) window() (transcripts.Window, error) {
	window := transcripts.Window{Since: f.Since.start, Until: f.Until.end}
	if !window.Until.IsZero() && window.Until.Before(window.Since) {
		return window, usageErrorf("--until lies before --since, so no session can match")
	}
	return window, nil
}

// moment is an instant, or a whole day, as typed.
type moment struct{ start, end time.Time }

// UnmarshalText reads a date, a time or an age. Without a zone it is local time.
func (m *moment) UnmarshalText(text []byte) error {
	value := string(text)
	if day, err := time.ParseInLocation(time.DateOnly, value, time.Local); err == nil {
		*m = moment{start: day, end: day.AddDate(0, 0, 1).Add(-time.Nanosecond)}
		return nil
	}
	for _, layout := range []string{time.RFC3339Nano, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateTime, "2006-01-02 15:04"} {
		if at, err := time.ParseInLocation(layout, value, time.Local); err == nil {
			*m = moment{start: at, end: at}
			return nil
		}
	}
	age, err := parseAge(value)
	if err != nil {
		return fmt.Errorf("%q is not a time: write 2026-03-01, 2026-03-01T09:30:00Z, or an age such as 36h, 30d or 8w", value)
	}
	at := time.Now().Add(-age)
	*m = moment{start: at, end: at}
	return nil
}

func parseAge(value string) (time.Duration, error) {
	const day = 24 * time.Hour
	for suffix, unit := range map[string]time.Duration{"h": time.Hour, "d": day, "w": 7 * day} {
		if number, ok := strings.CutSuffix(value, suffix); ok {
			n, err := strconv.ParseUint(number, 10, 13)
			return time.Duration(n) * unit, err
		}
	}
	return 0, errors.New("no unit")
}
