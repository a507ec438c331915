package config

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/transcripts/project"
)

// Sync says where machines share their decisions.
type Sync struct {
	Dir SyncFolder `json:"dir" help:"A folder that git, Syncthing or Dropbox copies, so that your decisions hold on every machine. A relative one is in each project's checkout, and gets only that project's."`
}

// SyncFolder is a [Path], except that a relative one stays so.
type SyncFolder string

func (l layer) resolveSyncFolder(written string) (string, error) {
	path, err := l.expand(written)
	if path == "" || err != nil {
		return "", err
	}
	path = filepath.Clean(path)
	isInside := filepath.IsLocal(path) && path != "." && !project.IsWindowsPath(path) && !slices.Contains(strings.Split(filepath.ToSlash(path), "/"), ".git")
	if !filepath.IsAbs(path) && !isInside {
		return "", errors.New(`must be a full path, such as "~/Sync/hmem", or a folder inside the checkout, such as ".hmem/decisions"`)
	}
	return path, nil
}
