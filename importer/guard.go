package importer

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"hmem-import/importer/hindsight"
	"hmem-import/importer/internal/cut"
	"hmem-import/manifest"
	"hmem-import/transcripts/project"
)

// guard drops the sessions that would go to a bank the user may not mean.
func (p *planner) guard(ctx context.Context) error {
	p.guardNameClashes()
	for _, t := range p.plan.targets {
		if err := hindsight.CheckNewBank(t.Bank); err != nil && t.ID == 0 && p.Contact == Never {
			p.Warn(fmt.Sprintf("unless the bank exists, the import will stop: %v", err))
		}
	}
	if p.AcceptMove == nil {
		return nil
	}
	known, err := p.Manifest.Targets(ctx)
	if err != nil {
		return err
	}
	return p.guardMoves(known)
}

// projectInBank is a project's part in one target.
type projectInBank struct {
	target *target
	root   string
}

func (j *job) projectInBank() projectInBank {
	return projectInBank{target: j.target, root: j.placed.Project.Root}
}

// dropProjects drops every job of the projects for which check gives an error. It
// asks once for each project and bank.
func (p *planner) dropProjects(check func(*job) error) {
	verdicts := map[projectInBank]error{}
	for _, j := range p.active() {
		err, asked := verdicts[j.projectInBank()]
		if !asked {
			err = check(j)
			verdicts[j.projectInBank()] = err
		}
		if err != nil {
			p.drop(j, err)
		}
	}
}

// guardOnServer drops the sessions that the server shows the bank to be unfit for.
func (p *planner) guardOnServer(t *target) {
	p.dropProjects(func(j *job) error {
		if j.target != t {
			return nil
		}
		return t.remote.unusable
	})
	p.guardNameClashesOnServer(t)
}

// guardMoves stops a project whose sessions went to one bank and now resolve to
// another, since all of them would be sent and paid for again.
func (p *planner) guardMoves(known []manifest.Target) error {
	moves := map[projectInBank]Move{}
	for _, j := range p.active() {
		earlier := p.imports[j.placed.Identity()]
		if _, here := p.recorded(j); here || len(earlier) == 0 {
			continue
		}
		from := known[slices.IndexFunc(known, func(t manifest.Target) bool { return t.ID == earlier[0].TargetID })]
		moves[j.projectInBank()] = Move{Project: j.placed.Project.Root, From: addressOf(from), To: j.target.address()}
	}
	var failure error
	p.dropProjects(func(j *job) error {
		move, moved := moves[j.projectInBank()]
		if !moved || failure != nil {
			return nil
		}
		var accepted bool
		if accepted, failure = p.AcceptMove(move); accepted {
			return nil
		}
		return fmt.Errorf("the sessions of %s went to %s, and would now go to %s: add --yes to import them there too, or keep the old place with --server %s --bank %q",
			move.Project, move.From, move.To, move.From.Server, move.From.Bank)
	})
	return failure
}

// Some banks are named after a repository or its folder. What follows tells apart the
// repositories that share such a name, for imports, notes and forgetting alike.

// nameClashes reports whether the manifest has the bank as another repository's.
func nameClashes(t manifest.Target, own project.Project, projectAt func(string) project.Project) bool {
	return t.Project != "" && t.Project != own.Root && projectAt(t.Project).Root != own.Root && !own.Is(t.ProjectIdentity)
}

// origin is what the server says of the repository that a document came from.
type origin int

const (
	unknownRepository origin = iota
	thisRepository
	// relatedRepository is one of its remotes, but not the origin.
	relatedRepository
	otherRepository
)

func (s *remoteState) repositoryOf(id string) string {
	remote, _ := s.documents[id].Metadata[repositoryField].(string)
	return remote
}

func (s *remoteState) originOf(id string, own project.Project) origin {
	switch remote := s.repositoryOf(id); {
	case remote == "" || own.Guessed():
		return unknownRepository
	case strings.EqualFold(remote, own.Remote) || own.HasHad(project.ID(strings.ToLower(remote))):
		return thisRepository
	case own.Is(project.ID(remote)) || own.HasRemote(remote):
		return relatedRepository
	}
	return otherRepository
}

func nameClashError(bank Address, own project.Project, other string) error {
	return fmt.Errorf("%s is already used by %s, which is not the same repository as %s: choose a bank for this one with --bank NAME, or give --bank %q to share it",
		bank, other, own.Root, bank.Bank)
}

// guardNameClashes keeps two repositories that merely share a name out of one bank.
func (p *planner) guardNameClashes() {
	p.dropProjects(func(j *job) error {
		t, own := j.target, j.placed.Project
		switch {
		case j.route.NamedAfterProject && nameClashes(t.Target, own, p.projectAt):
			return nameClashError(t.address(), own, t.Project)
		case t.Project == "" || !own.Gone && (t.Project == own.Root || p.projectAt(t.Project).Root == own.Root):
			t.Project, t.ProjectIdentity = own.Root, own.ID()
		}
		return nil
	})
}

// guardNameClashesOnServer is guardNameClashes for what another machine has sent.
func (p *planner) guardNameClashesOnServer(t *target) {
	p.dropProjects(func(j *job) error {
		if j.target != t || !j.route.NamedAfterProject || p.hasImported(j.projectInBank()) {
			return nil
		}
		other := t.remote.usedOnlyBy(j.placed.Project, maps.Keys(t.remote.documents))
		if other == "" {
			return nil
		}
		if t.Project = ""; j.placed.Project.NeedsHistoryFor(project.ID(other)) {
			return fmt.Errorf("%s is used by the repository that begins with %s, and the shallow clone %s does not show whether it is that one: run `git fetch --unshallow`, or name its bank with --bank",
				t.address(), other, j.placed.Project.Clone().Root)
		}
		return nameClashError(t.address(), j.placed.Project, other)
	})
}

// usedOnlyBy returns another repository that sent some of the documents, if own sent none.
func (s *remoteState) usedOnlyBy(own project.Project, documents iter.Seq[string]) string {
	byRepository := map[string]string{}
	for id := range documents {
		if strings.HasPrefix(id, cut.IDPrefix) {
			byRepository[s.repositoryOf(id)] = id
		}
	}
	other := ""
	for _, remote := range slices.Sorted(maps.Keys(byRepository)) {
		switch {
		case s.originOf(byRepository[remote], own) == unknownRepository:
		case own.Is(project.ID(remote)):
			return ""
		default:
			other = remote
		}
	}
	return other
}

// hasImported reports whether the bank holds any of the project's sessions.
func (p *planner) hasImported(s projectInBank) bool {
	for _, checkpoints := range p.imports {
		for _, checkpoint := range checkpoints {
			if checkpoint.TargetID == s.target.ID && checkpoint.Project == s.root {
				return true
			}
		}
	}
	return slices.ContainsFunc(p.jobs, func(j *job) bool {
		return j.projectInBank() == s && len(s.target.index.DocumentsOf(j.placed.Identity())) > 0
	})
}

// CheckNameClash refuses a bank that is named after the project, if the manifest
// has another repository's sessions or notes in it.
func CheckNameClash(ctx context.Context, m *manifest.Manifest, bank Address, own project.Project, projects *project.Resolver) error {
	targets, err := m.Targets(ctx)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(targets, func(t manifest.Target) bool { return addressOf(t) == bank })
	if at < 0 {
		return nil
	}
	t := targets[at]
	if t.Project == "" { // it has taken only notes
		notes, err := m.Documents(ctx, t.ID)
		if err != nil {
			return err
		}
		for _, note := range notes {
			if other := projects.Resolve(note.Project); note.IsNote() && note.State != manifest.DocumentDeleted && !other.Gone && other.Root != own.Root {
				t.Project, t.ProjectIdentity = other.Root, other.ID()
			}
		}
	}
	if nameClashes(t, own, projects.Resolve) {
		return nameClashError(bank, own, t.Project)
	}
	return nil
}
