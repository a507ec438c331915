package plain

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func rulesIn(d *Detector, text, reply string, form Form) string {
	var rules []string
	for _, f := range d.Find(text, reply) {
		if f.Form >= form {
			rules = append(rules, f.Rule)
		}
	}
	return strings.Join(rules, " | ")
}

func TestAStatedRuleKeepsItsWholeSentence(t *testing.T) {
	for text, want := range map[string]string{
		"no, we use pnpm here, not npm. npm breaks the links": "We use pnpm here, not npm.",
		"NEVER PUSH TO MAIN":                                     "NEVER PUSH TO MAIN.",
		"ok so from now on run the linter first":                 "Run the linter first.",
		"sign your commits from now on":                          "Sign your commits from now on.",
		"always run go vet ./... before you commit":              "Always run go vet ./... before you commit.",
		"before committing always run go test ./...":             "Before committing always run go test ./...",
		"never use git add .":                                    "Never use git add .",
		"Fix the header, and btw we never use default exports":   "We never use default exports.",
		"if a test is flaky, never add a sleep":                  "If a test is flaky, never add a sleep.",
		"don't push without asking me":                           "Don't push without asking me.",
		"- Always use `a. b` as the\n  separator":                "Always use `a. b` as the separator.",
		"以后所有日志都用英文写":                                            "所有日志都用英文写。",
		"Don't:\n- Use npm\n- edit gen/. Run make instead":       "Don't use npm. | Don't edit gen/.",
		"Never do these:\n1. Force-push\n2. No emojis\n\nThanks": "Never force-push. | No emojis.",
		"Don't:\n- mock the db\n  - use a container instead":     "Don't mock the db.",
		"In Python, never do these:\n- use eval":                 "In Python, never do these: use eval.",
		"Always:\n- run the linter":                              "Always run the linter.",
		"From now on:\n- sign your commits":                      "Sign your commits.",
		"When tests fail, from now on ask me first":              "When tests fail, from now on ask me first.",
		"Never deploy on Fridays. Except for hotfixes. Thanks.":  "Never deploy on Fridays. Except for hotfixes.",
		"Never bring in a dependency":                            "Never bring in a dependency.",
		"**Always** embed the fonts":                             "Always embed the fonts.",
		"Don't touch vendor/ unless I ask.":                      "Don't touch vendor/ unless I ask.",
		"Things I do not want to see:\n- always log tokens":      "",
	} {
		if got := rulesIn(&Detector{}, text, "", Stated); got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}

func TestPassingTalkIsNoRule(t *testing.T) {
	for _, text := range []string{
		"don't use the cache for now", "should we always pin versions?", "the dialog always closes when I click the icon", "Stop.", "never mind",
		"never seen that before", "never tested that", "Never do that again!", "don't worry about the warning", "don't change anything yet", "don't remove the file", "do not implement it",
		"in the future we might add a cache", "I prefer the second option", "run the tests", "commit the changes", "Reply with OK only",
		"All tests pass and linting is clean.", "Session IDs: [", "I love how you did that",
		"Build the export page. " + strings.Repeat("It has a table. ", 70) + "Never show more than ten rows.",
	} {
		if got := rulesIn(&Detector{}, text, "", Stated); got != "" {
			t.Errorf("%q gave %q", text, got)
		}
	}
}

func TestPastedTextIsNotTheUsers(t *testing.T) {
	const rule = "Never use default exports anywhere in this repo."
	if rulesIn(&Detector{}, rule, "", Stated) != rule {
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
		"document":       "do this\n## Plan\n" + rule,
	} {
		if got := rulesIn(&Detector{}, text, "", Stated); got != "" {
			t.Errorf("%s: found %q", name, got)
		}
	}
	if got := rulesIn(&Detector{}, rule+" Why?", "The guide says: "+rule, Stated); got != "" {
		t.Errorf("the agent's own words were found: %q", got)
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
		"remember:\n- small commits\n- no emojis":         "Small commits. | No emojis.",
		"add to AGENTS.md: the demo tenant is lumen":      "The demo tenant is lumen.",
		"remember this": "The queue must be drained before every deploy.",
		"merk dir: der Demo-Mandant heißt lumen":           "Der Demo-Mandant heißt lumen.",
		"记住：演示租户是 lumen":                                   "演示租户是 lumen.",
		"Remember these rules:\n- use pnpm\n- run lint":    "Use pnpm. | Run lint.",
		"Remember, never do these:\n- push to main":        "Never push to main.",
		"Add to AGENTS.md:\nNever:\n- commit secrets":      "Never commit secrets.",
		"**Remember:** prices include VAT":                 "Prices include VAT.",
		"## Task\nFix it.\n⚠️ Remember: never log tokens":  "Never log tokens.",
		"Remember the port is 8443, ok?":                   "The port is 8443.",
		"Remember that the API is not versioned yet.":      "The API is not versioned yet.",
		"Fix the test and remember to always run gofmt":    "Always run gofmt.",
		`Add "never use sudo" to AGENTS.md`:                "Never use sudo.",
		"Remember that time we broke prod":                 "",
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
		if got := rulesIn(&Detector{}, text, reply, Requested); got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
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
		if got := rulesIn(d, text, "", Requested); got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
	for _, pattern := range []string{`(`, `x*`} {
		if _, err := New([]string{pattern}); err == nil || !strings.Contains(err.Error(), pattern) {
			t.Errorf("pattern %q: error %v", pattern, err)
		}
	}
}

func TestARuleIsGlobalOnlyIfItSaysSo(t *testing.T) {
	for text, want := range map[string]bool{"Use ruff in all my projects": true, "I prefer short answers": false, "Never add emojis": false} {
		if got := IsGlobal(text); got != want {
			t.Errorf("IsGlobal(%q) = %v", text, got)
		}
	}
}

func TestSentences(t *testing.T) {
	for text, want := range map[string][]string{
		"One thing. Another, e.g. this! A third?":   {"One thing.", "Another, e.g. this!", "A third?"},
		`Say "stop. now" and run ` + "`a. b`.":      {`Say "stop. now" and run ` + "`a. b`."},
		"\ufeff1. first\r\n  - second\r\n":          {"first", "second"},
		"第一句。第二句":                                   {"第一句。", "第二句"},
		"it fails\n    at f (a.js:1:2)\nfix it":     {"it fails", "fix it"},
		"if (a[i] == b) { c(); }\nwhat is this":     {"what is this"},
		"no `X | Y` unions":                         {"no `X | Y` unions"},
		"error: bad\nnote: see above\n\nplease fix": {"please fix"},
		"<br>\nfix it":                              {"fix it"},
		"<task>\nfix it\n</task>":                   {"fix it"},
		"note: we use tabs":                         {"note: we use tabs"},
	} {
		var got []string
		for _, s := range sentences(text, nil) {
			got = append(got, text[s.Start:s.End])
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestAnyTextGivesSoundFindings(t *testing.T) {
	pieces := rapid.SliceOfN(rapid.SampledFrom([]string{
		"remember", "that", "this", "always", "never", "use", "no", "don't:", "please", "can you", "from now on", "it", "ok", "save this:",
		"a.go", "--x", "`", "```", `"`, "“", "”", "<a>", "</a>", "- ", "1. ", "# ", ",", ".", "...", ":", "?", "!", "(", ")", "*", "_", "'", "\n", "\r\n", " ", "\t", "记住", "。", "\xff", "İ", "\ufeff",
	}), 0, 14)
	for seed := range 3000 {
		text := strings.Join(pieces.Example(seed), []string{" ", ""}[seed%2])
		for _, f := range new(Detector).Find(text, text[len(text)/2:]) {
			if f.Start >= f.End || f.End > len(text) || f.Rule == "" || strings.ContainsAny(f.Rule, "\r\n") {
				t.Fatalf("%q gave %+v", text, f)
			}
		}
	}
}
