// Package bank decides where a session or a promoted note goes: to the server
// and bank, and under the tags, at which the user's live memory plugin will
// recall it.
//
// Make a [Router], ask [Router.OptOut] whether a session may be used at all,
// then [Router.Route] where it goes. The router reads the plugins' own files
// and variables, once for each directory. It writes nothing, and opens no
// connection before [Router.AskServers].
//
// Each plugin has one file that restates its rules for names. To add one,
// implement plugin and enter it in table.go.
package bank

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"hmem-import/transcripts/project"
)

// Route says where something goes, and in what shape.
type Route struct {
	// Server is a normalised URL with no trailing slash.
	Server string
	// Key is empty unless it was set for Server.
	Key  Key
	Bank string
	// Plugin is empty when none serves the agent.
	Plugin string
	// Reason tells the user why it is this bank.
	Reason string
	// ServerSource and KeySource name the file, variable or flag in effect.
	ServerSource, KeySource string
	// NamedAfterProject says that Bank comes from a name alone, so that
	// an unrelated repository of that name would share it.
	NamedAfterProject bool
	// Usual is the bank that it would be if the user named none. ProjectsOwn is
	// NamedAfterProject, and also holds if the user has named such a bank.
	Usual       string `json:"-"`
	ProjectsOwn bool   `json:"-"`
	// ByFolder says that the bank depends on where the checkout is, or on its name.
	ByFolder bool `json:"-"`

	Tags []string
	// Scopes is the value of observation_scopes: nil, "shared" or [][]string.
	Scopes   any
	Entities []Entity
	Strategy string
	// Context, if set, is the context under which the plugin looks for notes.
	Context string
	Content Content
	// Missions suit the bank, should we be the one to create it.
	Missions Missions
	// KeepBankConfig says that the user has told the plugin to leave the bank's
	// missions and strategies alone, which binds us too.
	KeepBankConfig bool `json:"-"`
	// Metadata is what the user has the plugin add to every document.
	Metadata map[string]string `json:"-"`
	// Recall is the filter that the plugin searches this bank with.
	Recall Filter

	Warnings []string
	// Held is why the session must be skipped: the plugin's own records say that
	// it has stored or queued the session for this bank.
	Held string
	// Unrecalled is why the plugin would never recall a note from here, with the remedy.
	Unrecalled string `json:"-"`
	// Copies recognises a plugin's documents of the session on the server.
	Copies Copies `json:"-"`
}

// NeedsObservations reports whether the plugin finds nothing but what the server
// has consolidated. hindsight-coding-agents also reflects, which draws on facts.
func (r Route) NeedsObservations() bool {
	return slices.Equal(r.Recall.Types, []string{"observation"}) && r.Plugin != codingAgentsName
}

// Entity is a name that every document of a route is linked to.
type Entity struct {
	Text string `json:"text"`
	Type string `json:"type,omitempty"`
}

// Filter holds the fields of a recall request that select memories.
type Filter struct {
	Types     []string   `json:"types,omitempty"`
	Tags      []string   `json:"tags,omitempty"`
	TagsMatch string     `json:"tags_match,omitempty"`
	TagGroups []TagGroup `json:"tag_groups,omitempty"`
}

// TagGroup is a condition on tags: Tags with Match, or one of And, Or and Not.
type TagGroup struct {
	Tags  []string   `json:"tags,omitzero"`
	Match string     `json:"match,omitempty"`
	And   []TagGroup `json:"and,omitempty"`
	Or    []TagGroup `json:"or,omitempty"`
	Not   *TagGroup  `json:"not,omitempty"`
}

func prefixed(prefix string, values []string) []string {
	result := make([]string, len(values))
	for i, value := range values {
		result[i] = prefix + value
	}
	return result
}

// distinct joins lists in order, without repeats or empty strings.
func distinct(lists ...[]string) []string {
	var result []string
	for _, list := range lists {
		result = slices.Grow(result, len(list))
		for _, value := range list {
			if value != "" && !slices.Contains(result, value) {
				result = append(result, value)
			}
		}
	}
	return result
}

// ImportTag is on every document of a session.
const ImportTag = "import:historical"

// addOwnTags says where a document came from. Without a scope, the server would
// consolidate each session by itself, because of its tag.
func addOwnTags(route *Route, p project.Project, what subject) {
	own := []string{"source:hmem-import"}
	if !what.isNote() {
		own = []string{"source:" + string(what.agent), "session:" + what.session, ImportTag}
	}
	hasRepoTag := slices.ContainsFunc(route.Tags, func(tag string) bool { return strings.HasPrefix(tag, "repo:") })
	if route.Plugin != piHindsightName || !hasRepoTag {
		own = slices.Insert(own, 1, whereTag(p, what))
	}
	route.Tags = distinct(own, route.Tags)
	// The server consolidates in batches, once for each scope. With none, the session tag
	// would make every session a batch of its own; TestScopes in cmd/internal/e2e counts the calls.
	if route.Scopes == nil {
		route.Scopes = [][]string{{whereTag(p, what)}}
	}
}

// makeStorable replaces what a folder's name or a session's id may hold, but
// makes the server refuse the whole document.
func makeStorable(route *Route) {
	storable := func(tags []string) []string {
		tags = slices.Clone(tags)
		for i, tag := range tags {
			tags[i] = strings.Map(func(r rune) rune {
				if unicode.IsControl(r) {
					return unicode.ReplacementChar
				}
				return r
			}, tag)
		}
		return tags
	}
	route.Tags = storable(route.Tags)
	if scopes, ok := route.Scopes.([][]string); ok {
		for i := range scopes {
			scopes[i] = storable(scopes[i])
		}
	}
}

// whereTag is the tag of the repository, or of all of them.
func whereTag(p project.Project, what subject) string {
	if what.personal {
		return "scope:global"
	}
	return "repo:" + cmp.Or(p.Name, unknown)
}

// Missions tell a bank's model what to extract, how to answer and what to
// consolidate.
type Missions struct{ Retain, Reflect, Observations string }

// The retain mission is part of every extraction prompt, so each word is paid
// for once a chunk.
var (
	projectMissions = Missions{
		Retain: "Keep what will matter in later work on this code: decisions and their reasons, conventions, " +
			"commands, causes and fixes of bugs, and the user's corrections. Skip routine steps and passing state.",
		Reflect: "Advise a coding agent at work on this project. Prefer the latest decision, " +
			"and say when memories disagree or may be out of date.",
		Observations: "Track the project's lasting conventions, architecture and recurring problems. " +
			"A later decision replaces an earlier one.",
	}
	personalMissions = Missions{
		Retain: "Keep the user's lasting preferences, habits and ways of working that hold across projects. " +
			"Skip what is true of one repository or one task only.",
		Reflect: "Advise a coding agent on how this user likes to work. " +
			"Prefer what the user said most recently, and do not guess.",
		Observations: "Track the user's stable preferences for tools, style and workflow. " +
			"A later preference replaces an earlier one.",
	}
)

// or fills the missions that the user has not worded in the plugin's settings.
func (m Missions) or(fallback Missions) Missions {
	return Missions{
		Retain:       cmp.Or(m.Retain, fallback.Retain),
		Reflect:      cmp.Or(m.Reflect, fallback.Reflect),
		Observations: cmp.Or(m.Observations, fallback.Observations),
	}
}
