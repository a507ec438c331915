package bank

import (
	"fmt"
	"strings"

	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
)

const notOptedInReason = "not opted in: "

func (r *Router) formerPlaces(p project.Project) []project.Project {
	if r.options.FormerPlaces == nil {
		return nil
	}
	return r.options.FormerPlaces(p)
}

// formerOptOut returns an opt-out that names the place which a session's checkout has left.
func (r *Router) formerOptOut(session transcripts.Placed, preferences Preferences) string {
	for _, place := range r.formerPlaces(session.Project) {
		session.Project = place
		reason, _ := r.excluded(session, Preferences{ExcludePaths: preferences.ExcludePaths}) // only ids can be faulty
		// The files of a repository that has taken the place do not speak for this one.
		if reason == "" && place.Gone {
			own := r.setupOf(session.Agent, place)
			if reason, _ = own.optOut(subject{}); reason == "" && len(own.installed) == 0 && r.options.Plugins[session.Agent] == "" {
				reason = r.othersOptOut(own.site)
			}
		}
		if reason != "" && !strings.HasPrefix(reason, notOptedInReason) {
			return fmt.Sprintf("%s, since its checkout was at %s", reason, place.Root)
		}
	}
	return ""
}
