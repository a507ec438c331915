package pi

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/textfile"
)

func memoriesFile() string { return filepath.Join(AgentDir(), "pi-memories.json") }

// OtherDistiller reads the settings of pi-memories.
func (source) OtherDistiller() (settings agent.OtherDistiller, err error) {
	if err = agent.ReadSettings(memoriesFile(), &settings); err != nil {
		settings = agent.OtherDistiller{}
	}
	settings.Inbox = cmp.Or(project.ExpandHome(settings.Inbox), filepath.Join(AgentDir(), "memory-inbox.md"))
	return settings, err
}

func (source) HookConflict(checkout string) string {
	if !memoriesActive(checkout) {
		return ""
	}
	return `pi-memories seems to be active too. Both would distill each Pi session, and its /memory-review hides ours. Remove it from Pi and set "enabled": false in pi-memories.json; "hmem-import inbox adopt" takes in its inbox.`
}

// memoriesActive reports whether Pi's other on-quit distiller seems to be at work,
// for the user or in the repository.
func memoriesActive(repo string) bool {
	// It writes its settings when it first loads, and takes broken ones for its defaults.
	settings, _ := source{}.OtherDistiller()
	return (settings.Enabled == nil || *settings.Enabled) &&
		(agent.Files{}.Exists(memoriesFile()) || loadsMemories(AgentDir()) || loadsMemories(source{}.Hook(repo).Folder))
}

func loadsMemories(folder string) bool {
	const name = "pi-memories"
	data, _ := os.ReadFile(filepath.Join(folder, "settings.json"))
	settings := textfile.Decode(data)
	extensions, _ := os.ReadDir(filepath.Join(folder, "extensions"))
	return strings.Contains(string(settings), name) ||
		slices.ContainsFunc(extensions, func(entry os.DirEntry) bool { return strings.HasPrefix(entry.Name(), name) })
}
