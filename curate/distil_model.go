package curate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"hmem-import/curate/agentsmd"
	"hmem-import/curate/internal/detect"
	"hmem-import/curate/internal/extract"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// A model's find is convincing alone, and ranks higher in the user's own words.
const (
	userFindScore  = 0.9
	agentFindScore = 0.6
)

// recentBytes is how much of the agent's latest prose goes with a lone session.
const recentBytes = 6000

// modelPass shows a model the messages that it has not yet answered for.
type modelPass struct {
	*distilRun
	caller
	instructions string
	// options stands for the model and the prompt.
	options string
	// answered holds the messages that are done, and queued those that wait.
	answered, queued map[transcripts.Key]bool
	// edited holds the messages that were known to be edited when the run began.
	edited   map[transcripts.Key]bool
	queue    []*extract.Item
	sessions []queuedSession
	// tooShort holds the sessions that are left to the rules.
	tooShort map[transcripts.Identity]bool
}

// A queuedSession is finished once all its messages are answered for.
type queuedSession struct {
	manifest.DistilledSession
	keys []transcripts.Key
}

func newModelPass(ctx context.Context, run *distilRun) (*modelPass, error) {
	run.report.Model = &ModelUse{Name: run.Model.Name()}
	pass := &modelPass{
		distilRun:    run,
		caller:       caller{model: run.Model, use: run.report.Model, maxTokens: run.ModelOptions.MaxTokens, callTokens: run.ModelOptions.CallTokens},
		instructions: extract.Instructions(run.ModelOptions.Prompt),
		// Our own prompt is not in it: a new release must not spend a history's worth again.
		options: digest(run.Model.Name(), run.ModelOptions.Prompt),
		queued:  map[transcripts.Key]bool{}, tooShort: map[transcripts.Identity]bool{},
	}
	var err error
	if pass.edited, err = run.Manifest.EditedMessages(ctx); err != nil {
		return nil, err
	}
	pass.answered, err = run.Manifest.ModelReads(ctx, pass.options)
	return pass, err
}

func (p *modelPass) checkpoint(source string) string {
	return digest(source, p.options, fmt.Sprint(p.Alone))
}

// vouches lets the model, and not the rules, say what is worth listing. The
// user's own request needs no second opinion.
func (p *modelPass) vouches(e *Evidence) bool {
	return e.Model != "" || e.Explicit || p.tooShort[e.Session]
}

// enqueue takes in the current branch of a session.
func (p *modelPass) enqueue(session manifest.DistilledSession, turns []turn) {
	turns = slices.DeleteFunc(slices.Clone(turns), func(t turn) bool { return t.Abandoned || t.Text.IsEmpty() })
	summary, spoken := -1, 0
	for i := range turns {
		if turns[i].Kind == transcripts.Summary {
			summary = i
		} else if turns[i].spokenByUser() {
			spoken++
		}
	}
	if least := p.ModelOptions.MinUserMessages; p.Alone && summary < 0 && spoken < least {
		p.tooShort[session.Identity] = true
		p.report.skip(session.Identity, fmt.Sprintf("not shown to the model: fewer than %d messages of yours (distill.min_user_messages)", least))
		return
	}
	recent := len(turns)
	for room := recentBytes; p.Alone && recent > summary+1 && room > 0; {
		if recent--; !turns[recent].spokenByUser() {
			room -= min(turns[recent].Text.Len(), recentBytes/4)
		}
	}
	queued := queuedSession{DistilledSession: session}
	queued.ModelCheckpoint = p.checkpoint(session.Checkpoint)
	for i := range turns {
		if !turns[i].spokenByUser() && i < recent && (!p.Alone || i != summary) {
			continue
		}
		item := turns[i].item(session, i > recent)
		if item.Trivial() || p.answered[item.Key] && (!item.Edited || p.edited[item.Key]) {
			continue
		}
		queued.keys = append(queued.keys, item.Key)
		if !p.queued[item.Key] || item.Edited {
			p.queue, p.queued[item.Key] = append(p.queue, item), true
		}
	}
	p.sessions = append(p.sessions, queued)
}

// item prepares the turn for a model. In a run of whole conversation it needs no
// reminder of what the agent had said.
func (t *turn) item(session manifest.DistilledSession, inConversation bool) *extract.Item {
	item := &extract.Item{Text: t.Text, Summary: t.Kind == transcripts.Summary, Edited: t.Edited, Evidence: Evidence{
		Sighting: t.sighting(), Session: session.Identity, Project: session.Project, Time: t.Time, ByAgent: !t.spokenByUser(),
	}}
	if !inConversation {
		item.Before = t.said
	}
	for i := range t.sightings {
		if t.sightings[i].Score >= detect.Weak {
			item.Notable = append(item.Notable, t.sightings[i].Quote)
		}
	}
	return item
}

// extract works through the queue until it is empty, the cap is reached, or the
// model has failed too often.
func (p *modelPass) extract(ctx context.Context) error {
	if err := p.dropOutdated(ctx); err != nil {
		return err
	}
	packer, err := p.packer(ctx)
	if err != nil {
		return err
	}
	total := len(packer.Queue)
	overhead := agentsmd.Tokens(p.instructions) + answerReserve
	for len(packer.Queue) > 0 && !p.stopped {
		p.progress(StepAsking, total-len(packer.Queue), total)
		batch := packer.Next(min(p.callTokens, p.room()-overhead))
		if !p.affords(p.instructions, batch.Input) {
			break
		}
		if err := p.extractBatch(ctx, packer, batch); err != nil {
			return err
		}
	}
	if p.callTokens < p.ModelOptions.CallTokens && p.use.Messages > 0 {
		p.report.Warnings = append(p.report.Warnings,
			fmt.Errorf("%s took only smaller calls: set distill.call_tokens to %d to start with those", p.use.Name, p.callTokens))
	}
	p.use.Left = total - p.use.Messages
	var finished []manifest.DistilledSession
	for _, session := range p.sessions {
		if !slices.ContainsFunc(session.keys, func(key transcripts.Key) bool { return !p.answered[key] }) {
			finished = append(finished, session.DistilledSession)
		}
	}
	return p.Manifest.SaveModelCheckpoints(ctx, finished)
}

// dropOutdated takes out of the queue a fork's copy of what was later edited away.
func (p *modelPass) dropOutdated(ctx context.Context) error {
	edited, err := p.Manifest.EditedMessages(ctx)
	for key := range edited {
		p.answered[key] = true
	}
	p.queue = slices.DeleteFunc(p.queue, func(item *extract.Item) bool {
		if item.Edited {
			p.answered[item.Key] = false
		}
		return edited[item.Key] && !item.Edited
	})
	return err
}

// packer orders the queue by project, with the latest sessions first: under a
// cap, they are the ones worth paying for.
func (p *modelPass) packer(ctx context.Context) (*extract.Packer, error) {
	projectOrder, sessionOrder := map[string]int{}, map[transcripts.Identity]int{}
	for i, item := range p.queue {
		projectOrder[item.Project], sessionOrder[item.Session] = i, i
	}
	slices.SortStableFunc(p.queue, func(a, b *extract.Item) int {
		return cmp.Or(projectOrder[b.Project]-projectOrder[a.Project], sessionOrder[b.Session]-sessionOrder[a.Session])
	})
	packer := &extract.Packer{Queue: p.queue, Known: map[string]extract.Known{}}
	if len(p.queue) == 0 {
		return packer, nil
	}
	proposed, err := p.Manifest.Candidates(ctx, manifest.CandidateWaiting, manifest.CandidateListed, manifest.CandidateRejected)
	if err != nil {
		return nil, err
	}
	for root := range projectOrder {
		var known extract.Known
		if p.ModelOptions.ProjectContext {
			rules, err := p.rulesOf(p.projects[root])
			if err != nil {
				return nil, err
			}
			known.InForce = rules.texts
		}
		for i := range proposed {
			if c := &proposed[i]; c.Project == root && stillBacked(c) {
				known.Proposed = append(known.Proposed, c.Text.String())
			}
		}
		packer.Known[root] = known
	}
	return packer, nil
}

// stillBacked is false for a wording whose message has just been edited or barred.
func stillBacked(c *Candidate) bool {
	return c.FoundBy == manifest.FoundByHand || c.FoundBy == manifest.FoundByAdopted ||
		slices.ContainsFunc(c.Evidence, func(e Evidence) bool { return e.Wording == c.FirstText || !c.State.Unseen() })
}

// extractBatch takes a batch off the queue, unless its messages are to be packed into smaller calls.
func (p *modelPass) extractBatch(ctx context.Context, packer *extract.Packer, batch *extract.Batch) error {
	if p.rehearsing() {
		packer.Done(batch)
		p.count(p.instructions, batch.Input)
		p.use.Messages += len(batch.Items)
		return nil
	}
	var findings []extract.Finding
	var dropped int
	err := p.call(ctx, p.instructions, batch.Input, func(answer string) (err error) {
		findings, dropped, err = batch.Check(answer)
		return err
	})
	if p.shrink(err, batch) {
		return nil
	}
	packer.Done(batch)
	if err != nil {
		return p.callFailed(ctx, err)
	}
	known := packer.Known
	answer := manifest.ModelAnswer{Options: p.options, Read: batch.Keys()}
	for _, finding := range findings {
		evidence, err := p.evidenceOf(finding)
		if err != nil {
			return err
		}
		answer.Found = append(answer.Found, evidence)
		// Later calls reuse the wording, which is how paraphrases meet.
		if k, rule := known[evidence.Project], evidence.Wording.String(); !slices.Contains(k.Proposed, rule) && !slices.Contains(k.InForce, rule) {
			k.Proposed = append(k.Proposed, rule)
			known[evidence.Project] = k
		}
	}
	p.use.Dropped += dropped
	p.use.Messages += len(batch.Items)
	for _, key := range answer.Read {
		p.answered[key] = true
	}
	// It has been paid for, so it is kept even if the user has just interrupted.
	return p.Manifest.SaveModelAnswer(context.WithoutCancel(ctx), answer)
}

func (p *modelPass) evidenceOf(finding extract.Finding) (Evidence, error) {
	e := finding.Item.Evidence
	redactor, err := p.Loader.Redactor(p.projects[e.Project])
	if err != nil {
		return e, err
	}
	e.Model, e.Quote, e.Wording = p.use.Name, finding.Quote, redactor.Redact(finding.Rule)
	e.Kind, e.Global, e.Score = finding.Kind, finding.Global, userFindScore
	if e.ByAgent {
		e.Score = agentFindScore
	}
	return e, nil
}
