package cli

import (
	"context"
	"fmt"
	"io"

	"hmem-import/cmd/internal/app"
)

type distillCmd struct {
	Paths []string `arg:"" optional:"" name:"path" help:"Transcripts, exports, databases or folders, in place of this project's sessions."`
	selectionFlags
	dryRunFlag
	Limit    *uint `placeholder:"N" help:"Add at most N candidates (default 10); 0 is no limit. The rest wait for a later run."`
	ShowHeld bool  `help:"Also print the best of what was held back; inbox approve takes their ids too."`
	extractorFlags
	ChooseModel bool `help:"Ask again whether one of your agents may read your history, and keep the answer."`
}

func (*distillCmd) Help() string {
	return `Finds the preferences, conventions, corrections and decisions in what you have typed to your agents, and adds the most repeated to the inbox, each with your own words as evidence. The first run on a terminal asks whether your own agent may be the model; none is used unless you choose one. Sessions that have not changed are not read again.

Examples:

  hmem-import distill
  hmem-import distill --all-projects --limit 25
  hmem-import distill --choose-model
  hmem-import distill --extractor ` + exampleAgent + ` --dry-run
  hmem-import distill --extractor openai --base-url http://localhost:11434/v1 --model qwen3:8b`
}

// extractorFlags choose a model. What they leave out comes from the settings.
type extractorFlags struct {
	Extractor string `placeholder:"NAME" help:"Find candidates with a model: ${agents} or openai; none for no model. The default is distill.extractor, or else your kept answer."`
	Model     string `placeholder:"NAME" help:"The model, as the extractor names it."`
	Thinking  string `placeholder:"LEVEL" help:"The model's reasoning level."`
	BaseURL   string `name:"base-url" placeholder:"URL" help:"The OpenAI-compatible server, such as http://localhost:11434/v1."`
	MaxTokens *uint  `placeholder:"N" help:"Stop before the run has spent about N tokens; the next run continues."`
}

func (c *distillCmd) Run(ctx context.Context, a *env) error {
	report, err := a.Distill(ctx, app.DistillOptions{
		Selection: c.selection(), Paths: c.Paths, Limit: c.Limit, ShowHeld: c.ShowHeld, DryRun: c.DryRun,
		Model: app.ModelChoice(c.extractorFlags), ChooseModel: c.ChooseModel, Ask: a.modelAsker(c.DryRun),
		UsingModel: func(model *app.Extractor) { a.advisef("Model: %s, with %s.", model.Kind, model.Destination()) },
	})
	if report == nil {
		return err
	}
	view := distillView{DistillReport: report, manyProjects: c.AllProjects || len(c.Paths) > 0}
	if err := a.report(report, view.write); err != nil {
		return err
	}
	if next := view.nextStep(); next != "" {
		a.advisef("%s", next)
	}
	a.hint(report.Hint)
	return err
}

// modelAsker returns nil unless a person can give consent now. --yes never does.
func (c *console) modelAsker(dryRun bool) app.AskModel {
	if !c.interactive() || c.Yes || dryRun {
		return nil
	}
	return c.askForModel
}

func (c *console) askForModel(ctx context.Context, q app.ModelQuestion) (string, error) {
	if q.Reason != "" {
		c.hintf("Asking again, since %s.", q.Reason)
	}
	c.hintf("A model finds several times as many rules as plain matching does. Your own agent can be that model:\n")
	choices := "y/n"
	table(inert{c.stderr}, func(w io.Writer) {
		fmt.Fprintf(w, "  Program\t%s, with %s\n  Sent\t%s\n  Cost\t%s\n", q.Offers[0].Kind, q.Offers[0].Destination(), q.Sent, q.Cost)
		for _, other := range q.Offers[1:] {
			choices += "/" + other.Kind
			fmt.Fprintf(w, "  Or\t%s, with %s\n", other.Kind, other.Destination())
		}
	})
	c.hintf("\nSome of the agent's replies and the rules in force may go with your messages; secrets that are recognised do not.")
	c.hintf("The answer is kept for every project, and for the hook if you install it (at most %s a day).", count(q.HookTokens, "token"))
	c.hintf("`hmem-import distill --choose-model` changes it.")
	return c.ask(ctx, fmt.Sprintf("Send it through %s? [%s]", q.Offers[0].Kind, choices))
}
