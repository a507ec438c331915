package transcripts

// DescendantsOf returns the paths of the sessions that record being forked from one
// of the ancestors' paths, or from such a fork. sessions are oldest first.
func DescendantsOf(sessions []Placed, ancestors map[string]bool) map[string]bool {
	descendants := map[string]bool{}
	for i := range sessions {
		if parent := sessions[i].ForkedFrom; parent != "" && (ancestors[parent] || descendants[parent]) {
			descendants[sessions[i].Path] = true
		}
	}
	return descendants
}
