package bank

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"hmem-import/transcripts/project"
)

// DefaultPrefix starts the name of a project's bank where no plugin names one. It is that of
// Hindsight's own plugin for coding agents, so that installing it later finds the history in place.
const DefaultPrefix = "coding-agent::"

// UsedBank is a bank that has the sessions of the project at Root.
type UsedBank struct{ Bank, Root string }

// Finder asks the route's server which bank a project has there, and returns "" if it has none.
// byFolder is the bank that its checkout's name gives.
type Finder func(route Route, p project.Project, byFolder string) (string, error)

// A [Finder]'s answers where clones have each been given a bank, and where the server cannot be used at all.
var (
	ErrSeveralBanks = errors.New("the repository has several banks")
	ErrNoBankList   = errors.New("list the banks")
)

// AskServers lets the router use the network from now on, for projects with no bank on record.
func (r *Router) AskServers(find Finder) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.find = find
}

func folderBank(root string) string { return DefaultPrefix + folderName(root) }

func (r *Router) rootOf(p project.Project) string {
	if r.options.RootOf == nil {
		return p.Root
	}
	return r.options.RootOf(p)
}

// defaultBank returns the bank that the project has on record, or else the one that its first clone's name gives.
func (r *Router) defaultBank(p project.Project) (bank string, onRecord bool) {
	var used []UsedBank
	if r.options.UsedBanks != nil {
		used = r.options.UsedBanks()
	}
	root := r.rootOf(p)
	// The first release gave each clone a bank, which it keeps.
	for _, place := range append([]project.Project{p}, r.formerPlaces(p)...) {
		if own := (UsedBank{folderBank(place.Root), root}); slices.Contains(used, own) {
			return own.Bank, true
		}
	}
	if at := slices.IndexFunc(used, func(u UsedBank) bool { return u.Root == root && strings.HasPrefix(u.Bank, DefaultPrefix) }); at >= 0 {
		return used[at].Bank, true
	}
	return folderBank(root), false
}

func (r *Router) defaultDraft(p project.Project) draft {
	d := draft{perProject: true}
	d.NamedAfterProject, d.Content = true, defaultContent()
	d.Reason = "no memory plugin found, so named after the repository"
	if d.Bank, d.onRecord = r.defaultBank(p); d.onRecord && d.Bank != folderBank(p.Root) {
		d.Reason = usedReason
	}
	return d
}

const usedReason = "no memory plugin found, so the bank that the repository already has"

type found struct {
	bank string
	err  error
}

// findBank gives a project the bank that another machine, or a manifest that is lost, has used for it.
func (r *Router) findBank(d *draft, at site, what subject) error {
	p := at.project
	byFolder, byRemote := folderBank(p.Root), DefaultPrefix+p.RemoteName()
	if r.find == nil || (d.Bank == byFolder && p.RemoteName() == "") {
		return nil
	}
	route := d.Route
	if err := r.options.connect(&route, d.endpoint); err != nil {
		return err
	}
	result, asked := r.found[p.Root]
	if !asked {
		result.bank, result.err = r.find(route, p, byFolder)
		r.found[p.Root] = result
	}
	switch isDown := errors.Is(result.err, ErrNoBankList); {
	case isDown && (what.isNote() || p.RemoteName() == "" || strings.EqualFold(d.Bank, byRemote)):
		return nil // whoever uses the route meets it again, and a note is queued
	case isDown:
		return fmt.Errorf("%w; only the server knows whether %s has the bank %q or %q: try again, or name one with --bank", result.err, p.Root, d.Bank, byRemote)
	case result.err != nil || result.bank == "" || result.bank == d.Bank:
		return result.err
	}
	if reason := closedDefaultBank(at, result.bank); reason != "" && !what.isNote() {
		return fmt.Errorf("%s has the bank %q, which takes no sessions: %s", p.Root, result.bank, reason)
	}
	d.Bank, d.Reason = result.bank, usedReason
	return nil
}

// namedAsItsBank keeps a project's tag the same in all its folders, since the server consolidates by it.
func namedAsItsBank(p project.Project, route Route) project.Project {
	if route.Plugin == "" && route.Bank == route.Usual && route.Bank != folderBank(p.Root) {
		p.Name = strings.TrimSuffix(strings.TrimPrefix(route.Bank, DefaultPrefix), ".git")
	}
	return p
}
