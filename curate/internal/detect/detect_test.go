package detect

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func best(m Message) Sighting {
	if found := Find(m); len(found) > 0 {
		return found[0]
	}
	return Sighting{}
}

func TestWording(t *testing.T) {
	for text, want := range map[string]string{
		"no, we use pnpm, npm breaks the workspace links":           "We use pnpm, npm breaks the workspace links.",
		"no emojis in commit messages":                              "No emojis in commit messages.",
		"dude, dont use fucking inline styles!!!":                   "Don't use inline styles.",
		"NEVER PUSH TO MAIN":                                        "Never push to main.",
		"ok so from now on always run the linter first please":      "Always run the linter first.",
		"can you always add a changelog entry?":                     "Always add a changelog entry.",
		"always run go vet ./... before you commit":                 "Always run go vet ./... before you commit.",
		"before committing always run go test ./...":                "Before committing always run go test ./...",
		"never use git add .":                                       "Never use git add .",
		"Fix the header, and btw we never use default exports":      "We never use default exports.",
		"looks good, but we always use named exports in this repo":  "We always use named exports in this repo.",
		"if a test is flaky, never add a sleep":                     "If a test is flaky, never add a sleep.",
		"Never edit files in gen. They are overwritten by codegen.": "Never edit files in gen. They are overwritten by codegen.",
		"npm is banned in this repo":                                "npm is banned in this repo.",
		"- Always use `a. b` as the\n  separator":                   "Always use `a. b` as the separator.",
		"以后所有日志都用英文写":                                               "以后所有日志都用英文写。",
	} {
		if got := best(Message{Text: text}).Rule; got != want {
			t.Errorf("%q: rule %q, want %q", text, got, want)
		}
	}
}

func TestReasonBelongsToItsRule(t *testing.T) {
	const text = "we use uv here, not pip. pip ignores the lock file"
	if got := new(Detector).Instructions(Message{Text: text}); len(got) != 1 || got[0].Quote != text || got[0].Rule != "We use uv here, not pip." {
		t.Errorf("got %+v", got)
	}
	if got := Find(Message{Text: "We use uv here. Never commit the uv cache."}); len(got) != 2 {
		t.Errorf("two rules gave %+v", got)
	}
}

func TestPastedTextIsNotTheUsers(t *testing.T) {
	const rule = "Never use default exports anywhere in this repo."
	if best(Message{Text: rule}).Score < Strong {
		t.Fatal("the rule is not found even when typed")
	}
	for name, text := range map[string]string{
		"fence":          "look:\n```\n" + rule + "\n```",
		"unclosed fence": "look at this ```\n" + rule,
		"block quote":    "> " + rule + "\nis that right?",
		"quotation":      `"` + rule + `"`,
		"inline":         `translate "` + rule + `" into French`,
		"comment":        "// " + rule,
		"log":            "2025-03-01T10:00:00Z " + rule,
		"compiler":       "src/a.ts:3:1: " + rule,
		"diff":           "+ " + rule,
		"table":          "| lint | " + rule + " |",
		"tagged":         "<stdout>\n" + rule + "\n</stdout>",
		"CRLF fence":     "```\r\n" + rule + "\r\n```\r\n",
	} {
		if got := best(Message{Text: text}); got.Score > 0 {
			t.Errorf("%s: found %+v", name, got)
		}
	}
	if got := best(Message{Text: rule + " Why?", PrevAssistant: "The guide says: " + rule}); got.Score > 0 {
		t.Errorf("the agent's own words were found: %+v", got)
	}
}

func TestPassingTalkIsNotListed(t *testing.T) {
	for _, text := range []string{
		"don't use the cache for now",
		"should we always pin versions?",
		"the dialog always closes when I click the icon",
		"You are a release manager for a large team. Write the notes. Keep sentences short. Do not use jargon.",
		"Stop.",
	} {
		if got := best(Message{Text: text}); got.Score >= Strong {
			t.Errorf("%q: found %+v", text, got)
		}
	}
}

func TestRoutineOrdersStayFaint(t *testing.T) {
	// However often these are repeated, they must not add up to a candidate.
	for _, text := range []string{
		"run the tests", "commit and push", "continue", "fix the lint errors", "try again", "update the docs", "stop", "check the logs", "run the build again",
		"run tests", "please run all specs and fix failures!", "write unit tests", "commit all changes", "follow the roadmap", "run ruff and mypy",
	} {
		if got := best(Message{Text: text, AfterTool: true, Interrupted: true}); got.Score >= Strong/2.5 {
			t.Errorf("%q: found %+v", text, got)
		}
	}
}

func TestAnOrderWithAnOccasionIsNoChore(t *testing.T) {
	for _, text := range []string{"run tests before committing", "write tests first", "commit messages are lowercase", "run scripts with uv"} {
		if got := best(Message{Text: text}); got.Score < Weak {
			t.Errorf("%q: found %+v", text, got)
		}
	}
}

func TestSettingShiftsTheScore(t *testing.T) {
	const text = "no, keep helpers in one module"
	plain := best(Message{Text: text}).Score
	for name, m := range map[string]Message{
		"interrupted":  {Text: text, Interrupted: true},
		"after a tool": {Text: text, AfterTool: true},
		"rebuke":       {Text: text + ". ugh"},
	} {
		if got := best(m); got.Score <= plain || got.Kind != Correction {
			t.Errorf("%s: %+v, want a correction above %v", name, got, plain)
		}
	}
	const item = "\n- small functions\n- keep helpers in one module"
	if rules, todo := best(Message{Text: "Our conventions:" + item}), best(Message{Text: "Next:" + item}); rules.Score <= todo.Score {
		t.Errorf("a list of conventions scores %v, and a list of tasks %v", rules.Score, todo.Score)
	}
}

func TestRequests(t *testing.T) {
	const reply = "Found it. The queue must be drained before every deploy. Anything else?"
	for text, want := range map[string]string{
		"remember that the moon build takes an hour":      "The moon build takes an hour.",
		"Please remember: Dana signs off releases":        "Dana signs off releases.",
		"can you remember that we ship on Tuesdays?":      "We ship on Tuesdays.",
		"save this: the demo tenant is called lumen":      "The demo tenant is called lumen.",
		"Don't forget that the invoices were moved to S3": "The invoices were moved to S3.",
		"don’t forget to run migrations before deploying": "Run migrations before deploying.",
		"The demo tenant is lumen. Remember that.":        "The demo tenant is lumen.",
		"the demo tenant is lumen, remember this":         "The demo tenant is lumen.",
		"remember this:\nthe demo tenant is lumen":        "The demo tenant is lumen.",
		"add to memory: the demo tenant is lumen":         "The demo tenant is lumen.",
		"remember this": "The queue must be drained before every deploy.",
		"merk dir: der Demo-Mandant heißt lumen":           "Der Demo-Mandant heißt lumen.",
		"记住：演示租户是 lumen":                                   "演示租户是 lumen.",
		"remember when we broke the importer?":             "",
		"remember when we broke the importer":              "",
		"do you remember that the build was slow?":         "",
		"remember that crash we had yesterday, it is back": "",
		"I can't remember the flag":                        "",
		"save this as notes.txt":                           "",
		"don't forget to delete the line you just added":   "",
		"remember the plan.md file":                        "",
		"add a remember me box":                            "",
		"```\nremember that the cache is per process\n```": "",
	} {
		got := best(Message{Text: text, PrevAssistant: reply})
		if got.Explicit != (want != "") || got.Explicit && (got.Rule != want || got.Score != 1) {
			t.Errorf("%q: got %+v, want the request %q", text, got, want)
		}
	}
}

func TestUsersPatterns(t *testing.T) {
	d, err := New([]string{`^#mem\b`, `^(nb|psa):`, `jot down (.+)`, `for the wiki`, `(.+) #keep`})
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"fix it\n#mem the demo tenant is lumen": "The demo tenant is lumen.",
		"the tenant is lumen #keep":             "The tenant is lumen.",
		"PSA: the demo tenant is lumen":         "The demo tenant is lumen.",
		"now jot down the tenant is lumen":      "The tenant is lumen.",
		"one for the wiki, lumen is the tenant": "One for the wiki, lumen is the tenant.",
	} {
		if got := d.Find(Message{Text: text}); len(got) == 0 || !got[0].Explicit || got[0].Rule != want {
			t.Errorf("%q: got %+v, want %q", text, got, want)
		}
	}
	for _, pattern := range []string{`(`, `x*`} {
		if _, err := New([]string{pattern}); err == nil || !strings.Contains(err.Error(), pattern) {
			t.Errorf("pattern %q: error %v", pattern, err)
		}
	}
}

func TestMannerOfAnOrder(t *testing.T) {
	for text, want := range map[string]string{
		"review src/cart.py line by line and tell me what is off": "Review files line by line.",
		"ok, now tax.py. review it line by line":                  "Review files line by line.",
		"run tests/test_tax.py with --no-cov":                     "Run files with --no-cov.",
		"then run the suite in docker":                            "Run the suite in docker.",
		"don't review cart.py line by line":                       "",
		"I read cart.py completely":                               "",
	} {
		got := best(Message{Text: text})
		if isManner := got.Score == mannerScore; isManner != (want != "") || isManner && got.Rule != want {
			t.Errorf("%q: got %+v, want %q", text, got, want)
		}
	}
}

func TestScope(t *testing.T) {
	for text, want := range map[string]bool{
		"I prefer short answers":                 true,
		"Use ruff in all my projects":            true,
		"I prefer tabs in this repo":             false,
		"Never add emojis":                       false,
		"Always use tabs for indentation":        false,
		"Migrations live in db/migrate":          false,
		"We deploy from the release branch only": false,
	} {
		if got := IsGlobal(text); got != want {
			t.Errorf("IsGlobal(%q) = %v", text, got)
		}
	}
}

func TestInstructionsIncludeTheFaint(t *testing.T) {
	m := Message{Text: "run the tests. What time is it? Thanks a lot."}
	if got := new(Detector).Instructions(m); len(got) != 1 || got[0].Quote != "run the tests." || len(Find(m)) != 0 {
		t.Errorf("instructions %+v, sightings %+v", got, Find(m))
	}
}

func TestALapseIsAnInstruction(t *testing.T) {
	for text, want := range map[string]int{
		"you forgot to run make lint again": 1, "you didn't update the changelog": 1, "you haven't added a test": 1,
		"I forgot to send it": 0, "you forgot": 0,
	} {
		if got := new(Detector).Instructions(Message{Text: text}); len(got) != want {
			t.Errorf("%q gave %+v", text, got)
		}
	}
}

var fragments = []string{
	"remember", "that", "this", "always", "never", "use", "no", "dont", "please", "can you", "read", "in full", "with", "it", "ok", "fucking", "save this",
	"a.go", "--x", "`", "```", `"`, "“", "”", "<a>", "</a>", "- ", "1. ", "# ", ",", ".", "...", ":", "?", "!", "(", ")", "*", "_", "'", "\n", "\r\n", " ", "\t", "记住", "。", "\xff", "İ", "\ufeff",
}

func checkSightings(t interface{ Fatalf(string, ...any) }, text string) {
	for _, s := range new(Detector).Instructions(Message{Text: text, PrevAssistant: text[len(text)/2:]}) {
		if s.Quote == "" || !strings.Contains(text, s.Quote) || s.Rule == "" || strings.ContainsAny(s.Rule, "\r\n") || !(s.Score >= 0 && s.Score <= 1) {
			t.Fatalf("%q gave %+v", text, s)
		}
	}
}

func TestAnyTextGivesSoundSightings(t *testing.T) {
	pieces := rapid.SliceOfN(rapid.SampledFrom(fragments), 0, 14)
	for seed := range 3000 {
		checkSightings(t, strings.Join(pieces.Example(seed), []string{" ", ""}[seed%2]))
	}
}

func FuzzInstructions(f *testing.F) {
	f.Add(strings.Join(fragments, " "))
	f.Add("no, remember that we read a.go in full. Always!")
	f.Fuzz(func(t *testing.T, text string) { checkSightings(t, text) })
}
