package importer

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"hmem-import/importer/bank"
	"hmem-import/importer/hindsight"
	"hmem-import/importer/internal/cut"
	"hmem-import/transcripts/project"
)

// NewBankFinder returns a [bank.Finder] that goes by the repository which each document names.
func NewBankFinder(ctx context.Context, clientFor func(bank.Route) (*hindsight.Client, error)) bank.Finder {
	servers := map[string]*bankFinder{}
	return func(route bank.Route, p project.Project, byFolder string) (string, error) {
		f := servers[route.Server]
		if f == nil {
			f = &bankFinder{samples: map[string]map[string]hindsight.Document{}}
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
		return f.find(ctx, p, route.Bank, byFolder)
	}
}

// bankFinder searches one server.
type bankFinder struct {
	client  *hindsight.Client
	banks   []string
	err     error
	samples map[string]map[string]hindsight.Document
}

func (f *bankFinder) find(ctx context.Context, p project.Project, byName, byFolder string) (string, error) {
	// The first release always went by the folder, and a bank that it made is kept.
	exists, err := f.client.Bank(byFolder).IsAmong(ctx, f.banks)
	if exists {
		s := &remoteState{}
		s.documents, err = f.client.Bank(byFolder).Documents(ctx)
		if other := s.usedOnlyBy(p, maps.Keys(s.documents)); other == "" || p.NeedsHistoryFor(project.ID(other)) {
			return byFolder, err
		}
	}
	if err != nil || p.RemoteName() == "" {
		return byName, err
	}
	names := slices.Sorted(slices.Values(f.banks))
	if at := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, byName) }); at >= 0 {
		byName = names[at]
		names = slices.Insert(names, 0, byName)
	}
	taken := false
	for _, name := range names {
		if _, asked := f.samples[name]; !asked && strings.HasPrefix(name, bank.DefaultPrefix) {
			if f.samples[name], err = f.client.Bank(name).SomeDocuments(ctx, cut.IDPrefix); err != nil {
				delete(f.samples, name)
				return "", err
			}
		}
		s := &remoteState{documents: f.samples[name]}
		for id := range s.documents {
			remote := project.ID(strings.ToLower(s.repositoryOf(id)))
			// Projects made from one template share a first commit, so that counts only under the project's name.
			if remote.IsCommit() && name == byName && p.Is(remote) || !remote.IsCommit() && p.HasHad(remote) {
				return name, nil
			}
			taken = taken || (name == byName && remote != "" && !p.NeedsHistoryFor(remote))
		}
	}
	if taken {
		return "", nil
	}
	return byName, nil
}
