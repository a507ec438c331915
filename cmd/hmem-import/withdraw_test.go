package main

import (
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	scriptCommands["holds"] = holds
	scriptCommands["entry-of"] = entryOf
	scriptCommands["pi-edit"] = editPiMessage
}

// holds DIR WORD checks that the bytes of some file below DIR have the word, in any case.
func holds(ts *testscript.TestScript, neg bool, args []string) {
	var found []string
	ts.Check(filepath.WalkDir(ts.MkAbs(args[0]), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(strings.ToLower(ts.ReadFile(path)), strings.ToLower(args[1])) {
			found = append(found, entry.Name())
		}
		return err
	}))
	if (found == nil) != neg {
		ts.Fatalf("%s is in %q", args[1], found)
	}
}

// pi-edit DAY TEXT replaces the only message of a session that pi-said stored, as a context edit does.
func editPiMessage(ts *testscript.TestScript, _ bool, args []string) {
	files, err := filepath.Glob(filepath.Join(ts.Getenv("HOME"), ".pi/agent/sessions/*/day-"+args[0]+".jsonl"))
	ts.Check(err)
	retype(ts, false, []string{files[0], "}}\n", "}}\n" +
		`{"type":"context_edit","id":"e","parentId":"00000001","timestamp":"2026-04-01T09:00:00Z","targetId":"00000001","replacement":{"content":"` + args[1] + `"}}` + "\n"})
}

// entry-of WORD NAME sets a variable to the id of the entry in $HMEM_HOME's inbox whose heading has the word.
func entryOf(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(`## .*` + args[0] + `.*\n<!-- hmem (\S+)`).FindStringSubmatch(ts.ReadFile(filepath.Join(ts.Getenv("HMEM_HOME"), "inbox.md")))
	if match == nil {
		ts.Fatalf("no heading has %s", args[0])
	}
	ts.Setenv(args[1], match[1])
}
