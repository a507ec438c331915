package importer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"hmem-import/importer/bank"
	"hmem-import/importer/hindsight"
	"hmem-import/transcripts/project"
)

// NewBankFinder returns a [bank.Finder] that goes by the repository which each document names.
func NewBankFinder(ctx context.Context, clientFor func(bank.Route) (*hindsight.Client, error)) bank.Finder {
	servers := map[string]*bankFinder{}
	return func(route bank.Route, p project.Project, byFolder string) (string, error) {
		f := servers[route.Server]
		if f == nil {
			f = &bankFinder{repositories: map[string][]project.ID{}}
			if f.client, f.err = clientFor(route); f.err == nil {
				f.banks, f.err = f.client.Banks(ctx)
			}
			servers[route.Server] = f
		}
		if errors.Is(f.err, hindsight.ErrBanksForbidden) {
			return byFolder, nil // such a key was made for the bank that is in use
		} else if f.err != nil {
			return "", f.err
		}
		return f.find(ctx, p, byFolder)
	}
}

// bankFinder searches one server.
type bankFinder struct {
	client       *hindsight.Client
	banks        []string
	err          error
	repositories map[string][]project.ID // by bank
}

func (f *bankFinder) find(ctx context.Context, p project.Project, byFolder string) (string, error) {
	exists, err := f.client.Bank(byFolder).IsAmong(ctx, f.banks)
	if exists {
		s := &remoteState{}
		s.documents, err = f.client.Bank(byFolder).Documents(ctx)
		if other := s.usedOnlyBy(p, maps.Keys(s.documents)); other == "" || p.NeedsHistoryFor(project.ID(other)) {
			return byFolder, err
		}
	}
	if err != nil || p.RemoteName() == "" {
		return "", err
	}
	byName := bank.DefaultPrefix + p.RemoteName()
	if at := slices.IndexFunc(f.banks, func(name string) bool { return strings.EqualFold(name, byName) }); at >= 0 {
		byName = f.banks[at]
	}
	return f.search(ctx, p, byName)
}

// search looks through the default banks of all projects. One with the remote's name counts unless it
// is another's, since it may hold only markers or a plugin's documents.
func (f *bankFinder) search(ctx context.Context, p project.Project, byName string) (string, error) {
	var own []string
	namesake := ""
	for _, name := range slices.Sorted(slices.Values(f.banks)) {
		ids, err := f.repositoriesIn(ctx, name)
		if err != nil {
			return "", err
		}
		// Projects made from one template share a first commit, so that counts only under the project's name.
		if slices.ContainsFunc(ids, func(id project.ID) bool {
			return !id.IsCommit() && p.HasHad(id) || id.IsCommit() && name == byName && p.Is(id)
		}) {
			own = append(own, name)
		} else if name == byName && !slices.ContainsFunc(ids, func(id project.ID) bool { return !p.NeedsHistoryFor(id) }) {
			namesake = name
		}
	}
	switch {
	case slices.Contains(own, byName):
		return byName, nil
	case len(own) > 1:
		return "", fmt.Errorf("%w, %q: choose one for %s with --bank", bank.ErrSeveralBanks, own, p.Root)
	case len(own) == 1:
		return own[0], nil
	}
	return namesake, nil
}

// repositoriesIn returns those that some of a default bank's documents came from.
func (f *bankFinder) repositoriesIn(ctx context.Context, name string) ([]project.ID, error) {
	ids, asked := f.repositories[name]
	if asked || !strings.HasPrefix(name, bank.DefaultPrefix) {
		return ids, nil
	}
	documents, err := f.client.Bank(name).SomeDocuments(ctx, bank.ImportTag)
	if err != nil {
		return nil, err
	}
	s := &remoteState{documents: documents}
	for document := range documents {
		if id := project.ID(strings.ToLower(s.repositoryOf(document))); id != "" && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	f.repositories[name] = ids
	return ids, nil
}
