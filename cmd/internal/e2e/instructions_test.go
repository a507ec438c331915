//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hmem-import/cmd/internal/e2e/harness"
)

// Every file that might be loaded gets a rule of its own. Those in the agent's prompt must
// be the ones that audit lists for it.
func TestAuditListsTheFilesThatEachAgentLoads(t *testing.T) {
	harness.Each(t, harness.All, func(t *testing.T, box *harness.Sandbox, agent *harness.Driver) {
		files := map[string]string{
			".github/instructions/go.instructions.md":   "---\napplyTo: \"**/*.go\"\n---\n",
			".github/instructions/bare.instructions.md": "---\napplyTo: **/*.go\n---\n",
			".github/instructions/all.instructions.md":  "---\napplyTo: \"**\"\n---\n",
			".github/instructions/all2.instructions.md": "---\napplyTo: \"**/*\"\n---\n",
			".github/instructions/all3.instructions.md": "---\napplyTo: \"*\"\n---\n",
			".claude/rules/go.md":                       "---\npaths:\n  - \"**/*.go\"\n---\n",
			".claude/rules/all.md":                      "---\npaths:\n  - \"**\"\n---\n",
			"docs/span.md":                              "", "docs/fence.md": "", "../outside.md": "",
		}
		for depth := 1; depth <= 12; depth++ {
			files[fmt.Sprintf("docs/%d.md", depth)] = fmt.Sprintf("@%d.md\n\n", depth%12+1)
		}
		for _, dir := range []string{"", "a", "a/b"} {
			for _, name := range []string{
				"AGENTS.md", "CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md",
				".github/instructions/plain.instructions.md", ".claude/rules/plain.md",
			} {
				path := filepath.Join(dir, name)
				files[path], files[path+".import.md"] = "@"+filepath.Base(name)+".import.md\n\n", ""
				if strings.Contains(name, "rules") {
					delete(files, path+".import.md")
					files[path], files[filepath.Join(dir, ".claude/imported.md")] = "@../imported.md\n\n", ""
				}
			}
		}
		delete(files, "a/b/CLAUDE.md")
		files["AGENTS.md"] += "See @docs/1.md and `@docs/span.md`.\n\n```\n@docs/fence.md\n```\n\n@../outside.md\n\n"
		for name, start := range files {
			box.Write(filepath.Join(box.Project, name), start+"- The rule of ("+name+").\n")
		}
		root := box.Project
		box.Project = filepath.Join(root, "a/b")
		compare := func() {
			agent.Ask("Say hello.")
			turns := agent.Model.Turns()
			prompt := turns[len(turns)-1].Text()
			var report struct {
				Chains []struct {
					Files []string `json:"files"`
				} `json:"chains"`
			}
			box.Run("audit", "--agent", agent.Name, "--json").OK().JSON(&report)
			for name := range files {
				listed := slices.Contains(report.Chains[0].Files, filepath.Join(root, name))
				if sent := strings.Contains(prompt, "The rule of ("+name+")"); sent != listed {
					t.Errorf("%s: in the prompt %t, listed %t", name, sent, listed)
				}
			}
		}
		compare()
		if agent.Name == "claude" {
			// It asks before it follows an import out of the working directory.
			box.Write(".claude.json", fmt.Sprintf(`{"projects": {%q: {"hasClaudeMdExternalIncludesApproved": true}}}`, root))
			compare()
		}
	})
}

func TestAGlobalRuleFollowsOpenCodesMovedSettings(t *testing.T) {
	for _, release := range []harness.Agent{harness.OpenCode1, harness.OpenCode2} {
		t.Run(release.Label, func(t *testing.T) {
			t.Parallel()
			const rule, usual = "Never commit unless I ask.", "Prices are stored in whole cents."
			box := harness.NewSandbox(t)
			agent := box.Install(release)
			box.Env["OPENCODE_CONFIG_DIR"] = filepath.Join(box.Home, "profiles/job")
			for _, name := range []string{"opencode.json", "service.json"} {
				if text := box.Read(filepath.Join(agent.Folder, name)); text != "" {
					box.Write("profiles/job/"+name, text)
				}
			}
			agent.SkipDownloads("profiles/job")
			box.Write(filepath.Join(agent.Folder, "AGENTS.md"), "- "+usual+"\n")
			agent.Ask("Say hello.")
			listed := strings.Contains(box.Run("audit", "--json").OK().Stdout, usual)
			if sent := strings.Contains(agent.Model.Turns()[0].Text(), usual); sent != listed {
				t.Errorf("the usual file: in the prompt %t, listed %t", sent, listed)
			}
			promoteApproved(box, rule, "global")
			box.Run("promote").OK()
			agent.Ask("Say hello.")
			if turns := agent.Model.Turns(); !strings.Contains(turns[len(turns)-1].Text(), rule) {
				t.Error("the rule did not reach the model")
			}
		})
	}
}
