// Package config reads the settings: defaults, then the user's file, then the
// project's. Flags and variables are applied by whoever uses a setting.
//
// A setting is a field of a section struct, with these tags:
//
//	json:"name"      its key
//	help:"…"         one sentence, shown by doctor and in the manual
//	project:"allow"  a project's file may set it; by default only the user's may
//	project:"add"    a list to which a project's file may add, but not replace
//	secret:"true"    its value is never shown
//	min:"0"          the least value of a number
//	enum:"a,b"       the values of a string, or of each string in a list; ${agents} is the agents' names
//
// A type checks its own values in UnmarshalText.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/textfile"
)

const programName = "hmem-import"

// Settings are the effective settings. Each section is declared in its own file.
type Settings struct {
	Server
	History
	Redact  Redact  `json:"redact"`
	Import  Import  `json:"import"`
	Distill Distill `json:"distill"`
	Promotion
	Hook Hook `json:"hook"`
	Sync Sync `json:"sync"`

	// origins holds "file:line" by dotted key, for what a file has set.
	origins map[string]string
	agents  agent.List
}

// Origin returns the file and line that set a dotted key, or "" for a default.
func (s *Settings) Origin(key string) string { return s.origins[key] }

// Load reads the user's settings, then those in each of a project's checkouts. An
// empty name is passed over.
func Load(agents agent.List, checkouts ...string) (*Settings, error) {
	settings := defaults(agents)
	dir, err := userDir()
	if err != nil {
		return nil, err
	}
	if err := settings.apply(filepath.Join(dir, "config"), ""); err != nil {
		return nil, err
	}
	for _, root := range slices.Compact(checkouts) {
		if root == "" {
			continue
		}
		if err := settings.apply(filepath.Join(root, ".hmem"), root); err != nil {
			return nil, err
		}
	}
	return settings, nil
}

// apply reads stem.json or stem.jsonc. root is set for a project's file.
func (s *Settings) apply(stem, root string) error {
	path, err := fileAt(stem)
	if path == "" || err != nil {
		return err
	}
	file, err := textfile.ReadJSONC(path)
	if err != nil {
		return err
	}
	return layer{file: file, projectRoot: root, settings: s}.apply()
}

func fileAt(stem string) (string, error) {
	var found []string
	for _, path := range []string{stem + ".json", stem + ".jsonc"} {
		info, err := os.Stat(path)
		switch {
		case err == nil && info.Mode().IsRegular():
			found = append(found, path)
		case err == nil:
			return "", fmt.Errorf("%s is not a file: remove or rename it", path)
		case errors.Is(err, fs.ErrPermission):
			return "", fmt.Errorf("read the settings: %w", err)
		}
	}
	switch len(found) {
	case 0:
		return "", nil
	case 1:
		return found[0], nil
	}
	return "", fmt.Errorf("both %s and %s exist: merge them into one", found[0], found[1])
}

// UserFile returns the user's settings file, or where it would go.
func UserFile() string {
	dir, err := userDir()
	if err != nil {
		return "config.json"
	}
	stem := filepath.Join(dir, "config")
	if path, _ := fileAt(stem); path != "" {
		return path
	}
	return stem + ".json"
}

// StateDir returns the folder of the manifest, the inbox and the hook's files.
// It does not create it.
func StateDir() (string, error) {
	if dir := os.Getenv("HMEM_HOME"); dir != "" {
		return filepath.Abs(project.ExpandHome(dir))
	}
	return xdgDir("XDG_DATA_HOME", ".local/share")
}

func userDir() (string, error) { return xdgDir("XDG_CONFIG_HOME", ".config") }

func xdgDir(variable, underHome string) (string, error) {
	// The XDG specification says to ignore a relative value.
	if base := os.Getenv(variable); filepath.IsAbs(base) {
		return filepath.Join(base, programName), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(home, filepath.FromSlash(underHome), programName), nil
}

func defaults(agents agent.List) *Settings {
	settings := &Settings{
		Import: defaultImport(), Distill: defaultDistill(),
		Promotion: defaultPromotion(), Hook: defaultHook(), origins: map[string]string{},
		Server: Server{Plugins: Plugins{}}, agents: agents,
	}
	for _, a := range agents {
		settings.Plugins[a.Agent()] = new(string)
	}
	return settings
}
