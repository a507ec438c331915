package claude

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/internal/histfile"
)

// policyFolder holds the settings and instructions of an organisation.
var policyFolder = cmp.Or(map[string]string{
	"darwin": "/Library/Application Support/ClaudeCode", "windows": `C:\Program Files\ClaudeCode`,
}[runtime.GOOS], "/etc/claude-code")

type settings struct {
	Model       string         `json:"model"`
	Env         map[string]any `json:"env"`
	CleanupDays float64        `json:"cleanupPeriodDays"`
}

// state is what Claude Code keeps for itself in .claude.json.
type state struct {
	Env      map[string]any `json:"env"`
	Release  string         `json:"lastReleaseNotesSeen"`
	Projects map[string]struct {
		ImportsApproved bool `json:"hasClaudeMdExternalIncludesApproved"`
	} `json:"projects"`
}

func readState() (known state, err error) {
	err = agent.ReadSettings(filepath.Join(histfile.Absolute(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), "~")), ".claude.json"), &known)
	return known, err
}

// readSettings returns the settings that hold with one more file, such as a project's, which may be "".
func readSettings(more string) (settings, error) {
	known, err := readState()
	found := settings{Env: known.Env}
	for _, path := range []string{filepath.Join(Home(), "settings.json"), more, filepath.Join(policyFolder, "managed-settings.json")} {
		var file settings
		err = cmp.Or(err, agent.ReadSettings(path, &file))
		found.Model, found.CleanupDays = cmp.Or(file.Model, found.Model), cmp.Or(file.CleanupDays, found.CleanupDays)
		for name, value := range file.Env {
			if found.Env == nil {
				found.Env = map[string]any{}
			}
			found.Env[name] = value
		}
	}
	return found, err
}

// variable returns a variable as Claude Code sees it: its settings beat the environment.
func (s settings) variable(name string) string {
	if value := s.Env[name]; value != nil {
		return fmt.Sprint(value)
	}
	return os.Getenv(name)
}
