package importer

import (
	"context"
	"fmt"

	"hmem-import/importer/bank"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
)

const forgottenReason = "forgotten with `hmem-import forget`"

// reasonToSkip says why nothing may be added to the target from a session, if so.
func (t *target) reasonToSkip(session transcripts.Identity, route bank.Route) (reason string, cause manifest.Cause) {
	const caveat = "; the plugin's copy may be partial"
	if _, forgotten := t.exclusions[exclusionKey{session, manifest.Forgotten}]; forgotten {
		return forgottenReason, manifest.Forgotten
	}
	if route.Held != "" {
		return route.Held, manifest.HeldByPlugin
	}
	if t.remote != nil {
		if id := t.remote.copies.Find(route.Copies); id != "" {
			return fmt.Sprintf("a live plugin has stored it as %q%s", id, caveat), manifest.HeldByPlugin
		}
	}
	// This outlasts the plugin's document: the user may have deleted it on purpose.
	if _, held := t.exclusions[exclusionKey{session, manifest.HeldByPlugin}]; held {
		return "a live plugin had stored it" + caveat, manifest.HeldByPlugin
	}
	return "", ""
}

// excludeHeld finds the sessions that a plugin holds or the user had forgotten, and
// bars their messages before any fork is cut.
func (p *planner) excludeHeld(ctx context.Context) error {
	reading := map[Address]*target{}
	for _, j := range p.active() {
		if j.read {
			reading[j.target.address()] = j.target
		}
	}
	if len(reading) == 0 {
		return nil
	}
	jobs := map[transcripts.Identity]*job{}
	for _, j := range p.active() {
		jobs[j.placed.Identity()] = j
	}
	var outdated []*job
	for _, placed := range p.Relatives {
		j := jobs[placed.Identity()]
		if j == nil {
			route, err := p.Route(placed)
			if err != nil {
				continue
			}
			j = &job{placed: &placed, route: route, target: reading[Address{Server: route.Server, Bank: route.Bank}]}
		}
		if j.target == nil {
			continue
		}
		j.held, j.cause = j.target.reasonToSkip(placed.Identity(), j.route)
		known := j.target.exclusions[exclusionKey{placed.Identity(), j.cause}]
		if j.held != "" && (known.Fingerprint == "" || known.Fingerprint != placed.Fingerprint) {
			outdated = append(outdated, j)
		}
	}
	return p.barMessagesOf(ctx, outdated, func(*job, *transcripts.Session) {})
}

// barMessagesOf also shows each session that it could read to seen.
func (p *planner) barMessagesOf(ctx context.Context, jobs []*job, seen func(*job, *transcripts.Session)) error {
	for j, loaded := range p.load(ctx, jobs) {
		if loaded.Err == nil {
			j.target.extendExclusion(*j.placed, j.cause, loaded.Session.OwnKeys())
			seen(j, loaded.Session)
			continue
		}
		p.Warn(loaded.Err.Error())
		forks := transcripts.DescendantsOf(p.Relatives, map[string]bool{j.placed.Path: true})
		for _, fork := range p.active() {
			if forks[fork.placed.Path] {
				p.drop(fork, fmt.Errorf("forks of session %s wait until it can be read, since its messages must stay out: %w", j.placed.ID, loaded.Err))
			}
		}
	}
	return ctx.Err()
}

// extendExclusion adds to what is barred for a session, and has Apply record it.
func (t *target) extendExclusion(placed transcripts.Placed, cause manifest.Cause, keys []transcripts.Key) {
	key := exclusionKey{placed.Identity(), cause}
	exclusion := t.exclusions[key]
	exclusion.Cause = cause
	exclusion.Extend(placed, keys)
	t.exclusions[key] = exclusion
	t.index.Exclude(exclusion)
	if !t.borrowed[key] {
		t.batch.Exclusions = append(t.batch.Exclusions, exclusion)
	}
}

// sessionOf returns a document's session. Of one that is in no history, it returns
// what the manifest knows.
func (p *planner) sessionOf(record *manifest.Document) (placed transcripts.Placed, exists bool) {
	if p.relatives == nil {
		p.relatives = make(map[transcripts.Identity]*transcripts.Placed, len(p.Relatives))
		for n := range p.Relatives {
			identity := p.Relatives[n].Identity()
			p.relatives[identity] = &p.Relatives[n]
			// A document from the server does not say its directory.
			identity.Dir = ""
			p.relatives[identity] = &p.Relatives[n]
		}
	}
	if found := p.relatives[record.Session]; found != nil {
		return *found, true
	}
	placed.Ref = transcripts.Ref{Agent: record.Session.Agent, ID: record.Session.ID, Dir: record.Session.Dir}
	placed.Project = p.projectAt(originOf(record).Dir)
	return placed, false
}

func (p *planner) projectAt(dir string) project.Project {
	if p.Loader.Projects == nil {
		return project.Project{Root: dir, Dir: dir}
	}
	return p.Loader.Projects.Resolve(dir)
}

// ancestors gives the path of each fork's oldest ancestor, as far as the files say.
type ancestors map[string]string

func ancestorsOf(sessions []transcripts.Placed) ancestors {
	f := ancestors{}
	for n := range sessions { // oldest first, so a parent comes before its forks
		if parent := sessions[n].ForkedFrom; parent != "" {
			f[sessions[n].Path] = f.of(parent)
		}
	}
	return f
}

func (f ancestors) of(path string) string {
	if ancestor, forked := f[path]; forked {
		return ancestor
	}
	return path
}

// learnEdits bars what the user has edited out of the sessions with the paths, or
// of their parents and forks. It passes over the planned ones, which are read anyway.
func (p *planner) learnEdits(ctx context.Context, t *target, paths []string, planned map[transcripts.Identity]bool) error {
	ancestry, concerned := ancestorsOf(p.Relatives), map[string]bool{}
	for _, path := range paths {
		concerned[ancestry.of(path)] = true
	}
	var unread []*job
	for n := range p.Relatives {
		j := &job{placed: &p.Relatives[n], target: t}
		if !concerned[ancestry.of(j.placed.Path)] || planned[j.placed.Identity()] {
			continue
		}
		if last, _ := p.recorded(j); last.Fingerprint == "" || last.Fingerprint != j.placed.Fingerprint {
			unread = append(unread, j)
		}
	}
	for _, loaded := range p.load(ctx, unread) {
		// One that cannot be read is reported when it is imported itself.
		if loaded.Err == nil {
			t.barEdited(loaded.Session)
		}
	}
	return ctx.Err()
}

// learnRelativesEdits is learnEdits for the sessions that are about to be read.
func (p *planner) learnRelativesEdits(ctx context.Context) error {
	if len(p.Relatives) == len(p.jobs) && len(p.plan.targets) == 1 {
		return nil // each is planned itself
	}
	for _, t := range p.plan.targets {
		if !p.reads(t) {
			continue
		}
		var paths []string
		planned := map[transcripts.Identity]bool{}
		for _, j := range p.active() {
			if j.target == t {
				planned[j.placed.Identity()] = true
				paths = append(paths, j.placed.Path)
			}
		}
		if err := p.learnEdits(ctx, t, paths, planned); err != nil {
			return err
		}
	}
	return nil
}

func (t *target) barEdited(session *transcripts.Session) {
	var keys []transcripts.Key
	for i := range session.Entries {
		if session.Entries[i].Edited {
			keys = append(keys, session.Entries[i].Key)
		}
	}
	if len(keys) > 0 {
		t.extendExclusion(session.Placed, manifest.EditedByUser, keys)
	}
}
