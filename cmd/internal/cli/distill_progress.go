package cli

import "hmem-import/curate"

// stepBar shows one bar for each step of a distilling run.
type stepBar struct {
	console *console
	step    curate.DistilStep
	bar     progress
	done    int
}

func (a *app) newStepBar() *stepBar { return &stepBar{console: &a.console} }

func (s *stepBar) show(step curate.DistilStep, done, total int) {
	if step != s.step {
		s.close()
		s.step, s.bar, s.done = step, s.console.progress(string(step), total), 0
	}
	for ; s.done < done; s.done++ {
		s.bar.step()
	}
}

func (s *stepBar) close() { s.bar.finish() }
