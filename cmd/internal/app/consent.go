package app

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/cmd/internal/consent"
	"hmem-import/cmd/internal/hooks"
	"hmem-import/curate/agentsmd"
	"hmem-import/curate/llm"
	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
)

// A ModelQuestion asks whether one of the user's agents may read their history.
type ModelQuestion struct {
	// Reason says why an earlier answer is not enough.
	Reason string
	// Offers can all be chosen; the first is suggested.
	Offers     []*Extractor
	Sent, Cost string
	// HookTokens is the most that the hook would spend in a day.
	HookTokens int

	// kept is the earlier answer, and wanted what a yes agrees to, whichever offer it is for.
	kept, wanted consent.Answer
	// anew is set when the user wants to replace the earlier answer.
	anew bool
	// used are the agents of all the sessions, shared or not.
	used []transcripts.Agent
}

// IsAboutTeam reports whether a yes also sends transcripts that a repository shares.
func (q ModelQuestion) IsAboutTeam() bool { return q.wanted.Teams != nil }

// AskModel returns the user's answer in lower case: yes, no, or the Kind of an offer.
// It is nil when nobody can give consent.
type AskModel func(context.Context, ModelQuestion) (string, error)

// extractorByConsent returns the model for a run in which neither a flag nor a setting
// chooses one. It is nil unless the user agrees, or has agreed, to such a run.
func (a *App) extractorByConsent(ctx context.Context, h *history, options DistillOptions, run distillRun) (*Extractor, error) {
	kept, err := consent.Load()
	if !options.ChooseModel && (err != nil || kept.Extractor == consent.No || len(h.Sessions) == 0) {
		return nil, err
	}
	own := slices.DeleteFunc(slices.Clone(h.Sessions), func(p transcripts.Placed) bool { return p.Shared })
	q := ModelQuestion{kept: kept, wanted: consent.Answer{Agents: agentsByUse(own)}, used: agentsByUse(h.Sessions)}
	teamsAgreed := true
	for _, p := range h.sharingProjects() {
		q.wanted.Teams, teamsAgreed = append(q.wanted.Teams, p.ID()), teamsAgreed && kept.CoversTeam(p)
	}
	switch {
	case options.ChooseModel:
		q.kept, q.anew = consent.Answer{}, true
	case kept.IsYes() && !teamsAgreed:
		q.Reason = "you have not agreed to send your teammates' transcripts"
	case kept.IsYes():
		model, exceeded := a.agreedExtractor(ctx, kept, options.Model, q.wanted.Agents)
		if q.Reason = exceeded; model != nil && options.DryRun {
			return model, nil
		} else if model != nil {
			use, err := a.estimate(ctx, h, run, model)
			if err != nil {
				return nil, err
			}
			if q.Reason = kept.Exceeded(kept.Provider, nil, use.InputTokens); q.Reason == "" {
				return model, nil
			}
		}
	}
	if options.Ask == nil {
		if q.Reason != "" {
			a.warnf("no model is used, since %s", q.Reason)
		}
		a.hintf("For the better result with a model, add --extractor with one of %s or openai, or run this on a terminal to be asked.", strings.Join(Agents.Names(), ", "))
		return nil, nil
	}
	return a.askForRunModel(ctx, h, options, run, q)
}

func (a *App) askForRunModel(ctx context.Context, h *history, options DistillOptions, run distillRun, q ModelQuestion) (*Extractor, error) {
	offers, unusable := a.offers(ctx, options.Model, q)
	for _, offer := range offers {
		if allowed, objections := offer.allowedPart(h); len(allowed.Sessions) == 0 && len(objections) > 0 {
			unusable = append(unusable, objections[0].Error())
		} else {
			q.Offers = append(q.Offers, offer)
		}
	}
	if len(q.Offers) == 0 {
		a.explainNoOffer(unusable)
		if options.ChooseModel {
			return nil, consent.Answer{}.Save()
		}
		return nil, nil
	}
	use, err := a.estimate(ctx, h, run, q.Offers[0])
	if err != nil || use.Calls == 0 && !options.ChooseModel {
		return nil, err
	}
	projects := map[string]bool{}
	for i := range h.Sessions {
		projects[h.Sessions[i].Project.Root] = true
	}
	q.Sent = "nothing for now"
	if len(h.Sessions) > 0 {
		where := agentsmd.ShortPath(h.Sessions[0].Project.Root)
		if len(projects) > 1 {
			where = Count(len(projects), "project")
		}
		var whose []string
		if len(q.wanted.Agents) > 0 {
			whose = append(whose, "your "+strings.Join(namesOf(q.wanted.Agents), " and ")+" history")
		}
		if shared := sharedUseOf(h.Sessions); shared != nil {
			whose = append(whose, fmt.Sprintf("your teammates' transcripts (%s)", shared))
		}
		q.Sent = fmt.Sprintf("%s of %s in %s", Count(use.Messages, "message"), strings.Join(whose, " and "), where)
	}
	q.Cost = fmt.Sprintf("about %s and %s", Count(use.Calls, "call"), Count(use.InputTokens, "input token"))
	q.wanted.Tokens = use.InputTokens
	return a.askForModel(ctx, options.Ask, q)
}

// askForHookModel asks about the agents for whose sessions nothing has been chosen or agreed.
func (a *App) askForHookModel(ctx context.Context, ask AskModel, sites []hooks.Site) error {
	kept, err := consent.Load()
	_, settings, settingsErr := a.here()
	if err := cmp.Or(err, settingsErr); err != nil || kept.Extractor == consent.No {
		return err
	}
	q := ModelQuestion{kept: kept, wanted: consent.Answer{Hook: true}}
	for _, site := range sites {
		choice, err := a.hooks.ModelFor(site.Name())
		if err != nil {
			return err
		}
		if !a.choosesExtractor(a.modelChoiceOf(choice)) {
			q.wanted.Agents = append(q.wanted.Agents, site.Name())
		}
	}
	if len(q.wanted.Agents) == 0 {
		return nil
	}
	if kept.IsYes() {
		if _, q.Reason = a.agreedExtractor(ctx, kept, ModelChoice{}, q.wanted.Agents); q.Reason == "" {
			return nil
		}
	}
	var unusable []string
	if q.Offers, unusable = a.offers(ctx, ModelChoice{}, q); len(q.Offers) == 0 {
		a.explainNoOffer(unusable)
		return nil
	}
	q.Sent = fmt.Sprintf("your messages in each %s session that you quit from now on", strings.Join(namesOf(q.wanted.Agents), " or "))
	q.Cost = fmt.Sprintf("about 2 calls a session, and at most %s a day", Count(settings.Hook.DailyTokens, "token"))
	_, err = a.askForModel(ctx, ask, q)
	return err
}

// askForModel asks, keeps the answer, and returns the offer that was accepted, or nil.
func (a *App) askForModel(ctx context.Context, ask AskModel, q ModelQuestion) (*Extractor, error) {
	settings, err := a.settingsFor(project.Project{})
	if err != nil {
		return nil, err
	}
	q.HookTokens = settings.Hook.DailyTokens
	answer, err := ask(ctx, q)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(q.Offers, func(offer *Extractor) bool { return offer.Kind == answer })
	switch {
	case answer == "y" || answer == "yes" || at >= 0:
		chosen := q.Offers[max(at, 0)]
		q.wanted.Extractor, q.wanted.Provider = chosen.Kind, chosen.Provider()
		return chosen, q.kept.With(q.wanted).Save()
	case answer != "n" && answer != "no":
		a.hintf("That was neither yes nor no, so nothing is sent, and the next run asks again.")
	case q.IsAboutTeam() && !q.anew:
		// A no to sending other people's words says nothing of the user's own.
		a.hintf("Nothing is sent this time. --extractor none spares you the question.")
	case q.kept.IsYes() && q.kept.Extractor == q.Offers[0].Kind && q.kept.Provider.SameParty(q.Offers[0].Provider()):
		a.hintf("Nothing is sent this time. What you agreed to earlier still holds.")
	default:
		return nil, consent.Answer{Extractor: consent.No}.Save()
	}
	return nil, nil
}

// offers returns the agents that are installed and whose provider is known, those
// that the question is about first. unusable says what is wrong with those that are installed.
func (a *App) offers(ctx context.Context, choice ModelChoice, q ModelQuestion) (offers []*Extractor, unusable []string) {
	settings, err := a.settingsFor(project.Project{})
	if err != nil {
		return nil, []string{err.Error()}
	}
	var tried []string
	for _, name := range slices.Concat([]string{q.kept.Extractor}, namesOf(q.wanted.Agents), namesOf(q.used), Agents.Names()) {
		command := settings.Distill.Command
		if !slices.Contains(Agents.Names(), name) || slices.Contains(tried, name) || command != "" && !strings.HasPrefix(filepath.Base(command), name) {
			continue
		}
		tried, choice.Extractor = append(tried, name), name
		if !llm.Installed(name, project.ExpandHome(command)) {
			continue
		}
		offer, err := a.extractor(choice)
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

// agreedExtractor returns the model of a kept yes, and how a run on these agents' history would exceed it.
func (a *App) agreedExtractor(ctx context.Context, kept consent.Answer, choice ModelChoice, agents []transcripts.Agent) (model *Extractor, exceeded string) {
	choice.Extractor = kept.Extractor
	model, err := a.extractor(choice)
	if err == nil && model.Provider().Name == "" {
		err = model.Locate(ctx)
	}
	if err != nil {
		return nil, err.Error()
	}
	if exceeded := kept.Exceeded(model.Provider(), agents, 0); exceeded != "" {
		return nil, exceeded
	}
	// The agent's default may since have become a dearer model.
	model.UseModel(kept.Provider.Model)
	return model, ""
}

// hookExtractor returns the model for an agent's sessions, or nil. refusal says why a kept yes does not cover them.
func (a *App) hookExtractor(ctx context.Context, agent transcripts.Agent) (model *Extractor, refusal string, err error) {
	stored, err := a.hooks.ModelFor(agent)
	if err != nil {
		return nil, "", err
	}
	if choice := a.modelChoiceOf(stored); a.choosesExtractor(choice) {
		model, err = a.extractor(choice)
		return model, "", err
	}
	kept, err := consent.Load()
	if !kept.IsYes() {
		return nil, "", err
	}
	var choice ModelChoice
	if variable := agentInfo(kept.Extractor).AddressVariable; variable != "" && kept.Provider.Name == kept.Provider.Address && os.Getenv(variable) == "" {
		choice.BaseURL = kept.Provider.Address
	}
	if model, refusal = a.agreedExtractor(ctx, kept, choice, []transcripts.Agent{agent}); model != nil && !kept.Hook {
		model.options.MaxTokens = min(kept.MostTokens(), cmp.Or(model.options.MaxTokens, kept.MostTokens()))
	}
	return model, refusal, nil
}

// modelChoiceOf takes an address that has no extractor as that of the agent which the settings choose.
func (a *App) modelChoiceOf(choice hooks.ModelSettings) ModelChoice {
	if choice.Extractor == "" && a.unsetAddressVariable() == "" {
		return ModelChoice{}
	}
	return ModelChoice{Extractor: choice.Extractor, Model: choice.Model, Thinking: choice.Thinking, BaseURL: choice.BaseURL}
}

// unsetAddressVariable returns the address variable of the settings' extractor, unless they give an address.
func (a *App) unsetAddressVariable() string {
	settings, err := a.settingsFor(project.Project{})
	if err != nil || settings.Distill.BaseURL != "" {
		return ""
	}
	return agentInfo(settings.Distill.Extractor).AddressVariable
}

func (a *App) explainNoOffer(unusable []string) {
	// An agent's complaint may quote its settings.
	if redactor, err := a.redactor(); err == nil {
		for _, reason := range unusable {
			a.warnf("%s", redactor.Redact(reason).Truncate(600))
		}
	}
	a.hintf("None of %s is ready to be the model. For the better result, choose one with --extractor and --model.", strings.Join(Agents.Names(), ", "))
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
