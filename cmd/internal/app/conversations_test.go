package app

import (
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"hmem-import/internal/testkit"
	"hmem-import/transcripts"
)

func TestTheConversationOfASharedQuoteIsFoundFromAnyDirectory(t *testing.T) {
	const before, rule = "fix the cart", "Always use pnpm for installs."
	home := testkit.Home(t)
	shop := filepath.Join(home, "shop")
	session := testkit.Said("s", "/elsewhere", time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC), before, rule)
	testkit.WriteFile(t, filepath.Join(shop, "aa/0123456789/0/full.jsonl"), string(testkit.PiFile(session)))
	for _, args := range [][]string{
		{"init", "-q", "-b", "entire/checkpoints/v1"},
		{"add", "."},
		{"-c", "user.name=Ann", "-c", "user.email=ann@example.com", "commit", "-qm", "Checkpoint"},
		{"switch", "-q", "--orphan", "main"},
	} {
		must(t, exec.CommandContext(t.Context(), "git", append([]string{"-C", shop}, args...)...).Run())
	}
	open := func(dir string) *App {
		a := &App{Dir: dir}
		must(t, a.Open())
		t.Cleanup(a.Close)
		return a
	}
	report, err := open(shop).Distill(t.Context(), DistillOptions{Selection: Selection{Team: true}})
	if must(t, err); len(report.Ready) != 1 {
		t.Fatalf("listed %+v", report.Ready)
	}

	entries, err := open(home).Conversations()(t.Context(), report.Ready[0].Evidence[0])
	must(t, err)
	for _, text := range []string{before, rule} {
		if !slices.ContainsFunc(entries, func(e transcripts.Entry) bool { return e.Text.String() == text }) {
			t.Errorf("%q is not in %+v", text, entries)
		}
	}
}
