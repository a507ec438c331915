package cli

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"hmem-import/cmd/internal/app"
	"hmem-import/cmd/internal/config"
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

// agentFlag narrows a command to some agents.
type agentFlag struct {
	Agents []transcripts.Agent `name:"agent" placeholder:"NAME" help:"Only these agents: ${agents}."`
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

// teamFlag asks for the transcripts that came with the repository, which are never read unasked.
type teamFlag struct {
	Team bool `help:"Also read the transcripts that this repository shares, through Entire or SpecStory."`
}

// routeFlags override where memories go.
type routeFlags struct {
	Server string            `placeholder:"URL" help:"The Hindsight server, in place of the plugin's or the configured one."`
	Bank   string            `placeholder:"ID" help:"The bank, in place of the one that the plugin reads."`
	Like   transcripts.Agent `placeholder:"AGENT" help:"Route every session as the plugin of AGENT would, so that it recalls them."`
}

func (f selectionFlags) selection() app.Selection {
	return app.Selection{
		Agents: f.Agents, AllProjects: f.AllProjects, ExactCwd: f.ExactCwd, Sessions: f.Sessions,
		Window: transcripts.Window{Since: f.Since.start, Until: f.Until.end},
	}
}

// decodeAgent accepts the registered agents.
func decodeAgent(ctx *kong.DecodeContext, target reflect.Value) error {
	var name string
	if err := ctx.Scan.PopValueInto("value", &name); err != nil {
		return err
	}
	if !slices.Contains(app.AgentNames(), name) {
		return fmt.Errorf("unknown agent %q: choose from %s", name, strings.Join(app.AgentNames(), ", "))
	}
	target.SetString(name)
	return nil
}

// waitFlag is for the commands that deliver.
type waitFlag struct {
	Wait config.Duration `aliases:"timeout" placeholder:"SPAN" help:"How long to wait for one document before leaving it pending, such as 30s or 10m."`
}

// quantity is a count that may end in k or M.
type quantity int

// UnmarshalText reads 1500, 1,500, 500k or 1.5M.
func (q *quantity) UnmarshalText(text []byte) error {
	number, unit := strings.NewReplacer(",", "", "_", "").Replace(strings.ToLower(string(text))), 1.0
	for suffix, factor := range map[string]float64{"k": 1e3, "m": 1e6} {
		if rest, ok := strings.CutSuffix(number, suffix); ok && unit == 1 {
			number, unit = rest, factor
		}
	}
	value, err := strconv.ParseFloat(number, 64)
	if value *= unit; err != nil || (value != 0 && !(value >= 1 && value < 1e15)) {
		return fmt.Errorf("%q is not a count: write a number such as 200, 500k or 5M", text)
	}
	*q = quantity(value)
	return nil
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
