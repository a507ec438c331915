package hooks

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/transcripts"
	"hmem-import/transcripts/copilot"
	"hmem-import/transcripts/opencode"
	"hmem-import/transcripts/pi"
	"hmem-import/transcripts/textfile"
)

// An integration says where an agent looks for extensions, and what we put there.
type integration struct {
	userFolder func() string
	repoFolder string
	// files are the hook itself, then what else goes with it.
	files []asset
}

// An asset is an embedded file and its place in the agent's folder.
type asset struct{ source, path string }

// Agents are those that have a hook.
var Agents = []transcripts.Agent{transcripts.Pi, transcripts.Copilot, transcripts.OpenCode}

var integrations = map[transcripts.Agent]integration{
	transcripts.Pi: {pi.AgentDir, ".pi", []asset{
		{"pi.ts", "extensions/hmem-import.ts"},
		{"pi.md", "prompts/memory-review.md"},
	}},
	transcripts.Copilot: {copilot.Home, ".github", []asset{
		{"copilot.json", "hooks/hmem-import.json"},
		{"copilot.md", "skills/memory-review/SKILL.md"},
	}},
	transcripts.OpenCode: {opencode.ConfigDir, ".opencode", []asset{
		// Version 1 loads no folders, and version 2 finds a terminal plugin only in one.
		{"opencode.ts", "plugins/hmem-import.ts"},
		{"opencode-tui.ts", "plugins/hmem-import-tui/tui.ts"},
		{"opencode.md", "commands/memory-review.md"},
	}},
}

// A Site is one agent's folder: the user's, or the one in a repository.
type Site struct {
	Agent transcripts.Agent
	// Repo is the top of the working tree, or empty for the user's folder.
	Repo string
}

func (s Site) folder() string {
	if s.Repo != "" {
		return filepath.Join(s.Repo, integrations[s.Agent].repoFolder)
	}
	return integrations[s.Agent].userFolder()
}

// Found returns the agents that are on PATH or have been used on this machine.
func Found() []transcripts.Agent {
	return slices.DeleteFunc(slices.Clone(Agents), func(agent transcripts.Agent) bool {
		_, err := exec.LookPath(string(agent))
		used := exists(Site{Agent: agent}.folder()) || agent == transcripts.OpenCode && exists(openCodeStore())
		return err != nil && !used
	})
}

// openCodeStore returns the database that OpenCode was told to use, or its data folder.
func openCodeStore() string {
	database := os.Getenv("OPENCODE_DB")
	if filepath.IsAbs(database) {
		return database
	}
	return filepath.Join(opencode.DataDir(), database)
}

// PiMemoriesActive reports whether Pi's other on-quit distiller seems to be at work,
// for the user or in the repository.
func PiMemoriesActive(repo string) bool {
	configFile := filepath.Join(pi.AgentDir(), "pi-memories.json")
	config := struct {
		Enabled bool `json:"enabled"`
	}{Enabled: true}
	// It writes this file when it first loads, and takes a broken one for its defaults.
	if file, err := textfile.ReadJSONC(configFile); err == nil {
		_ = file.Unmarshal(&config)
	}
	return config.Enabled && (exists(configFile) || loadsPiMemories(pi.AgentDir()) || loadsPiMemories(Site{transcripts.Pi, repo}.folder()))
}

func loadsPiMemories(folder string) bool {
	const name = "pi-memories"
	data, _ := os.ReadFile(filepath.Join(folder, "settings.json"))
	settings := textfile.Decode(data)
	extensions, _ := os.ReadDir(filepath.Join(folder, "extensions"))
	return strings.Contains(string(settings), name) ||
		slices.ContainsFunc(extensions, func(entry os.DirEntry) bool { return strings.HasPrefix(entry.Name(), name) })
}
