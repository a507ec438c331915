package cli

import "hmem-import/transcripts"

// sources are the readers, one for each agent.
func sources() []transcripts.Source {
	return []transcripts.Source{}
}
