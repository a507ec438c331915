//go:build e2e

package harness

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
)

// A Terminal is a program running in tmux, on a tmux server of its own.
type Terminal struct {
	box    *Sandbox
	socket string
	server *daemon
	// seen holds every screen that was captured.
	seen strings.Builder
}

var terminals atomic.Int64

// Terminal starts a program in the project, on a screen of 200 columns and 50 rows.
func (s *Sandbox) Terminal(program string, args ...string) *Terminal {
	s.t.Helper()
	term := &Terminal{box: s, socket: filepath.Join(run.dir, fmt.Sprintf("tmux-%d", terminals.Add(1)))}
	config := s.Write(term.socket+".conf", "set -g remain-on-exit on\nset -g extended-keys on\n")
	var err error
	term.server, err = startDaemon(s.Command(Tool(s.t, "terminal", "bin", "tmux"), "-D", "-u", "-S", term.socket, "-f", config), term.socket+".log", "TERM")
	must(s.t, err)
	s.t.Cleanup(term.Close)
	must(s.t, term.server.await(func() bool { return term.tmux("list-sessions").Code == 0 }))
	// With env in front, tmux never takes a lone argument for a shell command.
	term.tmux(append([]string{"new-session", "-d", "-x", "200", "-y", "50", "-c", s.Project, "env", program}, args...)...).OK()
	return term
}

func (term *Terminal) tmux(args ...string) Result {
	term.box.t.Helper()
	return term.box.Exec(toolPath("terminal", "bin", "tmux"), append([]string{"-N", "-u", "-S", term.socket}, args...)...)
}

// Screen returns the text on the screen.
func (term *Terminal) Screen() string {
	term.box.t.Helper()
	screen := term.tmux("capture-pane", "-p", "-J").OK().Stdout
	term.seen.WriteString(screen)
	return screen
}

// WaitForGlimpse is WaitFor for text that fades: it also counts if an earlier wait saw it.
func (term *Terminal) WaitForGlimpse(text string) {
	term.box.t.Helper()
	term.await(fmt.Sprintf("%q", text), func() bool {
		term.Screen()
		return strings.Contains(term.seen.String(), text)
	})
}

// WaitFor waits until the screen shows text.
func (term *Terminal) WaitFor(text string) {
	term.box.t.Helper()
	term.await(fmt.Sprintf("%q", text), func() bool { return strings.Contains(term.Screen(), text) })
}

// WaitForExit waits until the program has ended.
func (term *Terminal) WaitForExit() {
	term.box.t.Helper()
	term.await("the program to end", term.exited)
}

func (term *Terminal) exited() bool {
	return strings.TrimSpace(term.tmux("display-message", "-p", "#{pane_dead}").OK().Stdout) == "1"
}

func (term *Terminal) await(what string, done func() bool) {
	term.box.t.Helper()
	happened := false
	waitFor(func() bool {
		// In this order, what a program did just before its end still counts.
		exited := term.exited()
		happened = done()
		return happened || exited
	})
	if !happened {
		term.box.t.Fatalf("gave up waiting for %s; the screen shows:\n%s", what, term.Screen())
	}
}

// Press sends keys by their tmux names, such as Enter, Down or C-c.
func (term *Terminal) Press(keys ...string) {
	term.box.t.Helper()
	term.tmux(append([]string{"send-keys"}, keys...)...).OK()
}

// Type sends text as keystrokes.
func (term *Terminal) Type(text string) {
	term.box.t.Helper()
	term.tmux("send-keys", "-l", "--", text).OK()
}

// Fill replaces the text at an agent's prompt with one short line. An interface that has
// only just appeared may drop keys, so the line is typed again until it shows.
func (term *Terminal) Fill(line string) {
	term.box.t.Helper()
	const retypeAfter = 10 * time.Second
	before := strings.Count(term.Screen(), line)
	var typed time.Time
	term.await("the typed line", func() bool {
		if strings.Count(term.Screen(), line) > before {
			return true
		}
		if time.Since(typed) > retypeAfter {
			term.Press("C-u")
			term.Type(line)
			typed = time.Now()
		}
		return false
	})
}

// Submit fills an agent's prompt and enters it.
func (term *Terminal) Submit(line string) {
	term.box.t.Helper()
	term.Fill(line)
	// An Enter that comes hard on the text is taken for part of a paste.
	time.Sleep(500 * time.Millisecond)
	term.Press("Enter")
}

// Close closes the terminal under the program, as closing its window would.
func (term *Terminal) Close() { term.server.stop() }
