package distill

import (
	"cmp"
	"context"
	"slices"
	"time"

	"hmem-import/curate/internal/compare"
	"hmem-import/manifest"
)

// candidatesLock makes reading, changing and storing candidates one step.
const candidatesLock = "distill.lock"

// candidateSet holds the candidates that a step works on: see working_set.go.
type candidateSet struct {
	run      *run
	all      []*candidate
	byID     map[string]*candidate
	verdicts *compare.Verdicts
	// unattached holds the sightings that need a candidate.
	unattached []*manifest.Evidence
	// dropped holds the sightings that the model has taken back.
	dropped []int64
	// owners gives the stored candidate of each sighting.
	owners map[int64]string
	rules  map[string]*ruleIndex
	now    time.Time
	// logged holds the candidates in the decision log, by the hashes of wordings that are not stored here.
	logged map[string][]loggedCandidate
	log    manifest.ChangeLog
	// newRules has a hash of the rules of each project that was last judged by others.
	newRules map[string]string
	// isStored says whether an id is in use. It leaves its error in err.
	isStored func(id string) bool
	err      error
}

// candidate has all its sightings as Evidence, several for one message too.
type candidate struct {
	manifest.Candidate
	stored *manifest.Candidate // nil for a new one
	// storedEvidence counts the sightings that it was loaded with.
	storedEvidence int
	// merged says that it took in another project's draft after it was worded.
	merged bool
	// promotion is the one in force, if any.
	promotion *manifest.Promotion
	// lostEvidence says that its wording may hold withdrawn text, until the inbox has seen to that.
	lostEvidence bool
}

// update loads the candidates, attaches the new sightings, makes the change if
// there is one, judges the run's projects, and stores the result. texts are
// the wordings that the change may bring in.
func (r *run) update(ctx context.Context, change func(*candidateSet), texts ...string) (*candidateSet, error) {
	unlock, err := r.lock(ctx, candidatesLock)
	if err != nil {
		return nil, err
	}
	defer unlock()
	p, err := r.load(ctx, texts...)
	if err != nil {
		return nil, err
	}
	p.attachAll()
	if change != nil {
		change(p)
	}
	p.judge()
	if err := cmp.Or(p.err, p.verdicts.Save(ctx, r.Manifest)); err != nil {
		return nil, err
	}
	update := p.changes()
	update.Judgement = p.judgement(update.Attached)
	p.all = slices.DeleteFunc(p.all, (*candidate).empty)
	return p, r.Manifest.UpdateCandidates(ctx, update)
}

func (r *run) load(ctx context.Context, texts ...string) (*candidateSet, error) {
	promotions, err := r.Manifest.Promotions(ctx)
	if err != nil {
		return nil, err
	}
	p := &candidateSet{run: r, byID: map[string]*candidate{}, owners: map[int64]string{}, rules: map[string]*ruleIndex{}, newRules: map[string]string{}, now: time.Now()}
	p.isStored = func(id string) bool {
		stored, err := r.Manifest.HasCandidate(ctx, id)
		p.err = cmp.Or(p.err, err)
		return stored
	}
	if p.verdicts, err = compare.Load(ctx, r.Manifest); err != nil {
		return nil, err
	}
	for root := range r.projects {
		rules, err := r.rulesOf(root)
		if err != nil {
			return nil, err
		}
		p.rules[root] = &ruleIndex{rules: rules, verdicts: p.verdicts, isIgnored: ignoredFiles(ctx)}
	}
	if err := p.loadWorkingSet(ctx, texts); err != nil {
		return nil, err
	}
	withdrawals, err := r.Manifest.Withdrawals(ctx)
	if err != nil {
		return nil, err
	}
	for _, w := range withdrawals {
		if c := p.byID[w.Candidate]; c != nil {
			c.lostEvidence = w.LostEvidence && !c.draft()
		}
	}
	for i := range promotions {
		if c := p.byID[promotions[i].Candidate]; c != nil && promotions[i].InForce() && (c.promotion == nil || promotions[i].Global) {
			c.promotion = &promotions[i]
		}
	}
	for _, c := range p.all {
		c.followEvidence()
	}
	return p, nil
}

func (p *candidateSet) newID(project, text string) string {
	return p.idFor(project, text, func(id string) bool { return p.byID[id] != nil || p.isStored(id) })
}

// idFor gives the same words one id in every clone, so that two machines which promote them store one note.
func (p *candidateSet) idFor(root, text string, taken func(id string) bool) string {
	if proj, known := p.run.projects[root]; known && proj.ID().IsPortable() {
		return manifest.CandidateID(string(proj.ID()), compare.Key(text), taken)
	}
	return manifest.CandidateID(root, text, taken)
}

// changes returns what has to be stored.
func (p *candidateSet) changes() manifest.CandidateUpdate {
	u := manifest.CandidateUpdate{Dropped: p.dropped}
	for _, c := range p.all {
		switch {
		case c.empty():
			u.Removed = append(u.Removed, c.ID)
			continue
		case c.stored == nil:
			u.Added = append(u.Added, c.Candidate)
		case c.changed():
			u.Changed = append(u.Changed, manifest.CandidateChange{Candidate: c.Candidate, Was: c.stored.State})
		}
		for i := range c.Evidence {
			if id := c.Evidence[i].ID; p.owners[id] != c.ID {
				u.Attached = append(u.Attached, manifest.Attached{Sighting: id, Candidate: c.ID})
			}
		}
	}
	return u
}

func (c *candidate) changed() bool {
	old := c.stored
	return c.State != old.State || c.Text != old.Text || c.Scope != old.Scope || c.Project != old.Project ||
		c.Worth != old.Worth || c.Rank != old.Rank || c.Kind != old.Kind || c.FoundBy != old.FoundBy ||
		c.Relation != old.Relation || c.Related != old.Related || c.Superseded != old.Superseded || c.Place != old.Place
}

// draft reports whether the candidate is still ours to reword, merge or drop.
func (c *candidate) draft() bool { return c.FromHistory() && c.State.Unseen() && c.Text == c.FirstText }

// empty reports whether it is a draft that nothing backs.
func (c *candidate) empty() bool {
	return c.draft() && !c.any(func(e *manifest.Evidence) bool { return e.Score > 0 })
}

// pending reports whether it awaits a person's decision.
func (c *candidate) pending() bool {
	return c.State == manifest.CandidateWaiting || c.State == manifest.CandidateListed
}

// rejected reports whether a person has said no for good.
func (c *candidate) rejected() bool {
	return c.State == manifest.CandidateRejected || c.State == manifest.CandidateUndone
}

// turnedDown reports whether a person has said no, for now or for good.
func (c *candidate) turnedDown() bool { return c.rejected() || c.State == manifest.CandidateDismissed }

// everywhere reports whether a decision on it, made or awaited, covers every project.
func (c *candidate) everywhere() bool {
	if c.State == manifest.CandidatePromoted {
		return c.promotion != nil && c.promotion.Global
	}
	return c.Scope == manifest.ScopeGlobal && (!c.draft() || c.State == manifest.CandidateWaiting)
}

// home is the project in which it holds, if not everywhere.
func (c *candidate) home() string {
	if c.promotion != nil && c.promotion.Project != "" {
		return c.promotion.Project
	}
	return c.Project
}

// bearsOn reports whether the candidate is one of a project's. Its evidence may have moved there.
func (c *candidate) bearsOn(project string) bool {
	return c.home() == project || c.everywhere() || c.saidIn(project)
}

func (c *candidate) saidIn(project string) bool {
	return c.any(func(e *manifest.Evidence) bool { return e.Project == project })
}

func (c *candidate) any(test func(*manifest.Evidence) bool) bool {
	for i := range c.Evidence {
		if test(&c.Evidence[i]) {
			return true
		}
	}
	return false
}

// followEvidence moves a candidate along with a repository that was moved. An
// entry in the inbox stays where the user has it.
func (c *candidate) followEvidence() {
	if (c.draft() || c.turnedDown()) && len(c.Evidence) > 0 && !c.saidIn(c.Project) {
		c.Project = c.Evidence[0].Project
	}
}

// export returns the candidate with one piece of evidence for each message.
func (c *candidate) export() manifest.Candidate {
	exported := c.Candidate
	exported.SetEvidence(slices.Clone(c.Evidence))
	return exported
}
