package compare

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hmem-import/manifest"
)

var pairs = map[manifest.Relation][][2]string{
	manifest.Duplicate: {
		{"**Always** run `make lint`.", "run  make lint"},
		{"Never edit the lockfile.", "No, please don’t edit the lockfile!!"},
		{"Remember: from now on, use pnpm, not npm.", "Use pnpm not npm, please."},
		{"Always use pnpm, never npm.", "Use pnpm, not npm."},
		{"remember we use pnpm", "We use pnpm."},
		{"You must not push.", "Never ever push"},
		{"Make sure to run `go test ./...`.", "run go test ./..."},
		{"Data lives in `testdata/`.", "Data lives in testdata/."},
		{"Use snake\\_case for \\*.py files.", "Use `snake_case` for *.py files"},
		{"_Never_ touch **`*.lock`** files", "Do not touch *.lock files."},
		{"Cafe\u0301 names are “quoted”.", `café names are "quoted"`},
		{"Never run `git add .`.", "never run git add ."},
	},
	manifest.Conflict: {
		{"Always squash commits.", "Never squash commits."},
		{"Mocks are allowed in tests.", "Mocks aren't allowed in tests."},
		{"Use tabs, not spaces, in Go.", "Use spaces, not tabs, in Go."},
		{"Prefer plain SQL over an ORM.", "Prefer an ORM over plain SQL."},
		{"Use make instead of just.", "Use just instead of make."},
		{"Use pnpm, not npm.", "Use yarn, not npm."},
		{"Use pnpm, not npm.", "Always use npm."},
		{"Use Postgres instead of MySQL.", "Never use Postgres."},
		{"Wrap at 80 columns.", "Wrap at 100 columns."},
		{"Use Node 20.", "Use Node 22."},
		{"Indent with tabs.", "Indent with spaces."},
	},
	manifest.Distinct: {
		{"Never force-push to main.", "From now on, always branch off main."},
		{"Using sync crypto in main thread", "Always branch off main."},
		{"Use pnpm, not npm.", "Never run npm install."},
		{"Never edit a.go", "Never edit b.go"},
		{"Run lint", "Run tests"},
		{"Never use npm.", "Never use yarn."},
		{"Use pnpm, not npm.", "Use pnpm, not yarn."},
		{"Use pnpm, not npm.", "Never use npm."},
		{"Use pnpm, not npm.", "Use pnpm."},
		{"❌ Use npm", "❌ Use yarn"},
		{"Pick one: use npm", "Pick one: use yarn"},
		{"Retry on 429.", "Retry on 503."},
		{"Support Node 20.", "Support Node 22."},
		{"When using npm, pin versions.", "When using yarn, pin versions."},
		{"Tell me if tests are passing.", "Tell me if tests are not passing."},
		{"Indent Go with tabs.", "Indent YAML with spaces."},
		{"Rebase before pushing to main.", "Rebase before pushing."},
		{"Keep coverage > 80.", "Keep coverage >= 80."},
		{"Show prices in $.", "Show prices in €."},
		{"Run `make test`.", "Run `make test-all`."},
		{"Copy a to b.", "Copy b to a."},
		{"Use git branch -d.", "Use git branch -D."},
		{"Never run `git add .`", "Never run `git add`"},
		{"Export `__init__`.", "Export init."},
		{"Export __init__", "Export init"},
		{"Ignore *.log and tmp*", "Ignore .log and tmp"},
		{"No emojis.", "No, emojis."},
		{"Remember the last tab.", "The last tab."},
		{"Please.", "Always"},
	},
}

func TestOnlyTheWordsDecide(t *testing.T) {
	for want, list := range pairs {
		for _, pair := range list {
			for _, p := range [][2]string{pair, {pair[1], pair[0]}} {
				index, indexed := NewIndex(nil), manifest.Distinct
				index.Add(p[0])
				for _, match := range index.Related(p[1]) {
					indexed = match.Relation
				}
				if got := Words(p[0], p[1]); got != want || indexed != want {
					t.Errorf("%q and %q: %s, indexed %s, want %s (keys %q, %q)", p[0], p[1], got, indexed, want, Key(p[0]), Key(p[1]))
				}
			}
		}
	}
}

func TestVerdictsAreStoredWithoutTheirTexts(t *testing.T) {
	path := filepath.Join(t.TempDir(), "manifest.db")
	m, err := manifest.Open(t.Context(), path, manifest.ReadWrite)
	if err != nil {
		t.Fatal(err)
	}
	v := &Verdicts{}
	v.Set("Use pnpm.", "Never run npm install.", manifest.Conflict)
	v.Set("Never run npm install.", "Use pnpm.", manifest.Duplicate)
	v.Set("Use pnpm.", "Use yarn.", manifest.Distinct)
	v.Set("Use pnpm.", "use pnpm", manifest.Conflict)
	v.MarkJudged("/a", "Use pnpm.")
	if err := v.Save(t.Context(), m); err != nil {
		t.Fatal(err)
	}
	if v, err = Load(t.Context(), m); err != nil {
		t.Fatal(err)
	}
	index := NewIndex(v)
	for _, c := range []struct {
		text string
		want manifest.Relation
	}{{"don't run npm install", manifest.Duplicate}, {"Use yarn.", manifest.Distinct}, {"use pnpm", manifest.Duplicate}, {"Use bun.", manifest.Conflict}} {
		index.Add(c.text)
		if got, back := v.Relate("Use pnpm.", c.text), v.Relate(c.text, "Use pnpm."); got != c.want || back != c.want {
			t.Errorf("%q: %s and %s, want %s", c.text, got, back, c.want)
		}
	}
	if got, want := index.Related("Use pnpm."), []Match{{0, manifest.Duplicate, false}, {2, manifest.Duplicate, true}, {3, manifest.Conflict, true}}; !slices.Equal(got, want) {
		t.Errorf("related: %v, want %v", got, want)
	}
	if !v.Judged("/a", "always use pnpm") || v.Judged("/b", "Use pnpm.") || v.Judged("/a", "Use yarn.") {
		t.Error("only these words in this project were judged")
	}
	m.Close()
	if data, err := os.ReadFile(path); err != nil || strings.Contains(string(data), "pnpm") {
		t.Errorf("the manifest holds a text, or cannot be read: %v", err)
	}
}

func TestSimilarNeedsHalfTheWords(t *testing.T) {
	index := NewIndex(nil)
	index.Add("Never force-push to main.")
	index.Add("Run the linter before pushing to main.")
	if id, ok := index.Similar("Run the linter before pushing."); !ok || id != 1 {
		t.Errorf("got %d, %t, want the second", id, ok)
	}
	if id, ok := index.Similar("Always branch off main."); ok {
		t.Errorf("one shared word made %d similar", id)
	}
}

func BenchmarkRelated(b *testing.B) {
	for _, size := range []int{100, 10_000} {
		index := NewIndex(nil)
		for i := range size {
			index.Add(fmt.Sprintf("Keep module m%d under 300 lines.", i))
		}
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				index.Related("Keep module m7 under 200 lines.")
			}
		})
	}
}
