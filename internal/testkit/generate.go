// Package testkit gives tests and benchmarks a scratch [Home], and histories to put in it.
//
// [Said] or a seeded [Generator] makes a [Session], which belongs to no agent. [WritePi],
// [WriteClaude], [WriteCodex], [WriteCopilot] and [OpenCode.Write] store it as that agent would. Writing is
// repeatable: a session cut to its first turns, or forked, stores those turns
// with the same times and text.
//
// A generator's mix follows real Pi sessions: about half the bytes are tool results, a
// fifth are tool arguments, and a twentieth is prose.
package testkit

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

// Session is one conversation.
type Session struct {
	ID, Dir string
	Started time.Time
	Turns   []Turn
	// ForkedFrom is the path of the parent's file, for an agent that records it.
	ForkedFrom string
}

// Said returns a session in which the user says some things a minute apart, and
// the agent answers each with "Done."
func Said(id, dir string, started time.Time, prompts ...string) Session {
	s := Session{ID: id, Dir: dir, Started: started}
	for i, prompt := range prompts {
		at := started.Add(time.Duration(i) * time.Minute)
		s.Turns = append(s.Turns, Turn{At: at, Prompt: prompt, Steps: []Step{{At: at.Add(time.Second), Text: "Done."}}})
	}
	return s
}

// Turn is a prompt, and the model's steps up to its answer.
type Turn struct {
	At     time.Time
	Prompt string
	Steps  []Step
}

// Step is one reply of the model. Its time is unique in the generator's output.
type Step struct {
	At             time.Time
	Thinking, Text string
	Call           *Call
}

// Call is a use of the tool "read", "bash" or "edit".
type Call struct {
	ID, Tool string
	// Target is a path or a command. Old and New are an edit's texts.
	Target, Old, New string
	Output, Diff     string
	Failed           bool
}

// Generator makes sessions that follow each other in time.
type Generator struct {
	random *rand.Rand
	now    time.Time
	code   string
}

// NewGenerator returns a generator. The same seed and calls give the same sessions.
func NewGenerator(seed uint64) *Generator {
	g := &Generator{random: rand.New(rand.NewPCG(seed, 0)), now: time.Date(2026, 1, 5, 9, 0, 0, 0, time.UTC)}
	g.code = g.sourceCode(1 << 20)
	return g
}

// Session returns a session that ran in dir, of about size bytes as Pi stores it.
func (g *Generator) Session(dir string, size int) Session {
	return g.Grow(Session{ID: g.uuid(), Dir: dir, Started: g.tick(time.Hour)}, size)
}

// Fork returns a new session that starts with a copy of the first turns of another.
func (g *Generator) Fork(s Session, turns int) Session {
	return Session{ID: g.uuid(), Dir: s.Dir, Started: g.tick(time.Minute), Turns: slices.Clone(s.Turns[:turns])}
}

// Grow returns the session with at least one more turn, and about size more bytes.
func (g *Generator) Grow(s Session, size int) Session {
	const envelopeBytes = 950 // ids, times and token counts around a step
	s.Turns = slices.Clip(s.Turns)
	for first := true; first || size > 0; first = false {
		turn := Turn{At: g.tick(2 * time.Minute), Prompt: g.prompt()}
		for calls := g.around(6, 40); calls > 0 && size > 0; calls-- {
			step := g.work()
			call := step.Call
			size -= envelopeBytes + len(step.Thinking+step.Text) + (len(call.Old)+len(call.New)+len(call.Output)+len(call.Diff))*11/10
			turn.Steps = append(turn.Steps, step)
		}
		answer := Step{At: g.tick(10 * time.Second), Text: g.answer()}
		size -= envelopeBytes + len(turn.Prompt) + len(answer.Text)
		turn.Steps = append(turn.Steps, answer)
		s.Turns = append(s.Turns, turn)
	}
	return s
}

// work is a step that calls a tool.
func (g *Generator) work() Step {
	call := &Call{ID: fmt.Sprintf("call_%024x", g.random.Uint64())}
	step := Step{At: g.tick(10 * time.Second), Call: call}
	switch kind := g.random.IntN(100); {
	case kind < 25:
		call.Tool, call.Target, call.Output = "read", g.path(), g.excerpt(g.around(4500, 50_000))
	case kind < 65:
		call.Tool, call.Target, call.Output = "bash", g.fill(pick(g, commands)), g.excerpt(g.around(900, 50_000))
	default:
		call.Tool, call.Target, call.Output = "edit", g.path(), "Successfully replaced the text."
		call.Old, call.New = g.excerpt(g.around(650, 8000)), g.excerpt(g.around(1000, 16_000))
		call.Diff = g.excerpt(len(call.Old) + len(call.New)/2)
	}
	if g.random.IntN(100) < 3 {
		call.Failed, call.Output, call.Diff = true, g.fill(pick(g, failures))+"\n"+g.excerpt(g.around(400, 8000)), ""
	}
	if g.random.IntN(100) < 45 {
		step.Text = g.fill(pick(g, remarks))
	}
	if g.random.IntN(100) < 15 {
		step.Thinking = g.answer()
	}
	return step
}

// tick moves the clock on by a second and up to limit more, so that a step's
// result fits before the next step.
func (g *Generator) tick(limit time.Duration) time.Time {
	g.now = g.now.Add(time.Second + time.Duration(g.random.Int64N(int64(limit))).Truncate(time.Millisecond))
	return g.now
}

// around draws a size with the given mean and the long tail that real ones have.
func (g *Generator) around(mean, most int) int {
	return min(1+int(float64(mean)*math.Exp(g.random.NormFloat64()-0.5)), most)
}

func (g *Generator) uuid() string { return uuidOf(g.random.Uint64()) }

func pick(g *Generator, choices []string) string { return choices[g.random.IntN(len(choices))] }

// Unanswered returns the session with the user's prompts alone.
func (s Session) Unanswered() Session {
	s.Turns = slices.Clone(s.Turns)
	for i := range s.Turns {
		s.Turns[i].Steps = nil
	}
	return s
}
