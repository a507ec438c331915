package stale

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// checkout makes a repository from which old.json, legacy/ and gen/api.ts were once deleted.
func checkout(t *testing.T) string {
	t.Helper()
	root := t.TempDir()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	for name, content := range map[string]string{
		".gitignore": "/local/\n*.secret.yaml\n.scratch/\n", ".scratch/a.md": "", "src/app/main.ts": "", "src/util.ts": "", "docs/guide.md": "", "old.json": "", "legacy/a.go": "", "gen/api.ts": "",
		"Makefile":         "\uFEFFbuild lint: deps\r\n\ttrue\r\ntest-%:\n\ttrue\n$(BIN): x\nseed := no\n",
		"justfile":         "fmt:\n  true\n",
		"web/package.json": `{"scripts": {"dev": "vite"}, "devDependencies": {"eslint": "9"}}`,
	} {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, command := range []string{"init", "add -Af", "commit -m one", "rm -r old.json legacy gen .scratch", "commit -m two"} {
		git := exec.Command("git", strings.Fields("-c user.name=test -c user.email=test@example.invalid "+command)...)
		git.Dir = root
		if out, err := git.CombinedOutput(); err != nil {
			t.Fatalf("git %s: %v\n%s", command, err, out)
		}
	}
	return root
}

func TestCheck(t *testing.T) {
	cases := [][2]string{ // a rule, and what is missing
		{"Run scripts/seed.sh first.", "scripts/seed.sh"},
		{"Run `./setup.sh --fast` once.", "./setup.sh"},
		{"Run `python tools/sync.py --all`.", "tools/sync.py"},
		{"Settings are in `old.json`.", "old.json"},
		{"Put old code in `legacy/`.", "legacy/"},
		{"The old code is under `legacy/`.", "legacy/"},
		{"Never edit gen/api.ts by hand.", "gen/api.ts"},
		{"See [the FAQ](docs/faq.md#top).", "docs/faq.md"},
		{"Handlers are in `src/handlers`.", "src/handlers"},
		{"Run `make seed`.", "make seed"},
		{"First run make deploy, then wait.", "make deploy"},
		{"Use `cd web && CI=1 npm run e2e`.", "npm run e2e"},
		{"Use `pnpm typecheck`.", "pnpm typecheck"},
		{"Run `just release`.", "just release"},
		{"Import `gen/api.ts`, not `src/util.ts`.", "gen/api.ts"},

		{"Start in `src/app/main.ts:12`, or `app/main.ts`, `src/util` or `./util.js`.", ""},
		{"Run `make build`, `make lint`, `make test-unit`, `just fmt` and `npm run dev`.", ""},
		{"Run `pnpm install`, `pnpm eslint .`, `pnpm tsc` or `make -C ../other all`.", ""},
		{"Make sure that you just run it and/or read the I/O docs on React/Next.js.", ""},
		{"Keys are in `local/keys.json` and `config/prod.secret.yaml`.", ""},
		{"The bundle is `dist/index.js`.", ""},
		{"Name tests after the file, e.g. `src/cart/cart.test.ts`.", ""},
		{"Use `src/<name>/index.ts`, `src/**/*.ts` or `path/to/file.ts`.", ""},
		{"Create `docs/plan.md` for large changes.", ""},
		{"Never commit `notes/todo.md`.", ""},
		{"`gen/api.ts` was removed.", ""},
		{"Read `docs/local.md` if it exists.", ""},
		{"Use `net/http`, `github.com/a/b/c.go`, `application/json` and `os.path`.", ""},
		{"See ~/notes/a.md, /etc/app/conf.yaml, ../other/a.md and https://example.com/a/b.md.", ""},
		{"Drafts are kept in `.scratch/`.", ""},
		{"Tokens are in `appData/shop/auth.json` or `XDG_DATA_HOME/shop/auth.json`.", ""},
		{"Keep layers apart: `src/app/order.sql.ts` is wrong.", ""},
		{"A view is one file: `views/cart.ts`, not `views/cart/index.ts`.", ""},
		{"The SDK has its own style guide (`docs/style.md` in that repo).", ""},
		{"Folders are kebab-case (`src/order-list/`).", ""},
		{"Each plugin has a `plugin.json`.", ""},
	}
	rules := make([]Rule, len(cases))
	for i, c := range cases {
		rules[i] = Rule{Dir: ".", Sentences: []string{c[0]}}
	}
	for i, missing := range Check(t.Context(), checkout(t), rules) {
		var names []string
		for _, m := range missing {
			names = append(names, m.Name)
		}
		if got := strings.Join(names, ", "); got != cases[i][1] {
			t.Errorf("%s: found %+v, want %q", cases[i][0], missing, cases[i][1])
		}
	}
}

func TestWhatMovedIsFollowed(t *testing.T) {
	root := checkout(t)
	for _, c := range []struct{ dir, name, want string }{
		{".", "notes/old/guide.md", "docs/guide.md"},
		{"docs", "old/guide.md", "guide.md"},
		{".", "docs/app/", "src/app/"},
		{".", "web/main.ts", ""}, // any folder may have one
	} {
		got := Check(t.Context(), root, []Rule{{Dir: c.dir, Sentences: []string{"Read `" + c.name + "`."}}})[0]
		if len(got) != 1 || got[0].MovedTo != c.want {
			t.Errorf("%s: got %+v, want a move to %q", c.name, got, c.want)
		}
	}
}

func TestADeletionThatIsNotCommittedCounts(t *testing.T) {
	root := checkout(t)
	if err := os.Remove(filepath.Join(root, "docs/guide.md")); err != nil {
		t.Fatal(err)
	}
	if got := Check(t.Context(), root, []Rule{{Sentences: []string{"Read `guide.md`."}}})[0]; len(got) != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestASubfoldersRuleIsReadFromItsFolder(t *testing.T) {
	root := checkout(t)
	if err := os.WriteFile(filepath.Join(root, "web/.gitignore"), []byte("/reports/runs/\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, sentence := range []string{"Runs are under `reports/runs/`.", "Each run has an `old.json`."} {
		got := Check(t.Context(), root, []Rule{{Dir: "web", Sentences: []string{sentence}}, {Dir: ".", Sentences: []string{sentence}}})
		if len(got[0]) != 0 || len(got[1]) != 1 {
			t.Errorf("%s: got %+v, want it stale only from the top", sentence, got)
		}
	}
}
