package curate

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"hmem-import/inbox"
)

// killOrder tells a child process what to run, and where to die: "job step home".
const killOrder = "HMEM_TEST_KILL"

var killJobs = map[string]func(d *fixture){
	"promote": func(d *fixture) { d.promoteTicks() },
	"undo": func(d *fixture) {
		// If the killed run had finished, there is nothing left to undo.
		if _, err := d.Undo(d.ctx, "", d.read("id")); err != nil {
			d.expectText(err.Error(), "undone already")
		}
	},
}

// killedAt runs a job in a child that sends itself SIGKILL between two writes.
// It reports false if the job has fewer steps.
func (d *fixture) killedAt(job string, step int) bool {
	child := exec.Command(os.Args[0], "-test.run=^TestPromoteAndUndoSurviveAKillAtEachStep$")
	child.Env = append(os.Environ(), fmt.Sprint(killOrder, "=", job, " ", step, " ", d.home), "GORACE=atexit_sleep_ms=0")
	output, err := child.CombinedOutput()
	if err != nil && (child.ProcessState == nil || child.ProcessState.Exited()) {
		d.Fatalf("%v: %s", err, output)
	}
	return err != nil
}

func runUntilKilled(t *testing.T, order string) {
	fields := strings.SplitN(order, " ", 3)
	d := openFixture(t, fields[2])
	left, err := strconv.Atoi(fields[1])
	d.check(err)
	d.betweenWrites = func() {
		if left--; left < 0 {
			self, err := os.FindProcess(os.Getpid())
			d.check(err)
			d.check(self.Kill())
			select {}
		}
	}
	killJobs[fields[0]](d)
}

// files returns all that the user and the server hold, leftovers included.
func (d *fixture) files() string {
	var all strings.Builder
	d.check(filepath.WalkDir(d.home, func(path string, entry fs.DirEntry, err error) error {
		if name := strings.TrimPrefix(path, d.home+"/"); err == nil && !entry.IsDir() && !strings.HasPrefix(name, "state/") {
			fmt.Fprintf(&all, "--- %s\n%s\n", name, d.read(name))
		}
		return err
	}))
	return regexp.MustCompile(`c-[0-9a-f]{6}|p-\d{4}`).ReplaceAllString(all.String(), "ID")
}

// newTickedDesk has one entry that adds to one file, removes from another, and stores a note.
func newTickedDesk(t *testing.T) *fixture {
	d := newFixture(t)
	d.write("shop/AGENTS.md", "# Shop")
	d.write("shop/CLAUDE.md", "- First.\n- Use npm.\n- Last.\n")
	id := d.hand("Use pnpm, not npm.")
	d.approve(id, inbox.AgentsMD, inbox.Hindsight, inbox.Replace)
	d.editEntry(id, "Added by hand.", "Added by hand.\n\nMy note.")
	d.write("id", id)
	return d
}

func TestPromoteAndUndoSurviveAKillAtEachStep(t *testing.T) {
	if order := os.Getenv(killOrder); order != "" {
		runUntilKilled(t, order)
		return
	}
	reword := func(d *fixture) {
		if strings.Contains(d.read("inbox.md"), "## Use pnpm") {
			d.edit("inbox.md", "## Use pnpm", "## Only use pnpm")
		}
	}
	nothing := func(*fixture) {}
	for name, test := range map[string]struct {
		job           string
		before, after func(*fixture)
	}{
		"promote":              {"promote", nothing, nothing},
		"promote, then reword": {"promote", nothing, reword},
		"undo":                 {"undo", killJobs["promote"], nothing},
	} {
		t.Run(name, func(t *testing.T) {
			calm := newTickedDesk(t)
			test.before(calm)
			test.after(calm)
			killJobs[test.job](calm)
			want := calm.files()

			step := 0
			for ; ; step++ {
				d := newTickedDesk(t)
				if test.before(d); !d.killedAt(test.job, step) {
					break
				}
				test.after(d)
				d.expectRerunGives(test.job, want, step)
			}
			if step < 12 {
				t.Fatalf("the job had only %d steps to be killed at", step)
			}
		})
	}
}

func (d *fixture) expectRerunGives(job, want string, step int) {
	for run := range 2 {
		stores := d.server.stores
		killJobs[job](d)
		if got := d.files(); got != want || (run == 1 && d.server.stores > stores) {
			d.Fatalf("killed at step %d, rerun %d left\n%s\nwant\n%s", step, run+1, got, want)
		}
	}
	// The journal must be as good as the files.
	killJobs["undo"](d)
	d.expect("shop/AGENTS.md", "# Shop")
	d.expect("shop/CLAUDE.md", "- First.\n- Use npm.\n- Last.\n")
	d.expect("server/"+d.read("id"), noFile)
}
