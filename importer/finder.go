package importer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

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
			f = &bankFinder{}
			if f.client, f.err = clientFor(route); f.err == nil {
				f.banks, f.err = f.client.Banks(ctx)
			}
			servers[route.Server] = f
		}
		if errors.Is(f.err, hindsight.ErrBanksForbidden) {
			return byFolder, nil // such a key was made for the bank that is in use
		} else if f.err != nil {
			return "", fmt.Errorf("%w: %w", bank.ErrNoBankList, f.err)
		}
		return f.find(ctx, p, byFolder)
	}
}

// bankFinder searches one server.
type bankFinder struct {
	client *hindsight.Client
	banks  []string
	err    error
	// repositories holds a []project.ID for each bank that has been asked.
	repositories sync.Map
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
	// The remote's name is the likeliest, and spares the search.
	named := slices.DeleteFunc(slices.Clone(f.banks), func(name string) bool { return !strings.EqualFold(name, bank.DefaultPrefix+p.RemoteName()) })
	own, err := f.search(ctx, p, named)
	if err == nil && len(own) == 0 {
		own, err = f.search(ctx, p, f.banks)
	}
	switch {
	case err != nil:
		return "", fmt.Errorf("look for the bank of %s: %w; try again, or name one with --bank", p.Root, err)
	case len(own) > 1:
		return "", fmt.Errorf("%w, %q: choose one for %s with --bank", bank.ErrSeveralBanks, own, p.Root)
	case len(own) == 1:
		return own[0], nil
	}
	return "", nil
}

// search returns those of the banks that are default ones, and the project's.
func (f *bankFinder) search(ctx context.Context, p project.Project, banks []string) ([]string, error) {
	const atOnce = 8
	own := make([]string, len(banks))
	requests, ctx := errgroup.WithContext(ctx)
	requests.SetLimit(atOnce)
	for n, name := range banks {
		if strings.HasPrefix(name, bank.DefaultPrefix) {
			requests.Go(func() error {
				isOwn, err := f.isBankOf(ctx, p, name)
				if isOwn {
					own[n] = name
				}
				return err
			})
		}
	}
	err := requests.Wait()
	return slices.Sorted(slices.Values(slices.DeleteFunc(own, func(name string) bool { return name == "" }))), err
}

// isBankOf goes by the repositories that some of a bank's documents came from or, if it has none, by its markers.
func (f *bankFinder) isBankOf(ctx context.Context, p project.Project, name string) (bool, error) {
	known, asked := f.repositories.Load(name)
	ids, _ := known.([]project.ID)
	if !asked {
		documents, err := f.client.Bank(name).SomeDocuments(ctx, bank.ImportTag)
		if err != nil {
			return false, err
		}
		s := &remoteState{documents: documents}
		for document := range documents {
			if id := project.ID(strings.ToLower(s.repositoryOf(document))); !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
		f.repositories.Store(name, ids)
	}
	if len(ids) == 0 {
		return f.client.Bank(name).HasMarkersOf(ctx, string(p.ID()))
	}
	// Projects made from one template share a first commit, so that counts only under the project's name.
	return slices.ContainsFunc(ids, func(id project.ID) bool {
		return !id.IsCommit() && p.HasHad(id) || id.IsCommit() && strings.EqualFold(name, bank.DefaultPrefix+p.RemoteName()) && p.Is(id)
	}), nil
}
