package codex

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/BurntSushi/toml"

	"hmem-import/transcripts/textfile"
)

const configFile = "config.toml"

// systemConfig lies beneath the user's. An administrator's, beside it, lies above.
var systemConfig = "/etc/codex/" + configFile

// config is what matters here of Codex's settings.
type config struct {
	modelChoice
	// Profile selects one of Profiles in older releases.
	Profile   string                 `toml:"profile"`
	Profiles  map[string]modelChoice `toml:"profiles"`
	OpenAIURL string                 `toml:"openai_base_url"`
	Providers map[string]struct {
		URL string `toml:"base_url"`
	} `toml:"model_providers"`
	Features map[string]any `toml:"features"`
	Servers  map[string]any `toml:"mcp_servers"`

	MaxBytes    int      `toml:"project_doc_max_bytes"`
	OtherNames  []string `toml:"project_doc_fallback_filenames"`
	RootMarkers []string `toml:"project_root_markers"`
	Projects    map[string]struct {
		Trust string `toml:"trust_level"`
	} `toml:"projects"`
}

type modelChoice struct {
	Model    string `toml:"model"`
	Provider string `toml:"model_provider"`
}

// readConfig returns the user's settings. On an error it has what could be read.
func readConfig() (config, error) {
	c := config{MaxBytes: 32 << 10, RootMarkers: []string{".git"}}
	err := errors.Join(c.overlay(systemConfig), c.overlay(filepath.Join(Home(), configFile)),
		c.overlay(filepath.Join(filepath.Dir(systemConfig), "managed_"+configFile)))
	return c, err
}

// overlay lays a file over the settings, if it exists.
func (c *config) overlay(path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if _, err = toml.Decode(string(textfile.Decode(data)), c); err == nil {
		return nil
	}
	// The library's message may quote a key.
	if syntax, ok := errors.AsType[toml.ParseError](err); ok {
		return fmt.Errorf("%s:%d is not valid TOML: repair it", path, syntax.Position.Line)
	}
	return fmt.Errorf("%s has a setting of the wrong type: `codex doctor` names it", path)
}
