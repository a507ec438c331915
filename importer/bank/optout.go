package bank

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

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

// CheckOptOut is [Router.OptOut], and also returns the error if the reason is a
// broken settings file.
func (r *Router) CheckOptOut(session transcripts.Placed) (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	reason, err := r.optOut(session)
	if err != nil {
		reason = unreadableOptOut + err.Error()
	}
	return reason, err
}

func (r *Router) optOut(session transcripts.Placed) (string, error) {
	preferences, err := r.preferencesOf(session.Project)
	if err != nil {
		return "", err
	}
	if reason := preferences.excludes(session); reason != "" {
		return reason, nil
	}
	// The id names the session's documents, tags and evidence, so redacting it would not do.
	if builtInRules.Redact(session.ID).String() != session.ID {
		return "its id looks like a secret, and would be sent as it is: change the id in the session's first line", nil
	}
	if session.Persona == surveyPersona {
		return "a survey that " + codingAgentsName + " ran, not a conversation", nil
	}
	what := subjectOf(session)
	own := r.setupOf(session.Agent, session.Project)
	if reason, err := own.optOut(what); reason != "" || err != nil {
		return reason, err
	}
	if like := r.options.Like; like != "" {
		return r.setupOf(like, session.Project).optOut(what)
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

// othersOptOuts warns that another agent's plugin is told to keep out of a
// repository. That does not bind this agent, but the user may have meant it to.
func (r *Router) othersOptOuts(at site) (warnings []string) {
	for _, agent := range Agents() {
		for _, each := range r.setupOf(agent, at.project).installed {
			if wish := each.optOut(subject{}); wish.reason != "" && !wish.everywhere {
				warnings = append(warnings, fmt.Sprintf("%s's sessions here are %s; that does not cover %s's: "+
					"to keep those out too, add %s to exclude.paths", agent, wish.reason, at.agent, at.project.Root))
			}
		}
	}
	return warnings
}

// minIDPart is the shortest part of an id that excludes a session.
const minIDPart = 6

func (p Preferences) excludes(session transcripts.Placed) string {
	for _, id := range p.ExcludeSessions {
		for _, candidate := range []string{session.ID, session.SubagentOf} {
			if candidate != "" && (candidate == id || (len(id) >= minIDPart && strings.Contains(candidate, id))) {
				return fmt.Sprintf("excluded by %q in exclude.sessions", id)
			}
		}
	}
	where := session.Project
	for _, pattern := range p.ExcludePaths {
		for _, dir := range []string{session.Dir, where.Dir, where.Real, cmp.Or(where.Root, session.Dir), inMainCheckout(where)} {
			if dir != "" && covers(project.ExpandHome(pattern), dir) {
				return fmt.Sprintf("excluded by %q in exclude.paths", pattern)
			}
		}
	}
	return ""
}

// inMainCheckout returns the main checkout's counterpart of a worktree's directory.
func inMainCheckout(p project.Project) string {
	if rest, ok := strings.CutPrefix(p.Real, p.Checkout); ok && p.Checkout != "" {
		return p.Root + rest
	}
	return ""
}

// covers reports whether pattern names dir or a directory above it.
func covers(pattern, dir string) bool {
	if project.Within(dir, pattern) {
		return true
	}
	if !strings.ContainsAny(pattern, "*?[") {
		return false
	}
	pattern = filepath.Clean(strings.TrimSuffix(pattern, "/**"))
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if matched, _ := filepath.Match(pattern, dir); matched { // a malformed pattern was tried as a plain path above
			return true
		}
	}
	return false
}
