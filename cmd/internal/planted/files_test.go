package planted

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// wantFlagged checks which rules have findings, each given as "place kind". In the files, ' stands for a backtick.
func wantFlagged(t *testing.T, files map[string]string, want ...string) {
	t.Helper()
	s := NewScene(t)
	for name, content := range files {
		s.Write(name, strings.ReplaceAll(content, "'", "`"))
	}
	var got []string
	for _, r := range audit(s) {
		for _, kind := range r.kinds() {
			file, _ := filepath.Rel(s.Repo, r.File)
			got = append(got, fmt.Sprintf("%s:%d %s", file, r.Line, kind))
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("flagged %q, want %q", got, want)
	}
}

func TestCommandsInShellBlocksGoStale(t *testing.T) {
	wantFlagged(t, map[string]string{"Makefile": "test:\n", "tools/ok.sh": "", "AGENTS.md": `## Commands
'''sh
make test
make seed  # fills the database
./tools/ok.sh > logs/ok.txt
bash tools/gone.sh
./server --port 80
# Wrong:
make tests
'''
- Run 'make docs' last.
'''console
$ make test
make finished
'''
'''bash
git clone https://example.invalid/tool && cd tool
make install
'''
'''
make sure of it
'''
For example:
'''sh
make widget
'''
`}, "AGENTS.md:4 stale", "AGENTS.md:6 stale", "AGENTS.md:11 stale")
}

func TestASubfoldersOwnFileGoesStaleAndMayOverride(t *testing.T) {
	wantFlagged(t, map[string]string{
		"AGENTS.md":               "- Indent with tabs.\n",
		"web/AGENTS.md":           "- Indent with spaces.\n- Start in 'app/main.ts'.\n- Read 'app/gone.ts'.\n",
		"web/app/main.ts":         "",
		"templates/new/AGENTS.md": "- Read 'app/theirs.ts'.\n",
	}, "web/AGENTS.md:3 stale")
}

func TestTheIgnoreMarkSilencesOneRule(t *testing.T) {
	wantFlagged(t, map[string]string{"AGENTS.md": `- Run 'make one'. <!-- hmem ignore -->
- Run 'make two'.
- Indent with tabs. <!--hmem: ignore, it is for Go-->
- Indent with spaces.

<!-- hmem ignore -->

'''sh
make three
'''

<!-- hmem ignore -->
See [the guide](docs/guide.md).
`}, "AGENTS.md:2 stale")
}

func TestOnlyWhatCouldBeDroppedIsADuplicate(t *testing.T) {
	wantFlagged(t, map[string]string{"AGENTS.md": `## Topics
- database backups
- Never commit secrets.
## Habits
- Database backups must remain consistent
- Do not check in credentials.
## The mailer
- **Retries**: three attempts with backoff
## The uploader
- **Retries**: three attempts with backoff
## Adding a page
1. Run the tests.
## Releasing
1. Run the tests.
`}, "AGENTS.md:3 duplicate", "AGENTS.md:6 duplicate")
}

func TestOnlyWhatSpeaksOfOneThingClashes(t *testing.T) {
	for content, want := range map[string][]string{
		"## Bundled\n- These are editor plugins.\n## Samples\n- These are not editor plugins.":                                nil,
		"- Edits load at once. No rebuild needed.\n## Releasing\n- Rebuild the image when finished":                           nil,
		"- Never pass 'strict'. Strict is the default in v4.\n- Never pass 'lazy'. Lazy is the default in v5.":                nil,
		"## Small jobs\n- Timeout: 5 minutes\n## Large jobs\n- Timeout: 30 minutes":                                           nil,
		"- 'main' responds to every ping.\n- Work on feature branches, never on 'main'.":                                      nil,
		"**Small jobs**\n- Timeout: 5 minutes\n\n**Large jobs**\n- Timeout: 30 minutes":                                       nil,
		"## Pass\n- ✅ Failed retries: 0\n## Fail\n- ❌ Failed retries: >0":                                                     nil,
		"## Why a queue\n- Prevents duplicate jobs and confusion\n## Rules\n- Do NOT duplicate jobs":                          nil,
		"- See [setup](setup.md) for full instructions.\n- See [setup](setup.md) for full development guidelines.":            nil,
		"- _Snapshot tests._ They live beside each view.\n- Never add snapshot tests.":                                        nil,
		"- **Pages** ('app/')\n- **Page templates** ('app/')":                                                                 nil,
		"- Use Jest when a package still ships CommonJS.\n- Use Vitest for browser packages.":                                 nil,
		"- Use 'task migrate' for running migrations\n- Never run migrations directly — always use the task":                  nil,
		"- **Unit**: 'task test:unit' - Runs unit tests\n- **Integration**: 'task test:integration' - Runs integration tests": nil,
		"- Use pnpm when installing dependencies.\n- Use yarn for installing dependencies.":                                   {"AGENTS.md:1 conflict", "AGENTS.md:2 conflict"},
		"- Never commit directly to main; use a branch.\n- Commit directly to main.":                                          {"AGENTS.md:1 conflict", "AGENTS.md:2 conflict"},
		"- Run the tests on MySQL: 'task test-mysql'\n- Run the tests on SQLite: 'task test-sqlite'":                          nil,
		"- Shop tools are defined in app/tools\n- Shop fixtures are defined in app/data":                                      nil,
		"- Shop fixtures are defined in app/seeds\n- Shop fixtures are defined in app/data":                                   {"AGENTS.md:1 conflict", "AGENTS.md:2 conflict"},
		"## Jobs\n- Timeout: 5 minutes\n- Timeout: 30 minutes":                                                                {"AGENTS.md:2 conflict", "AGENTS.md:3 conflict"},
		"## Setup\n- Package manager: pnpm\n## Notes\n- Package manager: yarn":                                                {"AGENTS.md:2 conflict", "AGENTS.md:4 conflict"},
		"- The dev server runs on port 3000.\n## Notes\n- The dev server runs on port 8080.":                                  {"AGENTS.md:1 conflict", "AGENTS.md:3 conflict"},
		"- History matters here. Never squash commits.\n## Merging\n- This project squashes commits when merging.":            {"AGENTS.md:1 conflict", "AGENTS.md:3 conflict"},
	} {
		t.Run(content, func(t *testing.T) {
			wantFlagged(t, map[string]string{"AGENTS.md": content, "setup.md": "", "CONTEXT.md": "An order is a paid cart."}, want...)
		})
	}
}

func TestAnotherAgentsCopyIsNoDuplicateButMayConflict(t *testing.T) {
	for _, name := range []string{"CLAUDE.md", ".github/copilot-instructions.md"} {
		wantFlagged(t, map[string]string{
			"AGENTS.md": "- Never commit secrets.\n- Indent with tabs.\n",
			name:        "- Never commit secrets.\n- Indent with spaces.\n",
		}, "AGENTS.md:2 conflict", name+":2 conflict")
	}
}
