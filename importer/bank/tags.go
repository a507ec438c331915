package bank

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"hmem-import/transcripts/project"
)

// addOwnTags says where a document came from. Without a scope, the server would
// consolidate each session by itself, because of its tag.
func addOwnTags(route *Route, p project.Project, what subject) {
	own := []string{"source:hmem-import"}
	if !what.isNote() {
		own = []string{"source:" + string(what.agent), "session:" + what.session, "import:historical"}
	}
	hasRepoTag := slices.ContainsFunc(route.Tags, func(tag string) bool { return strings.HasPrefix(tag, "repo:") })
	if route.Plugin != piHindsightName || !hasRepoTag {
		own = slices.Insert(own, 1, whereTag(p, what))
	}
	route.Tags = distinct(own, route.Tags)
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
