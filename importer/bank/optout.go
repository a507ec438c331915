package bank

import (
	"fmt"
	"strings"

	"hmem-import/transcripts"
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

// IsUncertain reports whether a reason is only that a settings file cannot be read.
func IsUncertain(reason string) bool { return strings.HasPrefix(reason, unreadableOptOut) }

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
	if reason, err := r.excluded(session, preferences); reason != "" || err != nil {
		return reason, err
	}
	// The id names the session's documents, tags and evidence, so redacting it would not do.
	if builtInRules.RedactID(session.ID).String() != session.ID {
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
