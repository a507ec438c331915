package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"hmem-import/importer/bank"
	"hmem-import/importer/internal/cut"
	"hmem-import/internal/safefile"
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
	// options is the result of optionsHash, once it is known.
	options string
	// read says that the session was, or must be, read in this run.
	read bool
	// held is why nothing may be added from it, and cause the kind of reason.
	held  string
	cause manifest.Cause
	// dropped is why it is not planned at all.
	dropped string
	// behind says that it has messages that no document held before this run.
	behind bool
	// erased counts those of them that the server has lost, by the document that had them.
	erased    map[*manifest.Document]int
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
	// sessionless are the documents that are planned without their session.
	sessionless []*Document
	// relatives is an index, built on first use.
	relatives map[transcripts.Identity]*transcripts.Placed
	// examine, if set, makes this a check of known documents: nothing new is
	// added, and it says why a document must be sent afresh, or "".
	examine func(context.Context, *job, *transcripts.Session, *cut.Draft) (string, error)
}

// Plan works out what importing the selection would send.
func (i *Importer) Plan(ctx context.Context, selection Selection, options Options) (*Plan, error) {
	p := i.newPlanner(selection, options)
	return p.run(ctx, p.routeAndOpen, p.guard, p.chooseReading, p.askServers, p.barForgottenElsewhere,
		p.learnForgotten, p.excludeHeld, p.deleteForgotten, p.learnRelativesEdits, p.dropDoubled, p.readSessions, p.resendDropped, p.resendExpiredPartials, p.reredactOrphans)
}

func (i *Importer) newPlanner(selection Selection, options Options) *planner {
	return &planner{
		Importer: i, Selection: selection, Options: options,
		plan: &Plan{LeftOut: map[string]int{}, spill: i.Manifest.NewSpillFile()},
	}
}

func (p *planner) run(ctx context.Context, steps ...func(context.Context) error) (*Plan, error) {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			p.plan.Close()
			return nil, err
		}
	}
	p.assemble()
	return p.plan, nil
}

func (p *planner) route(ctx context.Context) error { return p.routeEach(ctx, func(*target) {}) }

// routeEach calls met with each target when the first session goes to it.
func (p *planner) routeEach(ctx context.Context, met func(*target)) error {
	targets := map[Address]*target{}
	earlier, err := p.earlierBanks(ctx)
	if err != nil {
		return err
	}
	for n := range p.Sessions {
		placed := &p.Sessions[n]
		route, err := p.Route(*placed)
		if err != nil {
			p.plan.fail(err)
			p.plan.skip(placed.Identity(), err.Error())
			continue
		}
		route = earlier.keep(placed, route)
		address := Address{Server: route.Server, Bank: route.Bank}
		if targets[address] == nil {
			targets[address] = &target{Target: manifest.Target{Server: route.Server, Bank: route.Bank}, route: route, origin: placed.Identity()}
			p.plan.targets = append(p.plan.targets, targets[address])
			met(targets[address])
		}
		p.jobs = append(p.jobs, &job{placed: placed, route: route, target: targets[address]})
		p.Loader.ToolOutput = p.Loader.ToolOutput || route.Content.NeedsToolOutput()
		for _, warning := range route.Warnings {
			p.Warn(warning)
		}
	}
	for _, origin := range slices.SortedFunc(maps.Keys(p.AlsoIn), func(a, b transcripts.Identity) int { return cmp.Compare(a.Agent, b.Agent) }) {
		route := p.AlsoIn[origin]
		if address := (Address{Server: route.Server, Bank: route.Bank}); targets[address] == nil {
			targets[address] = &target{Target: manifest.Target{Server: route.Server, Bank: route.Bank}, route: route, origin: origin, inUse: true}
			p.plan.targets = append(p.plan.targets, targets[address])
			met(targets[address])
		}
	}
	return nil
}

// routeAndOpen is route and openTargets side by side: they are most of a run that finds nothing new.
func (p *planner) routeAndOpen(ctx context.Context) error {
	var opening errgroup.Group
	routeErr := p.routeEach(ctx, func(t *target) {
		opening.Go(func() error { return p.openIfFree(ctx, t) })
	})
	for _, j := range p.jobs {
		j.options, _ = p.optionsHash(j) // chooseReading meets the error again
	}
	err := opening.Wait()
	if err = cmp.Or(routeErr, err); err == nil {
		return p.readCheckpoints(ctx)
	} else if !errors.Is(err, safefile.ErrLocked) {
		return err
	}
	// Locks may be waited for only in their order.
	for _, t := range p.plan.targets {
		t.release()
		*t = target{Target: manifest.Target{Server: t.Server, Bank: t.Bank}, route: t.route, origin: t.origin}
	}
	return p.openTargets(ctx)
}

func (p *planner) openTargets(ctx context.Context) error {
	if err := p.open(ctx, p.plan.targets); err != nil {
		return err
	}
	return p.readCheckpoints(ctx)
}

func (p *planner) readCheckpoints(ctx context.Context) error {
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
		j.checkpoint = manifest.Import{Session: identity, Project: j.placed.Project.Root, Fingerprint: j.placed.Fingerprint, Options: options, Shared: j.placed.Shared}
		last, _ := p.recorded(j)
		j.read = readAll || j.target.reread || last.Fingerprint == "" || last.Fingerprint != j.placed.Fingerprint || last.Options != options ||
			j.target.mustScrub(identity, p.Loader.Barred)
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

// hasWork reports whether anything may be sent to the target.
func (p *planner) hasWork(t *target) bool {
	return p.reads(t) || len(p.orphans(t)) > 0 || len(t.unpublished()) > 0 || slices.ContainsFunc(t.documents, t.mustChange) || slices.ContainsFunc(p.active(), func(j *job) bool {
		return j.target == t && slices.ContainsFunc(t.index.DocumentsOf(j.placed.Identity()), (*manifest.Document).Unfinished)
	})
}

func (p *planner) askServers(ctx context.Context) error {
	routed := slices.DeleteFunc(slices.Clone(p.plan.targets), func(t *target) bool { return !t.isRouted() })
	failed := 0
	for _, t := range routed {
		if p.Contact == Never || t.remote != nil || t.unreachable != nil {
			continue
		}
		if p.Contact == WhenChanged && !p.hasWork(t) {
			if changed, err := p.hasChanged(ctx, t); err != nil {
				return err
			} else if !changed {
				continue
			}
		}
		err := p.fetchRemoteState(ctx, t)
		if err == nil {
			p.guardOnServer(t)
			p.applyRemoteState(t)
			continue
		}
		// One server that is down does not stop those of the other agents.
		if failed++; ctx.Err() != nil || failed == len(routed) {
			return err
		}
		t.unreachable = err
		for _, j := range p.active() {
			if j.target == t {
				p.drop(j, err)
			}
		}
	}
	return nil
}

// applyRemoteState acts on how the bank has changed behind the manifest's back.
func (p *planner) applyRemoteState(t *target) {
	for _, j := range p.jobs {
		j.read = j.read || (j.target == t && (t.reread || t.mustScrub(j.placed.Identity(), nil)))
	}
	if p.examine == nil && slices.ContainsFunc(t.documents, func(d *manifest.Document) bool {
		return t.remote.lacks(d) && d.State == manifest.DocumentStored && !t.mustChange(d)
	}) {
		p.Warn(fmt.Sprintf("%s no longer has all that was imported into it: `hmem-import verify` says what is missing", t.address()))
	}
}

func (p *planner) readSessions(ctx context.Context) error {
	pending := slices.DeleteFunc(p.active(), func(j *job) bool { return !j.read })
	if err := p.read(ctx, pending); err != nil || len(pending) == 0 {
		return err
	}
	// What was just read may have withdrawn text that an unchanged fork had sent.
	return p.read(ctx, slices.DeleteFunc(p.active(), func(j *job) bool {
		return j.read || !j.target.mustScrub(j.placed.Identity(), p.Loader.Barred)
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
		if loaded.Err != nil {
			p.drop(j, loaded.Err)
			continue
		}
		j.target.barEdited(loaded.Session)
		if !p.Window.Admits(loaded.Session) {
			j.dropped = "not active between --since and --until"
			continue
		}
		p.Damaged(loaded.Session.Problems)
		if err := p.planSession(ctx, j, loaded.Session); err != nil {
			return err
		}
	}
	return ctx.Err()
}
