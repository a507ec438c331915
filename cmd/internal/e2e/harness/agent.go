//go:build e2e

package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// An Agent is one release line of a real coding agent.
type Agent struct {
	Label  string // for test names
	Name   string // as in hmem-import's --agent
	Folder string // where it keeps settings and extensions, relative to the home

	install, program string
	configure        func(*Driver)
	oneShot          []string // arguments to answer the prompt on standard input
	interactive      []string
	ready            string // on screen, beside the model's name, once the interface takes input
	quit             string
	service          bool // sessions run in a server that outlives the interface
}

// The agents under test.
var (
	Pi = Agent{
		Label: "pi", Name: "pi", Folder: ".pi/agent", install: "pi", program: "pi", configure: configurePi,
		oneShot: []string{"--print"}, ready: "Pi can explain", quit: "/quit",
	}
	Copilot = Agent{
		Label: "copilot", Name: "copilot", Folder: ".copilot", install: "copilot", program: "copilot", configure: configureCopilot,
		oneShot: []string{"--silent", "--allow-all"}, interactive: []string{"--allow-all"}, ready: "? help", quit: "/exit",
	}
	OpenCode1 = Agent{
		Label: "opencode1", Name: "opencode", Folder: ".config/opencode", install: "opencode1", program: "opencode", configure: configureOpenCode,
		oneShot: []string{"run"}, ready: "Ask anything", quit: "/exit",
	}
	OpenCode2 = Agent{
		Label: "opencode2", Name: "opencode", Folder: ".config/opencode", install: "opencode2", program: "opencode", configure: configureOpenCode,
		oneShot: []string{"run"}, ready: "Ask anything", quit: "/exit", service: true,
	}
)

// All are the agents under test.
var All = []Agent{Pi, Copilot, OpenCode1, OpenCode2, Claude, Codex, Gemini}

// EachAgent is [Each] for the agents that start quickly and run a hook unasked.
func EachAgent(t *testing.T, test func(t *testing.T, box *Sandbox, agent *Driver)) {
	t.Helper()
	Each(t, []Agent{Pi, Copilot, OpenCode1, OpenCode2}, test)
}

// Each runs a parallel subtest for each agent, installed in a sandbox of its own.
func Each(t *testing.T, agents []Agent, test func(t *testing.T, box *Sandbox, agent *Driver)) {
	t.Helper()
	for _, agent := range agents {
		t.Run(agent.Label, func(t *testing.T) {
			t.Parallel()
			box := NewSandbox(t)
			test(t, box, box.Install(agent))
		})
	}
}

// A Driver uses an agent as a person would.
type Driver struct {
	Agent
	Model *ScriptedModel

	box    *Sandbox
	server *daemon
}

// Install puts the agent on the sandbox's PATH, set up to work offline with a scripted
// model of its own.
func (s *Sandbox) Install(agent Agent) *Driver {
	s.t.Helper()
	d := &Driver{Agent: agent, Model: NewScriptedModel(s.t), box: s}
	s.Env["PATH"] = strings.Join([]string{
		filepath.Dir(Binary(s.t)),
		filepath.Dir(d.Path()),
		Tool(s.t, "node", "bin"),
		Tool(s.t, "terminal", "bin"),
		s.Env["PATH"],
	}, string(os.PathListSeparator))
	agent.configure(d)
	return d
}

// Path returns the agent's executable.
func (d *Driver) Path() string {
	d.box.t.Helper()
	return Tool(d.box.t, d.install, "node_modules", ".bin", d.program)
}

// Ask runs the agent once on a prompt, in the project, and waits for it to succeed.
func (d *Driver) Ask(prompt string, args ...string) Result {
	d.box.t.Helper()
	cmd := d.Command(append(slices.Clone(d.oneShot), args...)...)
	cmd.Stdin = strings.NewReader(prompt)
	return d.box.Wait(cmd).OK()
}

// Command prepares the agent to run with any arguments.
func (d *Driver) Command(args ...string) *exec.Cmd {
	d.box.t.Helper()
	d.startService()
	return d.box.Command(d.Path(), args...)
}

// Open starts the agent's terminal interface, and waits until it takes input.
func (d *Driver) Open(args ...string) *Terminal {
	d.box.t.Helper()
	d.startService()
	terminal := d.box.Terminal(d.Path(), append(slices.Clone(d.interactive), args...)...)
	terminal.WaitFor(modelName)
	terminal.WaitFor(d.ready)
	return terminal
}

// Quit leaves the interface by the agent's own command, and waits for it to end.
func (d *Driver) Quit(terminal *Terminal) {
	d.box.t.Helper()
	terminal.Submit(d.quit)
	terminal.WaitForExit()
}
