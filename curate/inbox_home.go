package curate

import (
	"path/filepath"

	"hmem-import/curate/agentsmd"
	"hmem-import/curate/internal/compare"
	"hmem-import/inbox"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

// home is what a visit has found out about one project.
type home struct {
	project  project.Project
	settings PromoteSettings
	// err says why settings are the defaults. It stops promotion, not listing.
	err error
	// top is the checkout that takes its rules, and dir where the user works in it.
	top, dir string

	targets  map[inbox.Choice][]agentsmd.Target
	offers   map[offer]string
	inForce  *ruleSet
	verdicts *compare.Verdicts
}

type offer struct {
	choice inbox.Choice
	global bool
}

// home returns the project at root; for "", the user's own settings and files.
func (v *visit) home(root string) *home {
	if h := v.homes[root]; h != nil {
		return h
	}
	h := &home{top: root, dir: root, verdicts: v.verdicts, targets: map[inbox.Choice][]agentsmd.Target{}, offers: map[offer]string{}}
	if root == v.Here.Root {
		h.project = v.Here
		if v.Here.Checkout != "" {
			// In a linked worktree, agents load that worktree's files.
			h.top, h.dir = project.RealPath(v.Here.Checkout), project.RealPath(v.Here.Dir)
		}
	} else if root != "" {
		h.project = v.Projects.Resolve(root)
	}
	if h.settings, h.err = v.Settings(h.project); h.err != nil {
		h.settings = PromoteSettings{Redactor: &redact.Redactor{}}
	}
	v.homes[root] = h
	return h
}

// files returns the files that a destination stands for.
func (h *home) files(choice inbox.Choice) []agentsmd.Target {
	targets, known := h.targets[choice]
	switch {
	case known:
	case choice == DestGlobal:
		targets = agentsmd.GlobalTargets()
	case h.settings.File != "":
		targets = []agentsmd.Target{agentsmd.ChosenTarget(h.inCheckout(h.settings.File), h.dir)}
	case h.top != "":
		targets = agentsmd.ProjectTargets(h.top, h.dir)
	}
	h.targets[choice] = targets
	return targets
}

// inCheckout moves a path in the main checkout into the worktree in use.
func (h *home) inCheckout(path string) string {
	if rel, err := filepath.Rel(h.project.Root, path); err == nil && filepath.IsLocal(rel) && !project.Within(path, h.top) {
		return filepath.Join(h.top, rel)
	}
	return path
}

func (h *home) rules() *ruleSet {
	if h.inForce == nil {
		// A file that cannot be read is reported when a rule is to go into it.
		rules, _ := agentsmd.InForce(h.dir)
		h.inForce = newRuleSet(rules, h.verdicts, h.settings.Redactor)
	}
	return h.inForce
}
