package audit

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"hmem-import/internal/testkit"
	"hmem-import/manifest"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/copilot"
	"hmem-import/transcripts/opencode"
	"hmem-import/transcripts/pi"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

func write(t *testing.T, root, name, content string) {
	t.Helper()
	path := filepath.Join(root, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

// folder makes an empty project in a scratch home.
func folder(t *testing.T) string {
	home := testkit.Home(t)
	write(t, home, "shop/README", "")
	return filepath.Join(home, "shop")
}

// repository makes one whose second commit deletes and moves files, and removes tasks.
func repository(t *testing.T) string {
	t.Helper()
	root := folder(t)
	commit := func(files map[string]string, commands ...string) {
		for name, content := range files {
			write(t, root, name, content)
		}
		for _, command := range append(commands, "add -Af", "commit -m change") {
			git := exec.Command("git", strings.Fields("-c user.name=test -c user.email=test@example.invalid "+command)...)
			git.Dir = root
			if out, err := git.CombinedOutput(); err != nil {
				t.Fatalf("git %s: %v\n%s", command, err, out)
			}
		}
	}
	commit(map[string]string{
		".gitignore": "/local/\n.scratch/\n", ".scratch/a.md": "", "lib/app/main.ts": "", "src/util.ts": "", "src/draft.ts": "", "notes/guide.md": "",
		"old.json": "", "legacy/a.go": "", "legacy/run.sh": "", "gen/api.ts": "",
		"Makefile": "fonts:\n\ttrue\n", "justfile": "release:\n  true\n", "web/package.json": `{"scripts": {"e2e": "true"}}`,
	}, "init")
	commit(map[string]string{
		"src/app/main.ts": "", "docs/guide.md": "", "justfile": "fmt:\n  true\n", "web/package.json": `{"scripts": {"dev": "vite"}}`,
		"Makefile": "\uFEFFbuild lint: deps\r\n\ttrue\r\ntest-%:\n\ttrue\n$(BIN): x\n",
	}, "rm -r old.json legacy gen .scratch lib notes")
	if err := os.Remove(filepath.Join(root, "src/draft.ts")); err != nil {
		t.Fatal(err)
	}
	return root
}

// auditOf writes the files, in which ' stands for a backtick, and audits the checkout.
func auditOf(t *testing.T, root string, m *manifest.Manifest, files map[string]string) *Report {
	t.Helper()
	for name, content := range files {
		write(t, root, name, strings.ReplaceAll(content, "'", "`"))
	}
	auditor := Auditor{Agents: agent.List{pi.New(), copilot.New(), opencode.New()}, Project: project.NewResolver(nil).Resolve(root), Redactor: &redact.Redactor{}, Manifest: m}
	report, err := auditor.Audit(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestOnlyWhatIsCertainlyGoneIsStale(t *testing.T) {
	stale := map[string]string{ // a rule, and part of its finding
		"Settings are in 'old.json'.":              "`old.json` was deleted or moved on",
		"Put old code in 'legacy/'.":               "`legacy/` was deleted",
		"Never edit gen/api.ts by hand.":           "`gen/api.ts` was deleted",
		"Import 'gen/api.ts', not 'src/util.ts'.":  "`gen/api.ts` was deleted",
		"Read 'notes/guide.md'.":                   "there is a `docs/guide.md`",
		"All notes are in 'lib/app/'.":             "there is a `src/app/`",
		"Helpers are in 'src/draft.ts'.":           "deleted from the working tree",
		"The fonts come from 'make fonts'.":        "target that was removed",
		"Use 'cd web && CI=1 npm run e2e'.":        "`npm run e2e` names a script that was removed",
		"Browser tests: 'pnpm e2e'":                "`pnpm e2e`",
		"To ship, use 'just release'.":             "recipe that was removed",
		"See [the FAQ](docs/faq.md#top).":          "`docs/faq.md` is not in the repository",
		"Run scripts/seed.sh before the demo.":     "`scripts/seed.sh` is not in the repository",
		"Always run 'python tools/sync.py --all'.": "`tools/sync.py`",
		"Run 'make seed' first.":                   "target that no Makefile",
	}
	for _, healthy := range []string{
		"Start in 'src/app/main.ts:12', or 'app/main.ts', 'src/util' or './util.js'.",
		"Run 'make build', 'make lint', 'make test-unit', 'just fmt' and 'npm run dev'.",
		"Run 'make test-unit'.", "Run 'pnpm tsc'.", "Run 'pnpm install'.", "Run 'make -C ../other all'.",
		"Make sure that you just run it and/or read the I/O docs on React/Next.js.",
		"Run 'local/setup.sh'.", "Drafts are kept in '.scratch/'.", "Each plugin has a 'plugin.json'.",
		"Use 'net/http', 'github.com/a/b/c.go', 'application/json' and 'os.path'.",
		"The schema is 'db/schema.sql' in acme/backend.", "Run 'scripts/migrate.sh' inside the pod.", "Run 'make deploy' from the infra checkout.",
		"Exports land in the bucket as 'exports/daily/report.csv'.", "The image has 'app/config/prod.yaml'.",
		"The client is 'gen/api.ts' in the SDK repository.", "Inside the container, read 'old.json'.",
		"'gen/api.ts' was removed.", "Never recreate 'old.json'.", "Read 'old.json' if it exists.", "Name it after the module, e.g. 'gen/api.ts'.",
		"Each package has its own 'a.go'.",
	} {
		stale[healthy] = ""
	}
	root, file := repository(t), ""
	for rule := range stale {
		file += "- " + rule + "\n"
	}
	file += "\nNever:\n- Add 'old.json'.\n## On the build machine\n- Run scripts/sign.sh first.\n"
	for _, rule := range auditOf(t, root, nil, map[string]string{"AGENTS.md": file}).Rules {
		want := stale[strings.ReplaceAll(rule.Text.String(), "`", "'")]
		if got := rule.Findings; (want == "") != (len(got) == 0) || len(got) > 1 || want != "" && !strings.Contains(got[0].Detail, want) {
			t.Errorf("%s: found %+v, want %q", rule.Text, got, want)
		}
	}
}

func TestCommandsInShellBlocksGoStale(t *testing.T) {
	wantFlagged(t, auditOf(t, repository(t), nil, map[string]string{"AGENTS.md": `## Commands
'''sh
make build
make fonts  # for the shop
bash legacy/run.sh > logs/ok.txt
./server --port 80
# Wrong:
make fonts
'''
'''console
$ make build
make fonts
'''
'''bash
git clone https://example.invalid/tool && cd tool
make fonts
'''
<!-- hmem ignore -->

'''sh
make fonts
'''
`}), "AGENTS.md:4 stale", "AGENTS.md:5 stale")
}

func TestASubfoldersOwnFileGoesStaleAndMayOverride(t *testing.T) {
	root := repository(t)
	wantFlagged(t, auditOf(t, root, nil, map[string]string{
		"AGENTS.md":               "- Indent with tabs.\n",
		"web/AGENTS.md":           "- Indent with spaces.\n- Each run has an 'old.json'.\n- Read 'gen/api.ts'.\n",
		"templates/new/AGENTS.md": "- Read 'gen/api.ts'.\n",
	}), "web/AGENTS.md:3 stale")
	wantFlagged(t, auditOf(t, filepath.Join(root, "web"), nil, nil), "web/AGENTS.md:3 stale")
}
