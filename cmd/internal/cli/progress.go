package cli

import (
	"time"

	"github.com/schollz/progressbar/v3"
)

// progress is a bar on a terminal, and nothing elsewhere. Its methods ignore
// errors: a bar that cannot be drawn must not stop the work.
type progress struct{ bar *progressbar.ProgressBar }

func (c *console) progress(label string, total int) progress {
	if total == 0 || !isTerminal(c.stderr) {
		return progress{}
	}
	return progress{progressbar.NewOptions(total,
		progressbar.OptionSetWriter(c.stderr),
		progressbar.OptionSetDescription(label),
		progressbar.OptionShowCount(),
		progressbar.OptionSetWidth(30),
		progressbar.OptionSetRenderBlankState(true),
		progressbar.OptionThrottle(50*time.Millisecond),
		progressbar.OptionClearOnFinish(),
	)}
}

func (p progress) step() {
	if p.bar != nil {
		_ = p.bar.Add(1)
	}
}

func (p progress) finish() {
	if p.bar != nil {
		_ = p.bar.Finish()
	}
}

// stepBar shows one bar for each step of a use case.
type stepBar struct {
	console *console
	step    string
	bar     progress
	done    int
}

func (a *env) newStepBar() *stepBar { return &stepBar{console: &a.console} }

func (s *stepBar) show(step string, done, total int) {
	if step != s.step {
		s.close()
		s.step, s.bar, s.done = step, s.console.progress(step, total), 0
	}
	for ; s.done < done; s.done++ {
		s.bar.step()
	}
}

func (s *stepBar) close() { s.bar.finish() }
