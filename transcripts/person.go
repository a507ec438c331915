package transcripts

// Person is who wrote a session that a repository shares.
type Person struct {
	// Key is the same for all of one person's names and addresses, and shows none of
	// them. It is empty for a bot, and where the author is unknown: that is no person to count.
	Key string
	// Name is for display: one short line without control characters. Its owner chose it, so
	// it must be escaped like any other text.
	Name string
	// IsUser says that it is whoever runs the program.
	IsUser bool
}

// ByTeammate reports whether the words are, or may be, someone else's than the user's.
func (r *Ref) ByTeammate() bool { return r.Shared && !r.Author.IsUser }
