package cli

import "context"

type projectSessionsCmd struct{ importFlags }

func (*projectSessionsCmd) Help() string {
	return `Each message reaches the bank once, however often this runs. Ctrl-C stops cleanly, and the same command resumes.

Example:

  hmem-import project-sessions --dry-run
  hmem-import project-sessions --max-tokens 2M`
}

func (c *projectSessionsCmd) Run(ctx context.Context, a *env) error {
	h, err := a.FindHistory(ctx, c.selection(), nil)
	if err != nil {
		return err
	}
	a.ExplainEmpty(ctx, h)
	return a.importHistory(ctx, h, c.importFlags)
}
