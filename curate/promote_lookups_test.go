package curate

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hmem-import/curate/agentsmd"
	"hmem-import/manifest"
	"hmem-import/transcripts/redact"
)

func TestOneMoreRuleCostsTheSameInALongFile(t *testing.T) {
	allocations := func(rules int) float64 {
		var text strings.Builder
		text.WriteString("## Rules\n\n")
		for i := range rules {
			fmt.Fprintf(&text, "- Keep module m%d small.\n", i)
		}
		path := filepath.Join(t.TempDir(), "AGENTS.md")
		if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
			t.Fatal(err)
		}
		draft, err := agentsmd.Open(path, "", agentsmd.UndoState{})
		if err != nil {
			t.Fatal(err)
		}
		r, proj := (&inboxTx{}).newPromoter(false), &projectInfo{settings: PromoteSettings{Redactor: &redact.Redactor{}}}
		return testing.AllocsPerRun(3, func() {
			rules++
			rule := fmt.Sprintf("Keep module m%d small.", rules)
			r.madeFrom(path)
			if _, err := draft.Add(rule, "Rules"); err != nil {
				t.Fatal(err)
			}
			if relation, found := r.rulesIn(draft, proj).relate(rule); relation != manifest.Duplicate || found.Line != rules+2 {
				t.Fatalf("the new rule is %s at line %d", relation, found.Line)
			}
		})
	}
	if short, long := allocations(10), allocations(1000); long > 2*short {
		t.Errorf("%v allocations among 1000 rules, and %v among 10", long, short)
	}
}
