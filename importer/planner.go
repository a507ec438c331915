package importer

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"hmem-import/importer/bank"
	"hmem-import/importer/internal/cut"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// projectionVersion is part of each checkpoint. Raise it when the same history
// and settings would give other documents, so that sessions are read again.
const projectionVersion = 1

// job is one session on its way to one target.
type job struct {
	placed *transcripts.Placed
	route  bank.Route
	target *target
	// checkpoint is what to record once all its documents are queued.
	checkpoint manifest.Import
	// read says that the session was, or must be, read in this run.
	read bool
	// held is why nothing may be added from it, and cause the kind of reason.
	held  string
	cause manifest.Cause
	// dropped is why it is not planned at all.
	dropped   string
	documents []*Document
}

// planner makes one plan.
type planner struct {
	*Importer
	Selection
	Options
	plan    *Plan
	jobs    []*job
	imports map[transcripts.Identity][]manifest.Import
	// examine, if set, makes this a check of known documents: nothing new is
	// added, and it says why a document must be sent afresh, or "".
	examine func(context.Context, *job, *transcripts.Session, *cut.Draft) (string, error)
}

// Plan works out what importing the selection would send.
func (i *Importer) Plan(ctx context.Context, selection Selection, options Options) (*Plan, error) {
	return i.newPlanner(selection, options).run(ctx)
}

func (i *Importer) newPlanner(selection Selection, options Options) *planner {
	return &planner{
		Importer: i, Selection: selection, Options: options,
		plan: &Plan{LeftOut: map[string]int{}, shelf: i.Manifest.NewShelf()},
	}
}

func (p *planner) run(ctx context.Context) (*Plan, error) {
	for _, step := range []func(context.Context) error{p.route, p.openTargets, p.guard, p.chooseReading, p.askServers, p.holdBack, p.readSessions} {
		if err := step(ctx); err != nil {
			p.plan.Close()
			return nil, err
		}
	}
	p.assemble()
	return p.plan, nil
}

func (p *planner) route(context.Context) error {
	targets := map[Address]*target{}
	for n := range p.Sessions {
		placed := &p.Sessions[n]
		route, err := p.Route(*placed)
		if err != nil {
			p.plan.fail(err)
			p.plan.skip(placed.Identity(), err.Error())
			continue
		}
		address := Address{Server: route.Server, Bank: route.Bank}
		if targets[address] == nil {
			targets[address] = &target{Target: manifest.Target{Server: route.Server, Bank: route.Bank}, route: route, origin: placed.Identity()}
			p.plan.targets = append(p.plan.targets, targets[address])
		}
		p.jobs = append(p.jobs, &job{placed: placed, route: route, target: targets[address]})
		p.Loader.ToolOutput = p.Loader.ToolOutput || route.Content.NeedsToolOutput()
		for _, warning := range route.Warnings {
			p.Warn(warning)
		}
	}
	return nil
}

func (p *planner) openTargets(ctx context.Context) error {
	if err := p.open(ctx, p.plan.targets); err != nil {
		return err
	}
	imports, err := p.Manifest.Imports(ctx)
	p.imports = make(map[transcripts.Identity][]manifest.Import, len(imports))
	for _, checkpoint := range imports {
		p.imports[checkpoint.Session] = append(p.imports[checkpoint.Session], checkpoint)
	}
	return err
}

// active lists the jobs that have not been dropped.
func (p *planner) active() []*job {
	return slices.DeleteFunc(slices.Clone(p.jobs), func(j *job) bool { return j.dropped != "" })
}

// recorded returns a job's checkpoint from an earlier run.
func (p *planner) recorded(j *job) (manifest.Import, bool) {
	for _, checkpoint := range p.imports[j.placed.Identity()] {
		if checkpoint.TargetID == j.target.ID {
			return checkpoint, true
		}
	}
	return manifest.Import{}, false
}

// chooseReading marks the sessions that have changed since their checkpoint.
func (p *planner) chooseReading(context.Context) error {
	readAll := p.Force || p.ShowContent || p.examine != nil || p.Window != (transcripts.Window{})
	for _, j := range p.active() {
		options, err := p.optionsHash(j)
		if err != nil {
			p.drop(j, err)
			continue
		}
		identity := j.placed.Identity()
		j.checkpoint = manifest.Import{Session: identity, Project: j.placed.Project.Root, Fingerprint: j.placed.Fingerprint, Options: options}
		last, _ := p.recorded(j)
		j.read = readAll || last.Fingerprint == "" || last.Fingerprint != j.placed.Fingerprint || last.Options != options ||
			j.target.ledger.MustScrub(identity, p.Loader.Barred)
		if !j.read {
			j.checkpoint.Remark = last.Remark
		}
	}
	return nil
}

func (p *planner) drop(j *job, err error) {
	j.dropped = err.Error()
	p.plan.fail(err)
}

// reads reports whether any session is read for the target.
func (p *planner) reads(t *target) bool {
	return slices.ContainsFunc(p.jobs, func(j *job) bool { return j.target == t && j.read && j.dropped == "" })
}

func (p *planner) askServers(ctx context.Context) error {
	failed := 0
	for _, t := range p.plan.targets {
		if p.Contact == Never || (p.Contact == WhenChanged && !p.reads(t)) {
			continue
		}
		err := p.surveyBank(ctx, t)
		if err == nil {
			p.guardOnServer(t)
			continue
		}
		// One server that is down does not stop those of the other agents.
		if failed++; ctx.Err() != nil || failed == len(p.plan.targets) {
			return err
		}
		for _, j := range p.active() {
			if j.target == t {
				p.drop(j, err)
			}
		}
	}
	return nil
}

func (p *planner) readSessions(ctx context.Context) error {
	pending := slices.DeleteFunc(p.active(), func(j *job) bool { return !j.read })
	if err := p.read(ctx, pending); err != nil || len(pending) == 0 {
		return err
	}
	// What was just read may have withdrawn text that an unchanged fork had sent.
	return p.read(ctx, slices.DeleteFunc(p.active(), func(j *job) bool {
		return j.read || !j.target.ledger.MustScrub(j.placed.Identity(), p.Loader.Barred)
	}))
}

// load reads the jobs' sessions, in order.
func (p *planner) load(ctx context.Context, jobs []*job) iter.Seq2[*job, transcripts.Loaded] {
	const batchSize = 1024 // so that a large history is not listed once more in full
	return func(yield func(*job, transcripts.Loaded) bool) {
		for batch := range slices.Chunk(jobs, batchSize) {
			sessions := make([]transcripts.Placed, len(batch))
			for n, j := range batch {
				sessions[n] = *j.placed
			}
			for loaded := range p.Loader.Each(ctx, sessions) {
				if !yield(batch[0], loaded) {
					return
				}
				batch = batch[1:]
			}
		}
	}
}

func (p *planner) read(ctx context.Context, jobs []*job) error {
	for j, loaded := range p.load(ctx, jobs) {
		j.read = true
		switch {
		case loaded.Err != nil:
			p.drop(j, loaded.Err)
		case !p.Window.Admits(loaded.Session):
			j.dropped = "not active between --since and --until"
		default:
			p.Damaged(loaded.Session.Problems)
			if err := p.planSession(ctx, j, loaded.Session); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// assemble lists the documents in the order of their sessions, up to the caps.
func (p *planner) assemble() {
	budget := budget{documents: p.MaxDocuments, tokens: p.MaxTokens}
	for _, j := range p.jobs {
		if j.dropped != "" {
			p.plan.skip(j.placed.Identity(), j.dropped)
			continue
		}
		j.target.inUse = true
		if !j.read {
			j.documents = j.knownDocuments()
			j.checkpoint.Remark = cmp.Or(j.checkpoint.Remark, remarkOn(cut.Result{}, j.documents))
		}
		postponed := 0
		for _, d := range j.documents {
			if d.queued && !budget.admits(d) {
				postponed++
			} else if !d.record.Forgotten || d.queued {
				p.plan.add(d)
			}
		}
		p.plan.Remaining += postponed
		switch {
		case postponed > 0:
			p.plan.skip(j.placed.Identity(), "wholly or partly left for a later run by --max-documents or --max-tokens")
			j.checkpoint.Fingerprint = ""
		case j.checkpoint.Remark != "":
			p.plan.skip(j.placed.Identity(), j.checkpoint.Remark)
		}
		if j.read && p.examine == nil {
			j.target.batch.Imports = append(j.target.batch.Imports, j.checkpoint)
		}
	}
	p.plan.describeBanks()
}

func (j *job) knownDocuments() []*Document {
	var documents []*Document
	for _, record := range j.target.ledger.DocumentsOf(j.placed.Identity()) {
		documents = append(documents, describe(j.target, record))
	}
	return documents
}

// budget ends a plan at the first document that does not fit. Taking a later,
// smaller one could give a fork the messages of its parent.
type budget struct {
	documents, tokens           int
	spentDocuments, spentTokens int
}

func (b *budget) admits(d *Document) bool {
	b.spentDocuments++
	b.spentTokens += d.cost.InputTokens
	return (b.documents == 0 || b.spentDocuments <= b.documents) && (b.tokens == 0 || b.spentTokens <= b.tokens)
}
