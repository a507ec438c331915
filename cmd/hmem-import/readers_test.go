package main

import (
	"path/filepath"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"hmem-import/transcripts/opencode/opencodetest"
	"hmem-import/transcripts/redact/redacttest"
)

func init() {
	scriptCommands["opencode-history"] = installOpenCodeHistory
	scriptCommands["opencode-sql"] = runOpenCodeSQL
	scriptCommands["plant-secrets"] = plantSecrets
	scriptCommands["leaks"] = leaks
}

func openCodeDataDir(ts *testscript.TestScript) string {
	return filepath.Join(ts.Getenv("HOME"), ".local/share/opencode")
}

// opencode-history FIXTURE... installs files of testdata/opencode in OpenCode's data folder.
func installOpenCodeHistory(ts *testscript.TestScript, _ bool, args []string) {
	for _, name := range args {
		ts.Check(opencodetest.Install(openCodeDataDir(ts), filepath.Join(ts.Getenv("TESTDATA"), "opencode", name)))
	}
}

// opencode-sql SQL ARG... changes OpenCode's database.
func runOpenCodeSQL(ts *testscript.TestScript, _ bool, args []string) {
	values := make([]any, len(args)-1)
	for i, arg := range args[1:] {
		values[i] = arg
	}
	ts.Check(opencodetest.Exec(filepath.Join(openCodeDataDir(ts), "opencode.db"), args[0], values...))
}

const plantedSeed = 7

// plant-secrets sets $SECRETS to one secret of every kind, as the inside of a JSON string.
func plantSecrets(ts *testscript.TestScript, _ bool, _ []string) {
	quoted := strconv.Quote(redacttest.Paragraph(redacttest.Secrets(plantedSeed)))
	ts.Setenv("SECRETS", quoted[1:len(quoted)-1])
}

// [!] leaks PATH... searches files, folders, stdout or stderr for the planted secrets.
func leaks(ts *testscript.TestScript, neg bool, args []string) {
	var text strings.Builder
	for _, name := range args {
		files, _ := filepath.Glob(filepath.Join(ts.MkAbs(name), "*.*"))
		if len(files) == 0 {
			files = []string{name}
		}
		for _, file := range files {
			text.WriteString(ts.ReadFile(file))
		}
	}
	if kinds := redacttest.Leaked(text.String(), redacttest.Secrets(plantedSeed)); (kinds == nil) != neg {
		ts.Fatalf("secrets found in %s: %q", args, kinds)
	}
}
