package bank

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"

	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
)

// Options are the user's own settings, which beat the plugins'.
type Options struct {
	// ServerFlag beats everything. Server, from the user's file, beats a
	// plugin's server but not the environment where no plugin serves the agent.
	ServerFlag, Server Setting
	Key                Secret
	// Bank and UserBank change the bank only; tags and scopes still follow the plugin.
	Bank, UserBank Setting
	// Like routes every session as this agent's plugin would.
	Like transcripts.Agent
	// Plugins says which plugin an agent uses: a plugin's name, for pi-hindsight
	// perhaps with ":" and a generation, or "none". It counts as installed.
	Plugins map[transcripts.Agent]string
	// TrustedServers may get the user's key and history although only a checkout names them.
	TrustedServers []string
	AllowPlainHTTP bool
	// Preferences returns the settings that may differ by project. It may be nil.
	Preferences func(project.Project) (Preferences, error)
	// FormerPlaces returns where a directory was before its checkout moved, RootOf the root
	// that a clone shares with the others, and UsedBanks what is on record. All may be nil.
	FormerPlaces func(project.Project) []project.Project
	RootOf       func(project.Project) string
	UsedBanks    func() []UsedBank
}

// Preferences are the user's settings for one project.
type Preferences struct {
	Tags     []string
	Entities []Entity
	Content  ContentChoice
	// ExcludePaths are directories or patterns, and ExcludeSessions ids.
	ExcludePaths, ExcludeSessions []string
}

// Router finds routes. It remembers what it has read, so make a new one to see
// changes on disk. It is safe for concurrent use.
type Router struct {
	options Options

	mu          sync.Mutex
	disk        *disk
	setups      map[setupKey]*setup
	preferences map[string]preferencesResult // by checkout
	find        Finder
	found       map[string]found // by clone
}

type preferencesResult struct {
	Preferences
	err error
}

// NewRouter returns a router. It reads nothing until it is asked.
func NewRouter(options Options) *Router {
	return &Router{
		options:     options,
		disk:        newDisk(),
		setups:      map[setupKey]*setup{},
		preferences: map[string]preferencesResult{},
		found:       map[string]found{},
	}
}

// Route returns where a session goes. An error says what the user must set or
// repair first, in the same words for all sessions that it concerns.
func (r *Router) Route(session transcripts.Placed) (Route, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	served := r.setupOf(cmp.Or(r.options.Like, session.Agent), session.Project)
	if r.options.Like != "" && served.err == nil && len(served.active) == 0 {
		return Route{}, fmt.Errorf("--like %s: no memory plugin serves %[1]s in %s: install one, or use --bank in place of --like",
			r.options.Like, session.Project.Root)
	}
	if session.Project.Root == "" && r.options.Bank.Value == "" {
		return Route{}, errors.New("the session recorded no directory: name a bank with --bank")
	}
	route, err := r.route(served, subjectOf(session))
	if err != nil {
		return Route{}, err
	}
	if session.Project.Guessed() {
		route.Warnings = append(route.Warnings, fmt.Sprintf(
			"%s no longer exists, so it counts as a project of its own: if it has moved, add --assign OLD=DIR", session.Project.Dir))
	}
	return route, nil
}

// Note returns where a promoted note goes: to the project's bank, or if global
// to the user's. It follows the plugin of agent, or where that has none or would
// not recall the note, of the first agent whose plugin would. See [Route.Unrecalled].
func (r *Router) Note(p project.Project, agent transcripts.Agent, global bool) (Route, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	what, agents := subject{personal: global}, slices.Insert(Agents(), 0, cmp.Or(r.options.Like, agent, pluginTable[0].agent))
	var unrecalled []Route
	for _, each := range agents {
		served := r.setupOf(each, p)
		if served.err == nil && len(served.active) == 0 {
			continue
		}
		route, err := r.route(served, what)
		if route.Unrecalled == "" {
			return route, err
		}
		unrecalled = append(unrecalled, route)
	}
	if len(unrecalled) > 0 {
		return unrecalled[0], nil
	}
	return r.route(r.setupOf(agents[len(agents)-1], p), what)
}

// Recall returns the banks that agent searches while it works in p: the
// project's, then the user's if there is one.
func (r *Router) Recall(p project.Project, agent transcripts.Agent) ([]Route, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	served := r.setupOf(cmp.Or(r.options.Like, agent), p)
	first, err := r.route(served, subject{})
	if err != nil {
		return nil, err
	}
	second, err := r.route(served, subject{personal: true})
	if err != nil || second.Bank == first.Bank || second.Unrecalled != "" || r.options.Bank.Value != "" {
		return []Route{first}, err
	}
	return []Route{first, second}, nil
}

func (r *Router) route(served *setup, what subject) (Route, error) {
	preferences, err := r.preferencesOf(served.project)
	if err != nil {
		return Route{}, err
	}
	d, err := r.draftOf(served, what)
	if err != nil {
		return Route{}, err
	}
	if len(served.active) == 0 && !d.onRecord && !what.personal && r.options.Bank.Value == "" {
		if err := r.findBank(&d, served.site, what); err != nil {
			return Route{}, err
		}
	}
	usual := d.Route
	if err := r.chooseBank(&d, what); err != nil {
		return Route{}, err
	}
	route := d.Route
	route.Usual = usual.Bank
	route.ProjectsOwn = usual.NamedAfterProject && (route.Bank == usual.Bank || strings.HasPrefix(route.Bank, DefaultPrefix))
	route.Copies, route.ByFolder = what.copies, d.NamedAfterProject || d.perProject && r.options.Bank.Value == ""
	if d.finish != nil {
		d.finish(&route)
	}
	addOwnTags(&route, namedAsItsBank(served.project, route), what)
	route.Tags = distinct(route.Tags, preferences.Tags)
	makeStorable(&route)
	route.Entities = slices.Concat(route.Entities, preferences.Entities)
	route.Content = route.Content.with(preferences.Content)
	if d.personal {
		route.Missions = route.Missions.or(personalMissions)
	}
	route.Missions = route.Missions.or(projectMissions)
	if route.KeepBankConfig {
		route.Missions = Missions{}
	}
	if err := r.options.connect(&route, d.endpoint); err != nil {
		return Route{}, err
	}
	if err := CheckName(route.Bank); err != nil {
		return Route{}, fmt.Errorf("%w (%s): name another with --bank", err, route.Reason)
	}
	return route, nil
}

// draftOf asks the plugin that serves the agent. Two plugins can both be
// satisfied only when the user names the bank and there is one server.
func (r *Router) draftOf(served *setup, what subject) (draft, error) {
	if served.err != nil {
		return draft{}, served.err
	}
	if len(served.active) == 0 {
		return r.defaultDraft(served.project), nil
	}
	var joint draft
	for i, each := range served.active {
		d, err := each.draft(what)
		if err != nil {
			return draft{}, err
		}
		d.Plugin = each.name
		if off := each.optOut(subject{}); off.noRecall && (off.everywhere || !what.personal) {
			d.Unrecalled = "nothing would recall a note here (" + off.reason + "): switch the plugin on, or name a bank with --bank"
		}
		if i == 0 {
			joint = d
			continue
		}
		oneServer := firstSet(r.options.ServerFlag, r.options.Server).Value != "" ||
			sameServer(joint.endpoint.server.Value, d.endpoint.server.Value)
		if r.options.Bank.Value == "" || !oneServer {
			return draft{}, served.conflict()
		}
		joint = joint.alsoFor(d)
	}
	return joint, nil
}

// alsoFor adds the tags that a second plugin needs.
func (d draft) alsoFor(other draft) draft {
	first := d.finish
	d.Plugin += " and " + other.Plugin
	d.KeepBankConfig = d.KeepBankConfig || other.KeepBankConfig
	d.finish = func(route *Route) {
		if first != nil {
			first(route)
		}
		if other.Bank = route.Bank; other.finish != nil {
			other.finish(&other.Route)
		}
		route.Tags = distinct(route.Tags, other.Tags)
	}
	return d
}

func (r *Router) chooseBank(d *draft, what subject) error {
	named := r.options.Bank
	if what.personal {
		named = firstSet(r.options.UserBank, named)
	}
	switch {
	case named.Value != "":
		d.Bank, d.Reason, d.NamedAfterProject, d.Unrecalled = named.Value, "named by "+named.Source, false, ""
		if meant, ok := d.aliases[named.Value]; ok {
			d.Bank, d.Reason = meant, fmt.Sprintf("what %s calls %q, %s", d.Plugin, named.Value, d.Reason)
		}
		d.personal = d.personal || named == r.options.UserBank
	case what.personal && (d.perProject || d.needsBank != nil):
		useOwnUserBank(d)
	case d.needsBank != nil:
		return d.needsBank
	}
	return nil
}

// CheckName reports whether the server would take a name for a bank.
func CheckName(bank string) error {
	const maxBankBytes = 192
	unfit := func(r rune) bool { return r == '/' || unicode.IsControl(r) }
	if strings.Trim(bank, ". ") == "" || len(bank) > maxBankBytes || strings.ContainsFunc(bank, unfit) {
		return fmt.Errorf("%q cannot be a bank's name, which has up to %d bytes and no slash or control character", bank, maxBankBytes)
	}
	return nil
}

func (r *Router) preferencesOf(p project.Project) (Preferences, error) {
	p = p.Clone()
	result, ok := r.preferences[cmp.Or(p.Checkout, p.Root)]
	if !ok && r.options.Preferences != nil {
		result.Preferences, result.err = r.options.Preferences(p)
		r.preferences[cmp.Or(p.Checkout, p.Root)] = result
	}
	return result.Preferences, result.err
}

func subjectOf(session transcripts.Placed) subject {
	plugins := pluginsOf(session.Agent)
	what := subject{
		agent:   session.Agent,
		harness: plugins.harnesses[0],
		session: session.ID,
		parent:  session.SubagentOf,
		persona: session.Persona,
		started: session.Started,
		copies:  Copies{session: session.ID},
	}
	if plugins.fileHashes != nil {
		what.copies.piFiles = plugins.fileHashes(session)
	}
	return what
}

const defaultUserBank = "hmem-user"

// useOwnUserBank places a global note where the plugin has no bank for one.
func useOwnUserBank(d *draft) {
	d.Bank, d.NamedAfterProject, d.personal = defaultUserBank, false, true
	d.Reason, d.Missions = "the default bank for global notes", Missions{}
	if d.Plugin == "" {
		return
	}
	remedy := `promote it to AGENTS.md or for one project, or name a bank that your agent reads as "user_bank" in your settings`
	if strings.HasPrefix(d.Plugin, piHindsightName) {
		remedy = "enable banks.user in its settings"
	}
	d.Unrecalled = fmt.Sprintf("%s reads no bank in every project, so it would never recall a global note: %s", d.Plugin, remedy)
}
