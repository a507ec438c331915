package project

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/internal/lazy"
)

// gitConfig holds the settings of git's files in order, with keys such as
// "remote.origin.url".
type gitConfig []gitSetting

type gitSetting struct{ key, value string }

const (
	maxConfigBytes  = 4 << 20
	maxIncludeDepth = 5
)

var sectionHeader = lazy.Regexp(`^\[\s*([\w.-]+)\s*(?:"((?:[^"\\]|\\.)*)")?\s*\]`)

func repositoryConfig(common string) gitConfig {
	return readGitConfig(common, filepath.Join(common, "config"))
}

func userGitConfigs() []string {
	if file := os.Getenv("GIT_CONFIG_GLOBAL"); file != "" {
		return []string{file}
	}
	home, _ := os.UserHomeDir() // without a home there are no such files to find
	configHome := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	return []string{filepath.Join(configHome, "git", "config"), filepath.Join(home, ".gitconfig")}
}

func readGitConfig(gitDir string, files ...string) gitConfig {
	var config gitConfig
	for _, file := range files {
		config.read(file, gitDir, 0)
	}
	return config
}

func (c *gitConfig) read(file, gitDir string, depth int) {
	section := ""
	for line := range strings.Lines(readStart(file, maxConfigBytes)) {
		line = strings.TrimSpace(line)
		if header := sectionHeader.FindStringSubmatch(line); header != nil {
			section = strings.ToLower(header[1]) + "."
			if header[2] != "" {
				section += header[2] + "."
			}
			line = line[len(header[0]):]
		}
		name, value, ok := strings.Cut(line, "=")
		if !ok || strings.ContainsAny(name, "#;") {
			continue
		}
		setting := gitSetting{section + strings.ToLower(strings.TrimSpace(name)), unquote(value)}
		*c = append(*c, setting)
		if depth < maxIncludeDepth && includes(setting.key, gitDir) {
			c.read(relativeTo(filepath.Dir(file), ExpandHome(setting.value)), gitDir, depth+1)
		}
	}
}

// includes reports whether key names a further file to read. Of git's
// conditions only the usual one is understood: a folder above the repository.
func includes(key, gitDir string) bool {
	if key == "include.path" {
		return true
	}
	condition, ok := strings.CutPrefix(key, "includeif.gitdir:")
	folder, isPath := strings.CutSuffix(condition, ".path")
	if !ok || !isPath || gitDir == "" {
		return false
	}
	return Within(gitDir, RealPath(ExpandHome(strings.TrimSuffix(folder, "**"))))
}

// unquote removes a value's quotes, escapes and trailing comment.
func unquote(raw string) string {
	var value strings.Builder
	quoted := false
	for i := 0; i < len(raw); i++ {
		switch c := raw[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\' && i+1 < len(raw):
			i++
			value.WriteByte(raw[i])
		case (c == '#' || c == ';') && !quoted:
			return strings.TrimSpace(value.String())
		default:
			value.WriteByte(c)
		}
	}
	return strings.TrimSpace(value.String())
}

func (c gitConfig) get(key string) string {
	for _, setting := range slices.Backward(c) {
		if setting.key == key {
			return setting.value
		}
	}
	return ""
}

// rewriteURL applies the longest url.<base>.insteadOf that fits.
func (c gitConfig) rewriteURL(url string) string {
	rewritten, longest := url, 0
	for _, setting := range c {
		base, isRule := strings.CutSuffix(setting.key, ".insteadof")
		if rest, fits := strings.CutPrefix(url, setting.value); isRule && fits && len(setting.value) > longest {
			rewritten, longest = strings.TrimPrefix(base, "url.")+rest, len(setting.value)
		}
	}
	return rewritten
}

// remoteURLs returns the URL of every remote, origin's first.
func (c gitConfig) remoteURLs() []string {
	var origin, others []string
	for _, setting := range c {
		switch {
		case setting.key == "remote.origin.url":
			origin = append(origin, setting.value)
		case strings.HasPrefix(setting.key, "remote.") && strings.HasSuffix(setting.key, ".url"):
			others = append(others, setting.value)
		}
	}
	return append(origin, others...)
}

// normalizeRemote reduces every spelling of a remote to "host/path". The port
// goes too, since it differs between SSH and HTTPS. A local remote stays a path.
func normalizeRemote(url string) string {
	_, rest, hasScheme := strings.Cut(url, "://")
	if !hasScheme {
		rest = url
	}

	if !isLocalRemote(rest) {
		rest = hostAndPath(rest, hasScheme)
	}
	return strings.TrimRight(strings.TrimSuffix(strings.TrimRight(rest, "/"), ".git"), "/")
}

func hostAndPath(address string, hasScheme bool) string {
	// Cut at the last "@", because people paste passwords unescaped.
	address = address[strings.LastIndex(address, "@")+1:]
	address, _, _ = strings.Cut(address, "?")
	address, _, _ = strings.Cut(address, "#")
	host, path, _ := strings.Cut(address, "/")
	if colon := strings.LastIndex(host, ":"); colon > strings.LastIndex(host, "]") {
		host = host[:colon]
		if !hasScheme { // host:path, as scp writes it
			path = address[colon+1:]
		}
	}
	return strings.ToLower(host) + "/" + strings.TrimLeft(path, "/")
}
