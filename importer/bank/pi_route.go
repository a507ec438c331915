package bank

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/internal/lazy"
	"hmem-import/transcripts"
	"hmem-import/transcripts/pi"
	"hmem-import/transcripts/project"
)

func (p *piHindsight) draft(what subject) (draft, error) {
	d := draft{Route: p.base, endpoint: &p.endpoint, aliases: p.aliases}
	d.personal = p.userBank.enabled && (what.personal || !p.projectBank.enabled)
	if d.personal {
		d.Bank, d.Reason, d.Missions = p.userBank.id.Value, "its user bank, from "+p.userBank.id.Source, p.userBank.missions
	} else {
		p.nameProjectBank(&d, what)
	}
	if p.generation == piDomain && !what.isNote() {
		d.Strategy = "conversation"
	}
	inUserBank := d.personal
	d.finish = func(route *Route) {
		route.Tags = p.tagsOf(what)
		switch {
		case inUserBank || (p.userBank.enabled && route.Bank == p.userBank.id.Value):
			p.fitUserBank(route, what)
		case what.personal:
			route.Scopes, route.Recall = "shared", Filter{}
		default:
			route.Scopes = p.fillScopes(route, what)
			route.Recall.TagGroups = p.recallGroups(p.projectTags(), p.includeShared)
		}
		if !what.isNote() {
			p.checkRecords(route)
		}
	}
	return d, nil
}

func (p *piHindsight) nameProjectBank(d *draft, what subject) {
	d.Missions = p.projectBank.missions
	if id := p.projectBank.id; id.Value != "" {
		d.Bank, d.Reason = id.Value, "bankId in "+id.Source
		// A note for all projects can live here only if untagged observations are recalled.
		d.perProject = what.personal && !p.includeShared
		return
	}
	d.Bank, d.Reason, d.perProject, d.NamedAfterProject = p.derivedBank, "derived from "+p.derivedFrom, true, p.plainName
	if p.needsBank {
		d.needsBank = fmt.Errorf("%s is waiting for a bank name, and recalls nothing until it has one: "+
			"set banks.project.bankId in %s (or run /hindsight in Pi), or pass --bank",
			piHindsightName, cmp.Or(piUserFile(p.disk), inHome(".pi", "agent", "hindsight.json")))
	}
}

func (p *piHindsight) tagsOf(what subject) []string {
	switch {
	case what.personal:
		return p.agentTags()
	case what.isNote():
		return distinct(p.agentTags(), p.projectTags())
	case what.agent != transcripts.Pi:
		return p.projectTags()
	}
	return distinct(p.agentTags(), p.projectTags(), []string{"session:" + what.copies.piFiles[0]}, p.sessionMeta(what).tags)
}

// fitUserBank uses one scope with every tag that any generation filters the
// user's bank by. The plugin's own scopes do not always have one.
func (p *piHindsight) fitUserBank(route *Route, what subject) {
	scope := distinct(p.userTags, []string{"source:pi"})
	route.Tags, route.Scopes = distinct(route.Tags, scope), [][]string{scope}
	wanted := p.userTags
	if !p.knowsProjects() {
		wanted = p.agentTags()
	}
	route.Recall.TagGroups = p.recallGroups(wanted, false)
	if !what.isNote() && route.Bank == p.userBank.id.Value {
		route.Warnings = append(route.Warnings, fmt.Sprintf("%s is %s's bank for you as a person, "+
			"so a bulk import can crowd out your own notes: consider distill instead", route.Bank, piHindsightName))
	}
}

func (p *piHindsight) recallGroups(tags []string, withShared bool) []TagGroup {
	groups := []TagGroup{{Tags: tags, Match: "any_strict"}}
	if withShared {
		groups = []TagGroup{{Or: []TagGroup{groups[0], {Tags: []string{}, Match: "exact"}}}}
	}
	if len(p.excludedTags) > 0 {
		groups = append(groups, TagGroup{Not: &TagGroup{Tags: p.excludedTags, Match: "any_strict"}})
	}
	return groups
}

// The generations of pi-hindsight. Where we cannot tell, the generation is
// empty, and we write what all of them recall.
const (
	piEarly    = "early"    // every worktree has its own bank
	piWorktree = "worktree" // worktrees share the main checkout's
	piDomain   = "domain"   // one named bank, with projects told apart by tags
)

// piNames are what pi-hindsight calls a directory.
type piNames struct {
	generation               string
	repoKey, projectID       string
	derivedBank, derivedFrom string
	// plainName says that derivedBank is a folder's name with no hash.
	plainName bool
}

// installedPiGeneration reads the generation off the plugin's source, since
// its version numbers do not mark the changes.
func installedPiGeneration(d *disk, folder string) string {
	source, err := d.readStart(d.firstExisting(
		inCheckout(folder, "extensions", "banks", "banking.ts"), inCheckout(folder, "extensions", "banking.ts")))
	switch {
	case err != nil:
		return ""
	case bytes.Contains(source, []byte("projectIdStrategy")):
		return piDomain
	case bytes.Contains(source, []byte("--git-common-dir")):
		return piWorktree
	}
	return piEarly
}

// inferGeneration judges by keys that only the latest generation has, or by a
// bank that only the first would have written to.
func (p *piHindsight) inferGeneration(settings *layers) string {
	const latestKeys = "setupComplete|scope|agentUse|mentalModels|banks.coding|banks.life"
	if get[any](settings, latestKeys, nil) != nil || piDerive(settings) == "basename" {
		return piDomain
	}
	if early := piRoot(p.site, piEarly); early != piRoot(p.site, piWorktree) && p.records().banks["pi-project-"+piKey(early)] {
		return piEarly
	}
	return ""
}

func piDerive(settings *layers) string {
	return get(settings, "banks.project.derive|banks.coding.derive", "repo")
}

func namesOf(at site, settings *layers, generation string) piNames {
	root := piRoot(at, generation)
	names := piNames{generation: generation, repoKey: piKey(root), projectID: piProjectID(at, settings, root)}
	switch piDerive(settings) {
	case "cwd":
		names.derivedBank, names.derivedFrom = "pi-project-"+piKey(at.project.Dir), "the directory's path"
	case "basename":
		names.derivedBank, names.derivedFrom, names.plainName = strings.TrimSpace(folderName(root)), "the repository's name", true
	default:
		names.derivedBank, names.derivedFrom = "pi-project-"+names.repoKey, "the repository's path"
	}
	return names
}

func piRoot(at site, generation string) string {
	p := at.project
	if generation == piEarly { // it keeps symlinks
		for dir := p.Dir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if at.disk.exists(filepath.Join(dir, ".git")) {
				return dir
			}
		}
		return cmp.Or(p.Checkout, p.Dir)
	}
	if filepath.Base(p.CommonDir) == ".git" {
		return filepath.Dir(p.CommonDir)
	}
	if !filepath.IsAbs(p.Dir) && p.CommonDir == "" { // another system's path is hashed as that system wrote it
		return p.Dir
	}
	return cmp.Or(p.Checkout, p.Root)
}

// piDirs are the directories whose .pi folder can speak for a session, nearest first.
func piDirs(p project.Project) []string { return distinct([]string{p.Dir, p.Checkout, p.Root}) }

func piKey(dir string) string { return slug(folderName(dir)) + "-" + digest(dir, 12) }

var notAlphanumeric = lazy.Regexp(`[^a-z0-9]+`)

func slug(name string) string {
	const maxLength = 48
	// JavaScript lowers the dotted capital I to an i and a combining dot.
	name = strings.ToLower(strings.ReplaceAll(name, "İ", "i\u0307"))
	name = strings.Trim(notAlphanumeric.ReplaceAllString(name, "-"), "-")
	return cmp.Or(name[:min(len(name), maxLength)], "repo")
}

var (
	piRemotePrefix = lazy.Regexp(`(?i)^(https?://([^/@]+@)?|ssh://git@|git://|git@)`)
	piRemoteSuffix = lazy.Regexp(`(?i)\.git$`)
	remotePassword = lazy.Regexp(`://[^/:]*:.*@`)
)

func piProjectID(at site, settings *layers, root string) string {
	if pinned := strings.TrimSpace(get(settings, "scope.projectId", "")); pinned != "" {
		return slug(pinned)
	}
	remote := at.disk.gitConfig(at.project, "remote.origin.url")
	if remote == "" || get(settings, "scope.projectIdStrategy", "remote") == "basename" {
		return slug(folderName(root))
	}
	hasPassword := remotePassword.MatchString(remote)
	remote = piRemotePrefix.ReplaceAllString(remote, "")
	if hasPassword && strings.Contains(remote, "@") {
		// The plugin would put what is left of a password into the tag; we do not.
		return slug(at.project.Remote)
	}
	return slug(piRemoteSuffix.ReplaceAllString(remote, ""))
}

func (n piNames) knowsProjects() bool { return n.generation == piDomain || n.generation == "" }

func (n piNames) agentTags() []string {
	if n.knowsProjects() {
		return []string{"source:pi", "harness:pi"}
	}
	return []string{"source:pi"}
}

// projectTags are those of which the plugin's recall wants at least one.
func (n piNames) projectTags() []string {
	if n.knowsProjects() {
		return []string{"project:" + n.projectID, "repo:" + n.repoKey}
	}
	return []string{"repo:" + n.repoKey}
}

var piPlaceholders = []string{"{repoKey}", "{projectId}", "{sessionId}", "{cwdHash}", "{bankId}", "{projectBankId}"}

func (p *piHindsight) readScopes(settings *layers) [][]string {
	scopes, from := lookup[[][]string](settings, "observations.scopes", nil)
	for _, scope := range scopes {
		if len(distinct(scope)) == 0 {
			settings.err = cmp.Or(settings.err, fmt.Errorf("%s: observations.scopes has an empty scope: remove it", from.source))
		}
		for _, name := range placeholder.FindAllString(strings.Join(scope, " "), -1) {
			if !slices.Contains(piPlaceholders, name) {
				settings.err = cmp.Or(settings.err, fmt.Errorf("%s: observations.scopes has the unknown placeholder %s: use one of %s",
					from.source, name, strings.Join(piPlaceholders, ", ")))
			}
		}
	}
	_, bankFrom := settings.text(piProjectBankID)
	switch {
	case !get(settings, "observations.enabled", true):
		return [][]string{{"repo:{repoKey}"}}
	case len(scopes) > 0:
		return scopes
	case p.generation == piDomain:
		return [][]string{{"harness:pi"}, {"project:{projectId}"}}
	case p.generation == "" && bankFrom.source != "" && !bankFrom.inCheckout && !bankFrom.inEnv:
		// One bank for all repositories suggests the latest generation, but does not prove it.
		return [][]string{{"harness:pi"}, {"project:{projectId}"}, {"repo:{repoKey}"}}
	}
	return [][]string{{"harness:pi"}, {"repo:{repoKey}"}}
}

func (p *piHindsight) fillScopes(route *Route, what subject) [][]string {
	values := map[string]string{
		"repoKey": p.repoKey, "projectId": p.projectID, "sessionId": cmp.Or(what.session, unknown),
		"cwdHash": digest(p.project.Dir, 12), "bankId": route.Bank, "projectBankId": route.Bank,
	}
	var scopes [][]string
	for _, templates := range p.scopes {
		scope := make([]string, len(templates))
		for i, template := range templates {
			scope[i] = fill(template, values, func(literal string) string { return literal })
		}
		if !slices.ContainsFunc(scopes, func(seen []string) bool { return slices.Equal(seen, scope) }) {
			scopes = append(scopes, scope)
		}
	}
	recalled := func(tag string) bool { return slices.Contains(p.projectTags(), tag) }
	if !slices.ContainsFunc(slices.Concat(scopes...), recalled) && slices.Equal(p.base.Recall.Types, []string{"observation"}) {
		scopes = append(scopes, p.projectTags()) // or no observation would have a tag that it recalls by
	}
	return scopes
}

// piFileHashes returns the plugin's names for a session, which it takes from
// the file's path. A copy of the file is also known by where Pi wrote it.
func piFileHashes(session transcripts.Placed) []string {
	folder := "--" + piFolderEscapes.Replace(strings.TrimLeft(session.StartDir, `/\`)) + "--"
	paths := session.Paths()
	if name := filepath.Base(session.Path); strings.Contains(name, session.ID) && filepath.Base(filepath.Dir(session.Path)) != folder {
		paths = append(paths, filepath.Join(pi.AgentDir(), "sessions", folder, name))
	}
	for i, path := range paths {
		paths[i] = digest(path, 16)
	}
	return paths
}

var piFolderEscapes = strings.NewReplacer("/", "-", `\`, "-", ":", "-")
