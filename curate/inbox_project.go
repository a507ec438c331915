package curate

import (
	"path/filepath"

	"hmem-import/curate/agentsmd"
	"hmem-import/curate/internal/compare"
	"hmem-import/inbox"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

// projectInfo is what a transaction has found out about one project.
type projectInfo struct {
	agents   agent.List
	projects *project.Resolver
	project  project.Project
	settings PromoteSettings
	// err says why settings are the defaults. It stops promotion, not listing.
	err error
	// top is the checkout that takes its rules, and dir where the user works in it.
	top, dir string

	targets  map[inbox.Choice][]agentsmd.Target
	chosen   map[string][]agentsmd.Target // by path
	offers   map[offer]string
	inForce  *ruleSet
	verdicts *compare.Verdicts
}

type offer struct {
	choice inbox.Choice
	global bool
}

// projectAt returns the project at root; for "", the user's own settings and files.
func (tx *inboxTx) projectAt(root string) *projectInfo {
	if proj := tx.projects[root]; proj != nil {
		return proj
	}
	proj := &projectInfo{agents: tx.Agents, projects: tx.Projects, top: root, dir: root, verdicts: tx.verdicts, targets: map[inbox.Choice][]agentsmd.Target{}, offers: map[offer]string{}}
	proj.chosen = map[string][]agentsmd.Target{}
	if root == tx.Here.Root {
		proj.project = tx.Here
		if tx.Here.Checkout != "" {
			// In a linked worktree or a second clone, agents load the files that are there.
			proj.top, proj.dir = project.RealPath(tx.Here.Checkout), project.RealPath(tx.Here.Dir)
		}
	} else if root != "" {
		proj.project = tx.Projects.Resolve(root)
	}
	if proj.settings, proj.err = tx.Settings(proj.project); proj.err != nil {
		proj.settings = PromoteSettings{Redactor: &redact.Redactor{}}
	}
	tx.projects[root] = proj
	return proj
}

// files returns the files that a destination stands for.
func (proj *projectInfo) files(choice inbox.Choice) []agentsmd.Target {
	targets, known := proj.targets[choice]
	switch {
	case known:
	case choice == inbox.Global:
		targets = agentsmd.GlobalTargets(proj.agents)
	case proj.settings.File != "":
		targets = []agentsmd.Target{agentsmd.ChosenTarget(proj.agents, proj.inCheckout(proj.settings.File), proj.dir)}
	case proj.top != "":
		targets = agentsmd.ProjectTargets(proj.agents, proj.top, proj.dir)
	}
	proj.targets[choice] = targets
	return targets
}

// inCheckout moves a path in the main checkout, or in another clone, into the checkout in use.
func (proj *projectInfo) inCheckout(path string) string {
	from := proj.project.Root
	if there := proj.projects.Resolve(filepath.Dir(path)); there.Root == from && there.Checkout != "" && there.Clone().Root != proj.project.Clone().Root {
		from = there.Checkout
	} else if there.Root == from {
		from = there.Clone().Root
	}
	if rel, err := filepath.Rel(from, path); err == nil && filepath.IsLocal(rel) && !project.Within(path, proj.top) {
		return filepath.Join(proj.top, rel)
	}
	return path
}

func (proj *projectInfo) rules() *ruleSet {
	if proj.inForce == nil {
		// A file that cannot be read is reported when a rule is to go into it.
		rules, _ := agentsmd.InForce(proj.agents, proj.dir)
		proj.inForce = newRuleSet(rules, proj.verdicts, proj.settings.Redactor)
	}
	return proj.inForce
}
