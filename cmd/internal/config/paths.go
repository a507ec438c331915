package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"hmem-import/internal/lazy"
	"hmem-import/transcripts/project"
)

// Path is a file or folder. Once loaded it is absolute: "~" is the home
// directory, $NAME a variable, and a relative path starts at the settings file.
// In a project's file it must stay inside the project.
type Path string

// FolderPattern is a [Path] that may be a glob, or another system's path. In the
// user's file, one that starts with "**" matches anywhere.
type FolderPattern string

func (l layer) resolvePaths(value reflect.Value) (err error) {
	path := ""
	switch typed := value.Interface().(type) {
	case []Path, []FolderPattern:
		for _, item := range value.Seq2() {
			err = errors.Join(err, l.resolvePaths(item))
		}
		return err
	case Path:
		path, err = l.resolvePath(string(typed))
	case SyncFolder:
		path, err = l.resolveSyncFolder(string(typed))
	case FolderPattern:
		path, err = l.resolvePattern(string(typed))
	default:
		return nil
	}
	value.SetString(path)
	return err
}

func (l layer) resolvePath(written string) (string, error) {
	path, err := l.expand(written)
	if path == "" || err != nil {
		return "", err
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(l.file.Path), path)
	}
	if l.projectRoot != "" && !project.Within(project.RealPath(path), project.RealPath(l.projectRoot)) {
		return "", fmt.Errorf("leads out of the project: choose a path inside it, or move the setting to %s", UserFile())
	}
	return filepath.Clean(path), nil
}

// resolvePattern refuses what would match nothing, since an exclusion must not be missed.
func (l layer) resolvePattern(written string) (string, error) {
	if _, err := os.Stat(project.ExpandHome(written)); err != nil {
		written = strings.TrimSpace(written)
	}
	pattern, err := l.expand(written)
	switch {
	case err != nil:
		return "", err
	case l.projectRoot != "" || pattern == "" || filepath.IsAbs(pattern) || strings.HasPrefix(pattern, "./") || strings.HasPrefix(pattern, "../"):
		return l.resolvePath(written)
	case project.IsWindowsPath(pattern):
		return pattern, nil
	case strings.HasPrefix(pattern, "**/"):
		return "/" + pattern, nil
	}
	return "", fmt.Errorf(`has %q, which does not say where it starts: begin with "/" or "~/", or with "**/" for a folder of that name anywhere`, written)
}

var variable = lazy.Regexp(`\$[A-Za-z_]\w*|\$\{[A-Za-z_]\w*\}`)

// expand replaces "~" and variables. A project's file may use only HOME, since its
// paths are shown and other variables hold keys.
func (l layer) expand(written string) (path string, err error) {
	path = project.ExpandHome(written)
	if _, missing := os.Stat(path); (missing == nil && filepath.IsAbs(path)) || project.IsWindowsPath(path) {
		return path, nil
	}
	if strings.HasPrefix(path, "~") {
		return "", fmt.Errorf(`has %q: write another user's folder in full, or "./%[1]s" for a folder of that name`, written)
	}
	path = variable.ReplaceAllStringFunc(path, func(reference string) string {
		name := strings.Trim(reference, "${}")
		if os.Getenv(name) == "" || (l.projectRoot != "" && name != "HOME") {
			err = fmt.Errorf(`has %q, in which %s has no value here: write the path in full, with "[$]" for a dollar sign in a pattern`, written, reference)
		}
		return os.Getenv(name)
	})
	return path, err
}
