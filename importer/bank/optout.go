package bank

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"hmem-import/internal/lazy"
	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

const unreadableOptOut = "cannot tell whether it is opted out: "

// surveyPersona is the OpenCode agent that hindsight-coding-agents runs by itself.
const surveyPersona = "hindsight-survey"

var builtInRules redact.Redactor

// OptOut returns why a session must be neither imported nor distilled, or "".
// A file that could hold an opt-out and cannot be read counts as one.
func (r *Router) OptOut(session transcripts.Placed) string {
	reason, _ := r.CheckOptOut(session) // the reason quotes the error
	return reason
}

// IsOptedOut reports whether a session is known to be opted out. A settings file
// that cannot be read is no reason to delete anything.
func (r *Router) IsOptedOut(session transcripts.Placed) bool {
	reason := r.OptOut(session)
	return reason != "" && !IsUncertain(reason)
}

// NamesSessions reports whether the user can have opted out only some sessions of this agent and directory.
func (r *Router) NamesSessions(session transcripts.Placed) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	preferences, err := r.preferencesOf(session.Project)
	return err != nil || len(preferences.ExcludeSessions) > 0 ||
		slices.ContainsFunc(r.setupOf(session.Agent, session.Project.Clone()).installed, func(each installation) bool { return each.name == piHindsightName })
}

// IsUncertain reports whether a reason is only that a settings file cannot be read.
func IsUncertain(reason string) bool { return strings.HasPrefix(reason, unreadableOptOut) }

// CheckOptOut is [Router.OptOut], and also returns the error if the reason is a
// broken settings file.
func (r *Router) CheckOptOut(session transcripts.Placed) (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	reason, err := r.optOut(session)
	for _, visited := range session.Visited {
		if session.Dir, session.Project = visited.Dir, visited; reason == "" && err == nil {
			reason, err = r.optOut(session)
		}
	}
	if err != nil {
		reason = unreadableOptOut + err.Error()
	}
	return reason, err
}

func (r *Router) optOut(session transcripts.Placed) (string, error) {
	session.Project = session.Project.Clone()
	preferences, err := r.preferencesOf(session.Project)
	if err != nil {
		return "", err
	}
	if reason, err := r.excluded(session, preferences); reason != "" || err != nil {
		return reason, err
	}
	if reason := r.formerOptOut(session, preferences); reason != "" {
		return reason, nil
	}
	// The id names the session's documents, tags and evidence, so redacting it would not do.
	if builtInRules.RedactID(session.ID).String() != session.ID {
		return "its id looks like a secret, and would be sent as it is: change the id in the session's first line", nil
	}
	if session.Persona == surveyPersona {
		return "a survey that " + codingAgentsName + " ran, not a conversation", nil
	}
	own := r.setupOf(session.Agent, session.Project)
	var what subject
	if len(own.installed) > 0 || r.options.Like != "" { // only plugins ask for it
		what = subjectOf(session)
	}
	if reason, err := own.optOut(what); reason != "" || err != nil {
		return reason, err
	}
	if like := r.options.Like; like != "" {
		if reason, err := r.setupOf(like, session.Project).optOut(what); reason != "" || err != nil {
			return reason, err
		}
	}
	if len(own.installed) == 0 && r.options.Plugins[session.Agent] == "" {
		return r.othersOptOut(own.site), nil
	}
	return "", nil
}

// optOut asks every installed plugin. One that the user has told us not to
// follow still keeps out the sessions and repositories that it names.
func (s *setup) optOut(what subject) (string, error) {
	if s.err != nil {
		return "", s.err
	}
	for _, each := range s.installed {
		if wish := each.optOut(what); wish.reason != "" && (!wish.everywhere || s.follows(each.name)) {
			return wish.reason, nil
		}
	}
	return s.closedBank, nil
}

// othersOptOut returns another agent's plugin's opt-out for this very repository.
// An agent without a plugin has no other place where the user could have said so.
func (r *Router) othersOptOut(at site) string {
	for _, agent := range Agents() {
		for _, each := range r.setupOf(agent, at.project).installed {
			if wish := each.optOut(subject{}); wish.reason != "" && !wish.everywhere {
				return fmt.Sprintf(`%s (if that is meant for %s alone, set "plugins": {%q: "none"})`, wish.reason, agent, at.agent)
			}
		}
	}
	return ""
}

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

// agentPrefix is what stands before the id in "pi:41bc9e02" or "pi 41bc9e02".
var agentPrefix = lazy.Regexp(`(?i)^\s*([a-z][a-z-]*[:/ ]+)+\b`)

// excludedID takes an id, a part of one, or a text that holds one, such as the
// name of a session's file or of its document.
func excludedID(entries []string, ids ...string) (reason string, tooShort error) {
	for _, entry := range entries {
		whole, part := plainID(entry), plainID(agentPrefix.ReplaceAllString(entry, ""))
		for _, id := range ids {
			switch isPart := strings.Contains(id, part); {
			case id == "" || whole == "":
			case id == whole, id == part, isPart && len(part) >= minIDPart, len(id) >= minIDPart && strings.Contains(whole, id):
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
