package cli

import (
	"time"

	"github.com/schollz/progressbar/v3"

	"hmem-import/curate"
)

// stepBar shows how far a distilling run has come, on a terminal only.
type stepBar struct {
	console *console
	step    curate.DistilStep
	bar     *progressbar.ProgressBar
}

func (a *app) newStepBar() *stepBar { return &stepBar{console: &a.console} }

func (s *stepBar) show(step curate.DistilStep, done, total int) {
	if step != s.step {
		s.close()
		s.step = step
		s.bar = progressbar.NewOptions(total,
			progressbar.OptionSetWriter(s.console.stderr),
			progressbar.OptionSetVisibility(isTerminal(s.console.stderr)),
			progressbar.OptionSetDescription(string(step)),
			progressbar.OptionSetRenderBlankState(true),
			progressbar.OptionShowCount(),
			progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionClearOnFinish(),
		)
	}
	// A bar that cannot be drawn is no reason to stop.
	_ = s.bar.Set(done)
}

func (s *stepBar) close() {
	if s.bar != nil {
		_ = s.bar.Finish()
	}
}
