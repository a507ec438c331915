package gemini

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"hmem-import/transcripts/agent"
)

const settingsFile = "settings.json"

// settings are the parts of settings.json that matter here.
type settings struct {
	General struct {
		SessionRetention struct {
			Enabled      *bool  `json:"enabled"`
			MaxAge       string `json:"maxAge"`
			MinRetention string `json:"minRetention"`
		} `json:"sessionRetention"`
	} `json:"general"`
	Context struct {
		// FileName is a name or a list of names.
		FileName jsontext.Value `json:"fileName"`
	} `json:"context"`
	Model struct {
		Name string `json:"name"`
	} `json:"model"`
	Security struct {
		Auth struct {
			SelectedType string `json:"selectedType"`
		} `json:"auth"`
	} `json:"security"`
}

// readSettings merges the files that apply in dir, or with dir empty in any directory.
// After an error it still returns what the other files say.
func readSettings(dir string) (settings, error) {
	system := cmp.Or(os.Getenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH"), map[string]string{
		"darwin": "/Library/Application Support/GeminiCli/settings.json", "windows": `C:\ProgramData\gemini-cli\settings.json`,
	}[runtime.GOOS], "/etc/gemini-cli/settings.json")
	paths := []string{
		cmp.Or(os.Getenv("GEMINI_CLI_SYSTEM_DEFAULTS_PATH"), filepath.Join(filepath.Dir(system), "system-defaults.json")),
		filepath.Join(home(), settingsFile),
	}
	if dir != "" {
		paths = append(paths, filepath.Join(dir, folderName, settingsFile))
	}
	var merged settings
	var err error
	for _, path := range append(paths, system) {
		err = errors.Join(err, agent.ReadSettings(path, &merged))
	}
	return merged, err
}

func (source) Retention() (keep time.Duration, setting string) {
	merged, _ := readSettings("") // Gemini CLI does not start with a broken file, and says why.
	retention := merged.General.SessionRetention
	keep = period(cmp.Or(retention.MaxAge, "30d"))
	// A period that is invalid or too short turns the cleanup off.
	if retention.Enabled != nil && !*retention.Enabled || keep < cmp.Or(period(retention.MinRetention), period("1d")) {
		keep = 0
	}
	return keep, "general.sessionRetention in " + filepath.Join(home(), settingsFile)
}

// period reads hours, days, weeks or months, such as "30d". Anything else is 0.
func period(text string) time.Duration {
	match := regexp.MustCompile(`^(\d{1,6})([hdwm])$`).FindStringSubmatch(text)
	if match == nil {
		return 0
	}
	const mostHours = 100 * 365 * 24
	count, _ := strconv.Atoi(match[1])
	return time.Duration(min(count*map[string]int{"h": 1, "d": 24, "w": 7 * 24, "m": 30 * 24}[match[2]], mostHours)) * time.Hour
}

// projectFolders maps each directory to the name of its folder in tmp.
func projectFolders(root string) map[string]string {
	var registry struct {
		Projects map[string]string `json:"projects"`
	}
	_ = agent.ReadSettings(filepath.Join(root, "projects.json"), &registry) // Gemini CLI rebuilds a broken one.
	return registry.Projects
}
