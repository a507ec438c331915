package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"

	"hmem-import/curate/distill/distilltest"
	"hmem-import/internal/testkit"
)

// recipe runs what docs/team.md tells a team to commit.
type recipe struct {
	*sharedRepository
	// step is the workflow's last, and turnDown the maintainer's.
	step, turnDown string
	// cache is the state folder of the last run, and open what gh lists.
	cache, open string

	mu     sync.Mutex
	script distilltest.Script
	sent   string
}

// gh stands in for GitHub's program, and records the pull request.
const recordingGH = `#!/bin/sh
case "$2" in
list) printf %s "$OPEN" ;;
create) { printf '%s\n\n' "$6"; cat; } >"$HOME/created" ;;
esac
`

func newRecipe(t *testing.T) *recipe {
	page, err := os.ReadFile("../../docs/team.md")
	if err != nil {
		t.Fatal(err)
	}
	blockAfter := func(words string) string {
		match := regexp.MustCompile("(?s)" + regexp.QuoteMeta(words) + ":\n\n```\\w+\n(.*?)```").FindSubmatch(page)
		if match == nil {
			t.Fatalf("docs/team.md has no code after %q", words)
		}
		return string(match[1])
	}
	r := &recipe{turnDown: blockAfter("merge")}
	_, r.step, _ = strings.Cut(blockAfter("`.github/workflows/agent-rules.yml`"), "run: |\n")
	model := httptest.NewServer(http.HandlerFunc(r.answer))
	t.Cleanup(model.Close)
	files := map[string]string{"AGENTS.md": "# Shop\n\n- Keep prices in cents.\n"}
	for _, name := range []string{".github/hmem-import/config.json", ".github/agent-rules.sh"} {
		files[name] = regexp.MustCompile(`https://[^"]+`).ReplaceAllString(blockAfter("`"+name+"`"), model.URL+"/v1")
	}
	r.sharedRepository = newSharedRepository(t, files)
	return r
}

func (r *recipe) answer(w http.ResponseWriter, request *http.Request) {
	var body struct {
		Messages []struct {
			Content string `json:"content"`
		} `json:"messages"`
	}
	data, _ := io.ReadAll(request.Body)
	if err := json.Unmarshal(data, &body); err != nil || request.Header.Get("Authorization") != "Bearer key" {
		http.Error(w, "bad request or key", http.StatusBadRequest)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	input := body.Messages[len(body.Messages)-1].Content
	r.sent += input
	fmt.Fprintf(w, `{"choices": [{"message": {"content": %q}}]}`, r.script.Answer(input))
}

// run takes a fresh runner through the workflow. It returns the pull request that was made, and what the model was sent.
func (r *recipe) run(script distilltest.Script) (pullRequest, sent string) {
	r.t.Helper()
	r.mu.Lock()
	r.script, r.sent = script, ""
	r.mu.Unlock()
	// Like GitHub's, each runner is empty and has the same paths.
	home := filepath.Join(filepath.Dir(r.remote), "runner")
	if err := errors.Join(os.RemoveAll(home), os.Mkdir(home, 0o700)); err != nil {
		r.t.Fatal(err)
	}
	runner := r.computerAt(home, "")
	state := filepath.Join(runner.home, "hmem")
	testkit.WriteFile(r.t, filepath.Join(runner.home, "bin", "gh"), recordingGH)
	runner.env = append(runner.env, "HMEM_HOME="+state, "MODEL_KEY=key", "TEXT="+filepath.Join(runner.home, "text.md"), "OPEN="+r.open)
	runner.sh(`test ! -d "$1" || cp -R "$1" "$HMEM_HOME"; chmod +x ~/bin/gh; PATH=~/bin:$PATH`+"\n"+r.step, r.cache)
	r.cache = filepath.Join(r.t.TempDir(), "cache")
	runner.sh(`test ! -d "$HMEM_HOME" || mv "$HMEM_HOME" "$1"`, r.cache)
	created, _ := os.ReadFile(filepath.Join(runner.home, "created"))
	r.mu.Lock()
	defer r.mu.Unlock()
	return string(created), r.sent
}

func TestTheDocumentedRecipeProposesEachRuleUntilItIsDecided(t *testing.T) {
	t.Parallel()
	const pnpm, squash, tabs, staging = "Install with pnpm.", "Squash commits.", "Indent with tabs.", "Deploy through staging."
	model := distilltest.Script{Finds: map[string]string{"use pnpm": pnpm, "squash": squash, "tabs": tabs, "staging": staging}}
	for _, cached := range []bool{true, false} {
		t.Run(fmt.Sprint("cached=", cached), func(t *testing.T) {
			t.Parallel()
			r := newRecipe(t)
			week := func(script distilltest.Script) (string, string) {
				if !cached {
					r.cache = ""
				}
				return r.run(script)
			}
			r.share("Ann", "no, use pnpm in all my projects", "squash these please", "we indent with tabs")
			r.share("Ben", "use pnpm, cc @ann", "squash before you push")
			r.share("Cy", "again: use pnpm")

			first, _ := week(model)
			expectInOrder(t, first, "Add 2 rules to AGENTS.md\n\n", pnpm, "by 3 people", "teammate's", squash, "by 2 people")
			expectNone(t, first, "tabs", "@ann", "example.com")
			if again, sent := week(model); again != first || cached && sent != "" {
				t.Errorf("after the pull request was closed, the next is:\n%s\nand the model was sent:\n%s", again, sent)
			}

			mia := r.computer("Mia")
			expectInOrder(t, mia.sh(`git switch -q agent-rules; git diff --name-only main`), ".github/rule-decisions/", "AGENTS.md")
			expectNone(t, mia.sh(`cat .github/rule-decisions/*`), "tabs", "cc @ann", filepath.Dir(mia.home))
			listing, _, _ := strings.Cut(r.turnDown, "rules undo")
			id := regexp.MustCompile(`(c-\w+).*` + squash).FindStringSubmatch(mia.sh(listing))
			if id == nil {
				t.Fatalf("no id of %q in:\n%s", squash, mia.sh(listing))
			}
			mia.sh(strings.Replace(r.turnDown, "--yes ID", "--yes "+id[1], 1))

			r.open = "1\tAdd 2 rules"
			if made, _ := week(model); made != "" || mia.sh(`git fetch -q; git diff origin/agent-rules`) != "" {
				t.Errorf("a run changed the open pull request, or made:\n%s", made)
			}
			r.open = ""
			rules := mia.sh(`git switch -q main; git merge -q --squash agent-rules >&2; git commit -qm Rules; git push -q; cat AGENTS.md`)
			expectInOrder(t, rules, "cents", pnpm)
			expectNone(t, rules, squash)

			// A model words a rule anew each time, and knows it only by what it is shown.
			reworded := distilltest.Script{
				Finds:  map[string]string{"use pnpm": "Prefer pnpm.", "squash": "Push one squashed commit.", "tabs": tabs, "staging": staging},
				Groups: []distilltest.Group{{Items: []string{"pnpm"}}, {Items: []string{"quash"}}},
			}
			reworded.Finds["my cache"] = "Cache in /home/ann/cache." // promote refuses it
			r.share("Di", "do use pnpm", "squash them", "use my cache")
			r.share("Ann", "squash it", "go through staging", "it is in my cache")
			made, sent := week(reworded)
			if made != "" || mia.sh(`git fetch -q; git diff origin/agent-rules`) != "" {
				t.Errorf("with nothing new, the branch changed or this was proposed:\n%s", made)
			}
			if strings.Contains(sent, "USER: again: use pnpm") == cached {
				t.Errorf("the model was sent:\n%s", sent)
			}

			r.share("Ben", "staging comes first")
			third, _ := week(reworded)
			expectInOrder(t, third, "Add 1 rule to AGENTS.md", staging, "by 2 people")
			expectNone(t, third, "pnpm", "quash", "Cache")
		})
	}
}
