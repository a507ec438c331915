package cli

import (
	"context"
	"fmt"
	"io"

	"hmem-import/curate/audit"
)

type describeCmd struct {
	Base string `arg:"" optional:"" default:"HEAD" help:"The branch or commit to compare with. Without it, the rules that are not yet committed."`
}

func (*describeCmd) Help() string {
	return `Prints a title, and then each rule that was promoted to this checkout's files, with how often and when you said it and one quote. Secrets that are recognised are redacted; read the quotes before you publish them. It commits nothing and pushes nothing.

Examples:

  hmem-import describe | git commit --file -
  hmem-import describe main`
}

func (c *describeCmd) Run(ctx context.Context, a *env) error {
	description, err := a.Describe(ctx, c.Base)
	return present(a, description, err, func(w io.Writer, d *audit.Description) { fmt.Fprintf(w, "%s\n\n%s", d.Title, d.Body) }, nil)
}
