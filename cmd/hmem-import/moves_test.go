package main

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	scriptCommands["repo"] = makeRepository
	scriptCommands["approve"] = approveMatching
	scriptCommands["said"] = writeSaid
	scriptCommands["manifest-sql"] = runSQL
	scriptCommands["edit-last"] = editLast
	scriptCommands["intact"] = checkIntact
	scriptCommands["suggested"] = runSuggested
}

// repo DIR [REMOTE] makes a repository with an AGENTS.md, and a first commit of its own.
func makeRepository(ts *testscript.TestScript, _ bool, args []string) {
	for _, role := range []string{"AUTHOR", "COMMITTER"} {
		ts.Setenv("GIT_"+role+"_NAME", "Dev")
		ts.Setenv("GIT_"+role+"_EMAIL", "dev@example.com")
	}
	dir := ts.MkAbs(args[0])
	ts.Check(ts.Exec("git", "init", "-q", "-b", "main", dir))
	ts.Check(os.WriteFile(filepath.Join(dir, "AGENTS.md"), []byte("# Notes\n"), 0o600))
	ts.Check(ts.Exec("git", "-C", dir, "add", "."))
	ts.Check(ts.Exec("git", "-C", dir, "commit", "-q", "-m", time.Now().Format(time.RFC3339Nano)))
	if len(args) > 1 {
		ts.Check(ts.Exec("git", "-C", dir, "remote", "add", "origin", args[1]))
	}
}

// said ID DIR TEXT [REMOTE] writes a session of one message, begun now: Pi's or, with the remote that it recorded, Codex's.
func writeSaid(ts *testscript.TestScript, _ bool, args []string) {
	id, dir, text := args[0], args[1], args[2]
	if !strings.HasPrefix(dir, "/") && !strings.Contains(dir, `:\`) {
		dir = ts.MkAbs(dir)
	}
	// Files are stamped by a coarser clock, which must pass this time before the next repository is made.
	now := time.Now().Add(time.Millisecond).UTC().Format("2006-01-02T15:04:05.000Z")
	defer time.Sleep(20 * time.Millisecond)
	path := filepath.Join(".pi/agent/sessions/any", id+".jsonl")
	content := fmt.Sprintf(`{"type":"session","version":3,"id":%q,"timestamp":%q,"cwd":%q}
{"type":"message","id":"a1","parentId":null,"timestamp":%[2]q,"message":{"role":"user","content":[{"type":"text","text":%[4]q}]}}
`, id, now, dir, text)
	if len(args) > 3 {
		path = filepath.Join(".codex/sessions/2026/01/01", "rollout-2026-01-01T00-00-00-"+id+".jsonl")
		content = fmt.Sprintf(`{"timestamp":%[2]q,"type":"session_meta","payload":{"id":%[1]q,"timestamp":%[2]q,"cwd":%[3]q,"source":"cli","git":{"repository_url":%[5]q}}}
{"timestamp":%[2]q,"type":"response_item","payload":{"type":"message","role":"user","content":[{"type":"input_text","text":%[4]q}]}}
{"timestamp":%[2]q,"type":"event_msg","payload":{"type":"user_message","message":%[4]q}}
`, id, now, dir, text, args[3])
	}
	path = filepath.Join(ts.Getenv("HOME"), path)
	ts.Check(os.MkdirAll(filepath.Dir(path), 0o700))
	ts.Check(os.WriteFile(path, []byte(content), 0o600))
}

// manifest-sql STATEMENTS runs them on the manifest in $HMEM_HOME.
func runSQL(ts *testscript.TestScript, _ bool, args []string) {
	db, err := sql.Open("sqlite3", filepath.Join(ts.Getenv("HMEM_HOME"), "manifest.db"))
	ts.Check(err)
	defer db.Close()
	_, err = db.Exec(args[0])
	ts.Check(err)
}

// approve DIR WORD ticks AGENTS.md in the entry of DIR's project that has the word.
func approveMatching(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(ts.Exec("hmem-import", "-C", args[0], "inbox", "list"))
	found := regexp.MustCompile(`(c-[0-9a-f]+).*` + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if found == nil {
		ts.Fatalf("no entry has %q", args[1])
	}
	ts.Check(ts.Exec("hmem-import", "-C", args[0], "inbox", "approve", found[1], "--to", "agents-md"))
}

// intact DIR checks that the project has its two sessions and its one entry, and that nothing is new to it.
func checkIntact(ts *testscript.TestScript, _ bool, args []string) {
	for _, check := range []struct {
		command, text string
		count         int
	}{{"distill", `"candidates": []`, 1}, {"sessions", `"id": "`, 2}, {"inbox list", `"id": "c-`, 1}} {
		ts.Check(ts.Exec("hmem-import", append([]string{"-C", args[0]}, strings.Fields(check.command+" --json")...)...))
		if strings.Count(ts.ReadFile("stdout"), check.text) != check.count || strings.Contains(ts.ReadFile("stderr"), "another repository") {
			ts.Fatalf("%s must print %s %d times, and speak of no other repository", check.command, check.text, check.count)
		}
	}
}

// suggested ARGS runs hmem-import with the --assign that the last command suggested.
func runSuggested(ts *testscript.TestScript, _ bool, args []string) {
	found := regexp.MustCompile(`(?m)^ +--assign '?([^'\n]+)`).FindStringSubmatch(ts.ReadFile("stderr") + ts.ReadFile("stdout"))
	if found == nil {
		ts.Fatalf("no --assign was suggested")
	}
	ts.Check(ts.Exec("hmem-import", append(args, "--assign", found[1])...))
}

// edit-last FILE [AFTER] OLD NEW replaces the last OLD, or the first that follows the last AFTER.
func editLast(ts *testscript.TestScript, _ bool, args []string) {
	text, n := ts.ReadFile(args[0]), len(args)
	at := strings.LastIndex(text, args[1])
	if at < 0 {
		ts.Fatalf("%s lacks %q", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text[:at]+strings.Replace(text[at:], args[n-2], args[n-1], 1)), 0o600))
}
