package importer

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"hmem-import/manifest"
	"hmem-import/transcripts/project"
)

// Some banks are named after a repository's folder. This file tells apart the
// repositories that share such a name, for imports, notes and forgetting alike.

// isNamesake reports whether the manifest has the bank as another repository's.
func isNamesake(t manifest.Target, own project.Project, projectAt func(string) project.Project) bool {
	return t.Project != "" && t.Project != own.Root && projectAt(t.Project).Root != own.Root && !own.Matches(t.ProjectIdentity)
}

// origin is what the server says of the repository that a document came from.
type origin int

const (
	unknownRepository origin = iota
	thisRepository
	otherRepository
)

func (s *survey) repositoryOf(id string) string {
	remote, _ := s.documents[id].Metadata[repositoryField].(string)
	return remote
}

func (s *survey) originOf(id string, own project.Project) origin {
	switch remote := s.repositoryOf(id); {
	case remote == "" || own.Guessed():
		return unknownRepository
	case own.Matches(remote):
		return thisRepository
	}
	return otherRepository
}

func namesakeError(bank Address, own project.Project, other string) error {
	return fmt.Errorf("%s is already used by %s, which is not the same repository as %s: choose a bank for this one with --bank NAME, or give --bank %q to share it",
		bank, other, own.Root, bank.Bank)
}

// guardNamesakes keeps two repositories that merely share a name out of one bank.
func (p *planner) guardNamesakes() {
	p.dropShares(func(j *job) error {
		t, own := j.target, j.placed.Project
		switch {
		case j.route.NamedAfterProject && isNamesake(t.Target, own, p.projectAt):
			return namesakeError(t.address(), own, t.Project)
		case t.Project == "" || !own.Gone && (t.Project == own.Root || p.projectAt(t.Project).Root == own.Root):
			t.Project, t.ProjectIdentity = own.Root, own.Identity()
		}
		return nil
	})
}

// guardNamesakesOnServer is guardNamesakes for what another machine has sent.
func (p *planner) guardNamesakesOnServer(t *target) {
	p.dropShares(func(j *job) error {
		if j.target != t || !j.route.NamedAfterProject || p.hasImported(j.share()) {
			return nil
		}
		other := t.survey.usedOnlyBy(j.placed.Project, t.documents)
		if other == "" {
			return nil
		}
		t.Project = ""
		return namesakeError(t.address(), j.placed.Project, other)
	})
}

// usedOnlyBy returns another repository that sent some of the documents, if own sent none.
func (s *survey) usedOnlyBy(own project.Project, documents []*manifest.Document) string {
	byRepository := map[string]string{}
	for _, d := range documents {
		byRepository[s.repositoryOf(d.ID)] = d.ID
	}
	other := ""
	for _, remote := range slices.Sorted(maps.Keys(byRepository)) {
		switch s.originOf(byRepository[remote], own) {
		case thisRepository:
			return ""
		case otherRepository:
			other = remote
		}
	}
	return other
}

// hasImported reports whether the bank holds any of the project's sessions.
func (p *planner) hasImported(s share) bool {
	for _, checkpoints := range p.imports {
		for _, checkpoint := range checkpoints {
			if checkpoint.TargetID == s.target.ID && checkpoint.Project == s.root {
				return true
			}
		}
	}
	return slices.ContainsFunc(p.jobs, func(j *job) bool {
		return j.share() == s && len(s.target.ledger.DocumentsOf(j.placed.Identity())) > 0
	})
}

// CheckNamesake refuses a bank that is named after the project, if the manifest
// has another repository's sessions or notes in it.
func CheckNamesake(ctx context.Context, m *manifest.Manifest, bank Address, own project.Project, projects *project.Resolver) error {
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
				t.Project, t.ProjectIdentity = other.Root, other.Identity()
			}
		}
	}
	if isNamesake(t, own, projects.Resolve) {
		return namesakeError(bank, own, t.Project)
	}
	return nil
}
