package bank

import (
	"fmt"
	"strings"
	"unicode"

	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
)

// excluded returns the entry of exclude.sessions or exclude.paths that names a session, or "".
func (r *Router) excluded(session transcripts.Placed, preferences Preferences) (string, error) {
	for _, pattern := range preferences.ExcludePaths {
		if r.disk.covers(pattern, session.Project) || r.disk.pattern(pattern).Covers(session.Dir) {
			return fmt.Sprintf("excluded by %q in exclude.paths", pattern), nil
		}
	}
	if len(preferences.ExcludeSessions) == 0 {
		return "", nil
	}
	return excludedID(preferences.ExcludeSessions, plainID(session.ID), plainID(session.SubagentOf))
}

// minIDPart is the shortest part of an id that excludes a session.
const minIDPart = 6

// excludedID takes an id, a part of one, or a text that holds one, such as the
// name of a session's file or of its document.
func excludedID(entries []string, ids ...string) (reason string, tooShort error) {
	for _, entry := range entries {
		part := plainID(entry)
		for _, id := range ids {
			switch isPart := strings.Contains(id, part); {
			case id == "" || part == "":
			case id == part, isPart && len(part) >= minIDPart, len(id) >= minIDPart && strings.Contains(part, id):
				return fmt.Sprintf("excluded by %q in exclude.sessions", entry), nil
			case isPart:
				tooShort = fmt.Errorf("%q in exclude.sessions may mean several sessions: give at least %d letters and digits of the id", entry, minIDPart)
			}
		}
	}
	return "", tooShort
}

func plainID(id string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, id)
}

func (d *disk) pattern(text string) *project.Pattern {
	if d.patterns[text] == nil {
		d.patterns[text] = project.NewPattern(text)
	}
	return d.patterns[text]
}

// covers reports whether a pattern names the project's directory, or its
// counterpart in the main checkout.
func (d *disk) covers(text string, p project.Project) bool {
	pattern := d.pattern(text)
	if rest, ok := strings.CutPrefix(p.Real, p.Checkout); ok && p.Checkout != "" && pattern.Covers(p.Root+rest) {
		return true
	}
	return pattern.Covers(p.Dir) || pattern.Covers(p.Real) || pattern.Covers(p.Root)
}
