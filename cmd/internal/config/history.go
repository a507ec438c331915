package config

// History says where sessions are and whom they belong to.
type History struct {
	HistoryPaths []Path            `json:"history_paths" help:"More files and folders to read sessions from, such as a copy from another machine."`
	Assign       map[string]string `json:"assign" help:"Maps a recorded path (a moved checkout, another machine's path) to the directory that it is now."`
}

// Redact adds to the built-in redaction, which cannot be turned off.
type Redact struct {
	Patterns []Pattern `json:"patterns" project:"add" help:"Regular expressions whose matches are redacted too."`
}
