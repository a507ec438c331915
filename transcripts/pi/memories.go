package pi

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/textfile"
)

func (source) HookConflict(checkout string) string {
	if !memoriesActive(checkout) {
		return ""
	}
	return `pi-memories seems to be active too. Both would distill each Pi session, and its /memory-review hides ours. Remove it from Pi and set "enabled": false in pi-memories.json; "hmem-import inbox adopt" takes in its inbox.`
}

// memoriesActive reports whether Pi's other on-quit distiller seems to be at work,
// for the user or in the repository.
func memoriesActive(repo string) bool {
	configFile := filepath.Join(AgentDir(), "pi-memories.json")
	config := struct {
		Enabled bool `json:"enabled"`
	}{Enabled: true}
	// It writes this file when it first loads, and takes a broken one for its defaults.
	if file, err := textfile.ReadJSONC(configFile); err == nil {
		_ = file.Unmarshal(&config)
	}
	return config.Enabled && (agent.Files{}.Exists(configFile) || loadsMemories(AgentDir()) || loadsMemories(source{}.Hook(repo).Folder))
}

func loadsMemories(folder string) bool {
	const name = "pi-memories"
	data, _ := os.ReadFile(filepath.Join(folder, "settings.json"))
	settings := textfile.Decode(data)
	extensions, _ := os.ReadDir(filepath.Join(folder, "extensions"))
	return strings.Contains(string(settings), name) ||
		slices.ContainsFunc(extensions, func(entry os.DirEntry) bool { return strings.HasPrefix(entry.Name(), name) })
}
