package cli

import (
	"fmt"
	"strconv"
	"strings"

	"hmem-import/cmd/internal/config"
	"hmem-import/importer"
)

// importFlags are shared by project-sessions, current and file.
type importFlags struct {
	dryRunFlag
	selectionFlags
	routeFlags
	waitFlag
	AllLeaves          bool     `help:"Import abandoned branches too."`
	Subagents          bool     `help:"Import subagents' threads too, as documents of their own."`
	CheckServer        bool     `help:"Ask the server what it holds, even in a dry run."`
	ShowContent        bool     `help:"Print each document's content, exactly as it is sent."`
	MaxDocuments       quantity `aliases:"limit" placeholder:"N" help:"Send at most N documents; the next run goes on from there. 0 is no limit."`
	MaxTokens          quantity `placeholder:"N" help:"Stop before extraction would pass N input tokens, such as 500k or 5M."`
	DeferConsolidation bool     `help:"Hold the bank's consolidation back until the import ends."`
	Force              bool     `help:"Delete and import again what is already stored, at the full price."`
}

// waitFlag is for the commands that deliver.
type waitFlag struct {
	Wait config.Duration `aliases:"timeout" placeholder:"SPAN" help:"How long to wait for one document before leaving it pending, such as 30s or 10m."`
}

// contactFor says when a command may ask the server. usual is for a run that is no preview.
func contactFor(dryRun, checkServer bool, usual importer.Contact) importer.Contact {
	switch {
	case checkServer:
		return importer.Always
	case dryRun:
		return importer.Never
	}
	return usual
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
