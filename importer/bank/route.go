// Package bank decides where a session or a promoted note goes: to the server
// and bank, and under the tags, at which the user's live memory plugin will
// recall it.
//
// Make a [Router], ask [Router.OptOut] whether a session may be used at all,
// then [Router.Route] where it goes. The router reads the plugins' own files
// and variables, once for each directory. It opens no connection and writes
// nothing.
//
// Each plugin has one file that restates its rules for names. To add one,
// implement plugin and teach detect.go to find it.
package bank

import (
	"slices"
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
	// NamedAfterProject says that Bank comes from a folder's name alone, so that
	// an unrelated repository of that name would share it.
	NamedAfterProject bool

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
