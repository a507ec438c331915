package main

import (
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { scriptCommands["checkpoint"] = commitCheckpoint }

// checkpoint AUTHOR NUMBER DAY moves the Pi session day-DAY into a checkpoint of the checkout
// $WORK/checkpoints, and commits it.
func commitCheckpoint(ts *testscript.TestScript, _ bool, args []string) {
	name, checkout := "day-"+args[2], filepath.Join(ts.Getenv("WORK"), "checkpoints")
	sessions, _ := filepath.Glob(filepath.Join(ts.Getenv("HOME"), ".pi/agent/sessions/*", name+".jsonl"))
	folder := filepath.Join(checkout, "aa", args[1], "0")
	ts.Check(os.MkdirAll(folder, 0o700))
	ts.Check(os.WriteFile(filepath.Join(folder, "metadata.json"), []byte(`{"agent": "Pi", "session_id": "`+name+`"}`), 0o600))
	ts.Check(os.WriteFile(filepath.Join(folder, "full.jsonl"), []byte(ts.ReadFile(sessions[0])), 0o600))
	ts.Check(os.Remove(sessions[0]))
	ts.Check(ts.Exec("git", "-C", checkout, "add", "."))
	ts.Check(ts.Exec("git", "-C", checkout, "-c", "user.name="+args[0], "-c", "user.email="+args[0]+"@example.com", "commit", "-qm", "Checkpoint"))
}
