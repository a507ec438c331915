package importer

import (
	"context"

	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
)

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

// families groups the sessions that were forked from one another, as far as their
// files say. It gives each one's oldest ancestor by path.
type families map[string]string

func familiesOf(sessions []transcripts.Placed) families {
	f := families{}
	for n := range sessions { // oldest first, so a parent comes before its forks
		if parent := sessions[n].ForkedFrom; parent != "" {
			f[sessions[n].Path] = f.of(parent)
		}
	}
	return f
}

func (f families) of(path string) string {
	if ancestor, forked := f[path]; forked {
		return ancestor
	}
	return path
}

// learnEdits bars what the user has edited out of the sessions with the paths, or
// of their parents and forks. It passes over those for which isRead holds.
func (p *planner) learnEdits(ctx context.Context, t *target, paths []string, isRead func(transcripts.Identity) bool) error {
	kinship, concerned := familiesOf(p.Relatives), map[string]bool{}
	for _, path := range paths {
		concerned[kinship.of(path)] = true
	}
	var unread []*job
	for n := range p.Relatives {
		j := &job{placed: &p.Relatives[n], target: t}
		if !concerned[kinship.of(j.placed.Path)] || isRead(j.placed.Identity()) {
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
		var paths []string
		planned := map[transcripts.Identity]bool{}
		for _, j := range p.active() {
			if j.target == t {
				planned[j.placed.Identity()] = true
				paths = append(paths, j.placed.Path)
			}
		}
		if !p.reads(t) {
			continue
		}
		if err := p.learnEdits(ctx, t, paths, func(session transcripts.Identity) bool { return planned[session] }); err != nil {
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
