package cli

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/cmd/internal/app"
	"hmem-import/cmd/internal/consent"
	"hmem-import/curate/llm"
	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
)

const changeModel = "`hmem-import distill --choose-model`"

// A modelQuestion asks whether one of the user's agents may read their history.
type modelQuestion struct {
	// kept is the earlier answer, and reason says why it is not enough.
	kept   consent.Answer
	reason string
	// offers can all be chosen; the first is suggested.
	offers     []*extractor
	sent, cost string
	// wanted is what a yes agrees to, whichever offer it is for.
	wanted consent.Answer
}

// offers returns the agents that are installed and whose provider is known, the
// preferred ones first. unusable says what is wrong with those that are installed.
func (a *env) offers(ctx context.Context, flags extractorFlags, preferred ...string) (offers []*extractor, unusable []string) {
	settings, err := a.SettingsFor(project.Project{})
	if err != nil {
		return nil, []string{err.Error()}
	}
	var tried []string
	for _, name := range slices.Concat(preferred, app.Agents.Names()) {
		command := settings.Distill.Command
		if !slices.Contains(app.Agents.Names(), name) || slices.Contains(tried, name) || command != "" && !strings.HasPrefix(filepath.Base(command), name) {
			continue
		}
		tried, flags.Extractor = append(tried, name), name
		if !llm.Installed(name, project.ExpandHome(command)) {
			continue
		}
		offer, err := a.extractor(flags)
		if err == nil {
			err = offer.Locate(ctx)
		}
		if err != nil {
			unusable = append(unusable, err.Error())
			continue
		}
		offers = append(offers, offer)
	}
	return offers, unusable
}

// askForModel asks, keeps the answer, and returns the offer that was accepted, or nil.
func (a *env) askForModel(ctx context.Context, q modelQuestion) (*extractor, error) {
	settings, err := a.SettingsFor(project.Project{})
	if err != nil {
		return nil, err
	}
	if q.reason != "" {
		a.hintf("Asking again, since %s.", q.reason)
	}
	a.hintf("A model finds several times as many rules as plain matching does. Your own agent can be that model:\n")
	choices := "y/n"
	table(inert{a.stderr}, func(w io.Writer) {
		fmt.Fprintf(w, "  Program\t%s, with %s\n  Sent\t%s\n  Cost\t%s\n", q.offers[0].name, q.offers[0].Destination(), q.sent, q.cost)
		for _, other := range q.offers[1:] {
			choices += "/" + other.name
			fmt.Fprintf(w, "  Or\t%s, with %s\n", other.name, other.Destination())
		}
	})
	a.hintf("\nSome of the agent's replies and the rules in force may go with your messages; secrets that are recognised do not.")
	a.hintf("The answer is kept for every project, and for the hook if you install it (at most %s a day).", count(settings.Hook.DailyTokens, "token"))
	a.hintf("%s changes it.", changeModel)
	answer, err := a.ask(ctx, fmt.Sprintf("Send it through %s? [%s]", q.offers[0].name, choices))
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(q.offers, func(offer *extractor) bool { return offer.name == answer })
	switch {
	case answer == "y" || answer == "yes" || at >= 0:
		chosen := q.offers[max(at, 0)]
		q.wanted.Extractor, q.wanted.Destination = chosen.name, chosen.Destination()
		return chosen, q.kept.With(q.wanted).Save()
	case answer != "n" && answer != "no":
		a.hintf("That was neither yes nor no, so nothing is sent, and the next run asks again.")
	case q.kept.IsYes() && q.kept.Extractor == q.offers[0].name && q.kept.Destination.SameProvider(q.offers[0].Destination()):
		a.hintf("Nothing is sent this time. What you agreed to earlier still holds.")
	default:
		return nil, consent.Answer{Extractor: consent.No}.Save()
	}
	return nil, nil
}

// mayAsk reports whether a person can give consent now. --yes never does.
func (a *env) mayAsk(dryRun bool) bool { return a.interactive() && !a.Yes && !dryRun }

// agreedExtractor returns the model of a kept yes, and how a run on these agents' history would exceed it.
func (a *env) agreedExtractor(ctx context.Context, kept consent.Answer, flags extractorFlags, agents []transcripts.Agent) (model *extractor, exceeded string) {
	flags.Extractor = kept.Extractor
	model, err := a.extractor(flags)
	if err == nil && model.Destination().Provider == "" {
		err = model.Locate(ctx)
	}
	if err != nil {
		return nil, err.Error()
	}
	if exceeded := kept.Exceeded(model.Destination(), agents, 0); exceeded != "" {
		return nil, exceeded
	}
	// The agent's default may since have become a dearer model.
	model.UseModel(kept.Destination.Model)
	return model, ""
}

// extractorByConsent returns the model for a run in which neither a flag nor a setting
// chooses one. It is nil unless the user agrees, or has agreed, to such a run.
func (c *distillCmd) extractorByConsent(ctx context.Context, a *env, h *app.History, options distillOptions) (*extractor, error) {
	kept, err := consent.Load()
	if !c.ChooseModel && (err != nil || kept.Extractor == consent.No || len(h.Sessions) == 0) {
		return nil, err
	}
	q := modelQuestion{kept: kept, wanted: consent.Answer{Agents: agentsByUse(h.Sessions)}}
	switch {
	case c.ChooseModel:
		q.kept = consent.Answer{}
	case kept.IsYes():
		model, exceeded := a.agreedExtractor(ctx, kept, c.extractorFlags, q.wanted.Agents)
		if q.reason = exceeded; model != nil {
			use, err := a.estimate(ctx, h, options, model)
			if err != nil {
				return nil, err
			}
			if q.reason = kept.Exceeded(kept.Destination, nil, use.InputTokens); q.reason == "" || c.DryRun {
				return model, nil
			}
		}
	}
	if !a.mayAsk(c.DryRun) {
		if q.reason != "" {
			a.warnf("no model is used, since %s", q.reason)
		}
		a.hintf("For the better result with a model, add --extractor with one of %s or openai, or run this on a terminal to be asked.", strings.Join(app.Agents.Names(), ", "))
		return nil, nil
	}
	return c.askForModel(ctx, a, h, options, q)
}

func (c *distillCmd) askForModel(ctx context.Context, a *env, h *app.History, options distillOptions, q modelQuestion) (*extractor, error) {
	offers, unusable := a.offers(ctx, c.extractorFlags, append([]string{q.kept.Extractor}, namesOf(q.wanted.Agents)...)...)
	for _, offer := range offers {
		if allowed, objections := offer.allowedPart(h); len(allowed.Sessions) == 0 && len(objections) > 0 {
			unusable = append(unusable, objections[0].Error())
		} else {
			q.offers = append(q.offers, offer)
		}
	}
	if len(q.offers) == 0 {
		a.explainNoOffer(unusable)
		if c.ChooseModel {
			return nil, consent.Answer{}.Save()
		}
		return nil, nil
	}
	use, err := a.estimate(ctx, h, options, q.offers[0])
	if err != nil || use.Calls == 0 && !c.ChooseModel {
		return nil, err
	}
	projects := map[string]bool{}
	for i := range h.Sessions {
		projects[h.Sessions[i].Project.Root] = true
	}
	q.sent = "nothing for now"
	if len(h.Sessions) > 0 {
		where := tilde(h.Sessions[0].Project.Root)
		if len(projects) > 1 {
			where = count(len(projects), "project")
		}
		q.sent = fmt.Sprintf("%s of your %s history in %s", count(use.Messages, "message"), strings.Join(namesOf(q.wanted.Agents), " and "), where)
	}
	q.cost = fmt.Sprintf("about %s and %s", count(use.Calls, "call"), count(use.InputTokens, "input token"))
	q.wanted.Tokens = use.InputTokens
	return a.askForModel(ctx, q)
}

func (a *env) explainNoOffer(unusable []string) {
	// An agent's complaint may quote its settings.
	if redactor, err := a.Redactor(); err == nil {
		for _, reason := range unusable {
			a.warnf("%s", redactor.Redact(reason).Truncate(600))
		}
	}
	a.hintf("None of %s is ready to be the model. For the better result, choose one with --extractor and --model.", strings.Join(app.Agents.Names(), ", "))
}

// agentsByUse returns the agents that have sessions, the one with most first.
func agentsByUse(sessions []transcripts.Placed) []transcripts.Agent {
	var agents []transcripts.Agent
	uses := map[transcripts.Agent]int{}
	for i := range sessions {
		if uses[sessions[i].Agent]++; uses[sessions[i].Agent] == 1 {
			agents = append(agents, sessions[i].Agent)
		}
	}
	slices.SortStableFunc(agents, func(a, b transcripts.Agent) int { return uses[b] - uses[a] })
	return agents
}

func namesOf(agents []transcripts.Agent) []string {
	names := make([]string, len(agents))
	for i, agent := range agents {
		names[i] = string(agent)
	}
	return names
}
