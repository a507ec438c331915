package audit

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hmem-import/curate/internal/compare"
	"hmem-import/manifest"
)

// wantFlagged checks which rules have findings, each given as "place kind".
func wantFlagged(t *testing.T, report *Report, want ...string) {
	t.Helper()
	var got []string
	for _, rule := range report.Rules {
		for _, finding := range rule.Findings {
			got = append(got, fmt.Sprintf("%s %s", report.Where(rule), finding.Kind))
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("flagged %q, want %q", got, want)
	}
}

func TestHealthyFilesHaveNoFinding(t *testing.T) {
	for name, content := range map[string]string{
		"a solution and its problem": "## Solution\n- The cache is cleared.\n## Why it is broken\n- The cache is not cleared.",
		"the same under lead-ins":    "**Solution:**\n- The cache is cleared.\n\n**Why it is broken**\n- The cache is not cleared.",
		"an exception":               "- Never use mocks.\n- Exception: use mocks for payments.",
		"a nested exception":         "- Never use mocks.\n- Payments are the exception.\n  - Use mocks.",
		"an exception in a sentence": "- Never commit to main.\n- Hotfixes are different. Commit to main.",
		"languages by heading":       "# Shop\n## Go\n- Indent with tabs.\n## Python\n- Indent with spaces.",
		"languages by parent":        "## Go\n### Style\n- Use 4 spaces.\n## YAML\n### Style\n- Use 2 spaces.",
		"languages by prose":         "The server is Go.\n- Indent with tabs.\n\nThe scripts are Python.\n- Indent with spaces.",
		"languages in the rule":      "- Indent Go with tabs.\n- Indent YAML with spaces.",
		"two wordings of one ban":    "- Never commit secrets.\n- Do not check in credentials.\n- Avoid npm.\n- No npm.",
		"two bans":                   "## Anti-patterns\n- Use npm\n- Use yarn",
		"a table":                    "| Job | Limit |\n|---|---|\n| build | 5 minutes |\n| build | 9 minutes |",
		"a repeated step":            "1. Run the tests.\n2. Bump the version.\n3. Run the tests.",
		"a rule for each part":       "## Mailer\n- Retry three times.\n## Uploader\n- Retry three times.",
		"an ignored rule":            "- Indent with tabs. <!--hmem: ignore, it is for Go-->\n- Indent with spaces.",
	} {
		t.Run(name, func(t *testing.T) {
			wantFlagged(t, auditOf(t, folder(t), nil, map[string]string{"AGENTS.md": content}))
		})
	}
	wantFlagged(t, auditOf(t, folder(t), nil, map[string]string{
		".github/instructions/go.instructions.md": "- Indent with tabs.", ".github/instructions/py.instructions.md": "- Indent with spaces.",
	}))
}

func TestTheSameWordsInOneScopeConflictOrRepeat(t *testing.T) {
	for content, want := range map[string][]string{
		"- Indent with tabs.\n- Indent with spaces.":                                   {"AGENTS.md:1 conflict", "AGENTS.md:2 conflict"},
		"# Shop\n## Git\n- Never squash commits.\n## Learned rules\n- Squash commits.": {"AGENTS.md:3 conflict", "AGENTS.md:5 conflict"},
		"## Python\nUse pip.\nUse uv, not pip.":                                        {"AGENTS.md:2 conflict", "AGENTS.md:3 conflict"},
		"- Use npm.\n\nNever do these:\n- Use npm.":                                    {"AGENTS.md:1 conflict", "AGENTS.md:4 conflict"},
		"- Never use npm.\n## Don’t\n- Use npm.":                                       {"AGENTS.md:1 duplicate", "AGENTS.md:3 duplicate"},
		"- Sign every commit.\n- Be brief. Always sign every commit.":                  {"AGENTS.md:1 duplicate", "AGENTS.md:2 duplicate"},
	} {
		t.Run(content, func(t *testing.T) {
			wantFlagged(t, auditOf(t, folder(t), nil, map[string]string{"AGENTS.md": content}), want...)
		})
	}
}

func TestAnotherAgentsCopyIsNoDuplicateAndIsNeverRetired(t *testing.T) {
	for _, name := range []string{"CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md"} {
		report := auditOf(t, folder(t), nil, map[string]string{
			"AGENTS.md": "- Never commit secrets.\n- Indent with tabs.\n", name: "- Never commit secrets.\n- Indent with spaces.\n",
		})
		if wantFlagged(t, report, "AGENTS.md:2 conflict", name+":2 conflict"); len(report.Proposals()) > 0 || len(report.Failing()) != 2 {
			t.Errorf("%s: proposed %+v, and %d fail", name, report.Proposals(), len(report.Failing()))
		}
	}
}

func TestEveryCopyOfARuleIsFlaggedWithoutListingEveryPair(t *testing.T) {
	const copies = 100
	report, findings := auditOf(t, folder(t), nil, map[string]string{"AGENTS.md": strings.Repeat("- Never commit secrets.\n", copies)}), 0
	for _, rule := range report.With(Duplicate) {
		findings += len(rule.Findings)
	}
	if flagged := len(report.With(Duplicate)); flagged != copies || findings > 2*mostPairs*copies {
		t.Errorf("%d of %d copies are flagged, with %d findings", flagged, copies, findings)
	}
}

func TestOverridingAGlobalRuleDoesNotFailTheCheck(t *testing.T) {
	report := auditOf(t, folder(t), nil, map[string]string{"AGENTS.md": "- Use yarn.", "../.pi/agent/AGENTS.md": "- Use pnpm."})
	if len(report.With(Conflict)) != 2 || len(report.Failing()) > 0 {
		t.Errorf("%d in conflict and %d failing, want 2 and 0", len(report.With(Conflict)), len(report.Failing()))
	}
}

func TestRewordingsRestOnStoredVerdicts(t *testing.T) {
	root := folder(t)
	m, err := manifest.Open(t.Context(), filepath.Join(t.TempDir(), "manifest.db"), manifest.ReadWrite)
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	report := auditOf(t, root, m, map[string]string{
		"AGENTS.md": "- Use pnpm, not npm.\n- Never run npm install.\n- Tabs are best.\n## Editing\nNever:\n- Indent with tabs.\n",
	})
	if wantFlagged(t, report); report.Unjudged() != 4 {
		t.Errorf("%d rules are unjudged, want 4", report.Unjudged())
	}
	verdicts := &compare.Verdicts{}
	verdicts.Set("Use pnpm, not npm.", "Never run npm install.", manifest.Duplicate)
	verdicts.Set("Tabs are best.", "Do not indent with tabs.", manifest.Conflict)
	verdicts.MarkJudged(root, "Tabs are best.")
	if err := verdicts.Save(t.Context(), m); err != nil {
		t.Fatal(err)
	}
	report = auditOf(t, root, m, nil)
	if wantFlagged(t, report, "AGENTS.md:1 duplicate", "AGENTS.md:2 duplicate", "AGENTS.md:3 conflict", "AGENTS.md:6 conflict"); report.Unjudged() != 3 {
		t.Errorf("%d rules are unjudged, want 3", report.Unjudged())
	}
}

func TestProposalsLeaveSoundLists(t *testing.T) {
	const gone = "Read 'gen/api.ts'."
	root := repository(t)
	for content, want := range map[string]int{
		"1. " + gone + "\n2. Build.":                     0,
		"1. Build.\n2. " + gone + "\n\n3. Ship.":         0,
		"1. Never squash.\n2. Build.\n3. Always squash.": 0,
		"- " + gone + "\n  - Twice.":                     0,
		"1. Build.\n2. " + gone + "\n\nThen:\n1. Ship.":  1,
		"1. " + gone + "\n1. Build.":                     1,
		"1. Read 'notes/guide.md'.\n2. Build.":           1,
	} {
		report := auditOf(t, root, nil, map[string]string{"AGENTS.md": content})
		if len(report.Failing()) == 0 || len(report.Proposals()) != want {
			t.Errorf("%q: %d rules fail, with the proposals %+v, want %d", content, len(report.Failing()), report.Proposals(), want)
		}
	}
}

func TestRulesForDifferentPathsDoNotConflict(t *testing.T) {
	const tabs, spaces = "Indent with tabs.", "Indent with four spaces."
	m, err := manifest.Open(t.Context(), filepath.Join(t.TempDir(), "manifest.db"), manifest.ReadWrite)
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	verdicts := &compare.Verdicts{}
	verdicts.Set(tabs, spaces, manifest.Conflict)
	if err := verdicts.Save(t.Context(), m); err != nil {
		t.Fatal(err)
	}
	for pattern, want := range map[string][]string{
		"**/*.py": nil,
		"**/*.go": {".github/instructions/go.instructions.md:4 conflict", ".claude/rules/other.md:4 conflict"},
	} {
		wantFlagged(t, auditOf(t, folder(t), m, map[string]string{
			".github/instructions/go.instructions.md": "---\napplyTo: \"**/*.go\"\n---\n- " + tabs,
			".claude/rules/other.md":                  "---\npaths: [\"" + pattern + "\"]\n---\n- " + spaces,
		}), want...)
	}
}

func TestAnImportedRuleIsAudited(t *testing.T) {
	wantFlagged(t, auditOf(t, folder(t), nil, map[string]string{"AGENTS.md": "# shop\n@docs/rules.md\n\n- Use npm.", "docs/rules.md": "- Never use npm."}),
		"AGENTS.md:4 conflict", "docs/rules.md:1 conflict")
}
