package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"hmem-import/transcripts"
	"hmem-import/transcripts/claude"
	"hmem-import/transcripts/codex"
)

// ccusageTargets are the most CPU time that a first dry run may take, as a share of ccusage's.
var ccusageTargets = map[transcripts.Agent]float64{transcripts.Pi: 0.5, claude.Name: 0.8}

// spentTokens matches in the sessions that ccusage lists.
var spentTokens = regexp.MustCompile(`"output(_tokens)?":[1-9]`)

// againstPeers compares a first dry run with ccusage and with a scan for line breaks.
func againstPeers(agent transcripts.Agent) func(*bench) error {
	return func(b *bench) error {
		h, err := b.chosenHistory(agent, b.megabytes)
		if err != nil {
			return err
		}
		ccusage, findErr := b.findCcusage()
		self, err := os.Executable()
		if err := errors.Join(findErr, err); err != nil {
			return err
		}
		peer := job{history: h, args: []string{ccusage, string(agent), "session", "--offline", "--json"}}
		if agent == transcripts.Pi {
			peer.args = append(peer.args, "--pi-path", filepath.Join(h.store, "sessions"))
		}
		costs, err := b.compareDryRuns(b.dryRun(h), peer, job{history: h, args: []string{self, h.store}})
		if err != nil {
			return err
		}
		ours, theirs, scan := costs[0], costs[1], costs[2]
		if err := checkPeer(h, theirs.Output); err != nil {
			return err
		}
		name := map[transcripts.Agent]string{transcripts.Pi: "Pi", claude.Name: "Claude Code", codex.Name: "Codex"}[agent]
		kind, target := "real", ccusageTargets[agent]
		if b.originals[agent] == nil {
			kind = "generated"
		}
		b.note(fmt.Sprintf("First dry run, %s, %.0f MB, %d %s sessions", name, h.megabytes, h.files, kind), "%v", ours)
		b.note("  ccusage", "%v", theirs)
		b.note("  newline scan", "%v", scan)
		b.note("  CPU against the scan", "%.1f", ours.CPU/scan.CPU)
		if ratio := ours.CPU / theirs.CPU; target > 0 {
			b.row("  CPU against ccusage", fmt.Sprintf("%.2f", ratio), fmt.Sprint("at most ", target), ratio <= target)
		} else {
			b.note("  CPU against ccusage", "%.2f", ratio)
		}
		return nil
	}
}

// checkPeer refuses a run in which ccusage passed over a session, as it does a duplicate.
func checkPeer(h *history, report []byte) error {
	want := 0
	err := eachFile(h.store, func(path string, _ int64) error {
		content, err := os.ReadFile(path)
		if spentTokens.Match(content) {
			want++
		}
		return err
	})
	if found := bytes.Count(report, []byte(`"sessionId"`)); err == nil && found < want {
		return fmt.Errorf("%s: ccusage found %d of the %d sessions that spent tokens", h.home, found, want)
	}
	return err
}
