package codex

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"hmem-import/internal/lazy"
	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histfile"
)

// sessionFolders are in Codex's home. The first has a folder for each year, month and day.
var sessionFolders = []string{"sessions", "archived_sessions"}

const dateFolders = 3

// rolloutName ends in the thread's id and, after a rewind, one for the rollout.
var rolloutName = lazy.Regexp(`^rollout-.*-([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?:_([0-9a-f-]{36}))?\.`)

// locator returns the path of the rollout with an id, or "". A thread's first rollout has the thread's id.
type locator func(id string) string

func (codex) Find(ctx context.Context, search transcripts.Search) transcripts.Listing {
	files, listing := filesOfHome(Home())
	locate := newLocator(func() []string { return files })
	listing.Add(histfile.ListAll(ctx, histfile.Recent(search, files), func(path string) transcripts.Listing { return listFile(ctx, path, locate) }))
	return listing
}

func (codex) Recognize(ctx context.Context, input transcripts.Input) (transcripts.Listing, bool) {
	if input.IsDir {
		return transcripts.Listing{}, false
	}
	ref, err := newRef(ctx, input, newLocator(func() []string { return filesNear(input) }))
	switch {
	case errors.Is(err, errNotRollout):
		return transcripts.Listing{}, false
	case err != nil:
		return histfile.Failure(err), true
	}
	return transcripts.Listing{Refs: []transcripts.Ref{ref}}, true
}

func listFile(ctx context.Context, path string, locate locator) transcripts.Listing {
	if filepath.Ext(path) == ".json" {
		return histfile.Warning(path, "passed over: sessions that the earliest Codex saved as .json are not read")
	}
	ref, err := newRef(ctx, transcripts.Input{Path: path}, locate)
	switch {
	case err == nil:
		return transcripts.Listing{Refs: []transcripts.Ref{ref}}
	case errors.Is(err, fs.ErrNotExist): // archived or deleted a moment ago
		return transcripts.Listing{}
	case !errors.Is(err, errNotRollout):
		return histfile.Failure(err)
	case histfile.HoldsNoLine(path):
		return histfile.Warning(path, "passed over: it is empty, or its first line is still being written")
	case rolloutName.MatchString(filepath.Base(path)):
		return histfile.Failure(fmt.Errorf("%s is named like a Codex session but does not start like one: "+
			"update hmem-import, restore the file from a backup, or move it away", path))
	}
	return histfile.Warning(path, "passed over: "+err.Error())
}

// filesOfHome returns the files that may be rollouts, and a listing of where it looked.
func filesOfHome(home string) (files []string, listing transcripts.Listing) {
	for i, name := range sessionFolders {
		dir := filepath.Join(home, name)
		folder, err := readFolders(dir, dateFolders)
		files = append(files, folder.Files...)
		listing.Add(histfile.Failure(err))
		if i == 0 || folder.Exists {
			listing.Places = append(listing.Places, transcripts.Location{Agent: Name, Path: dir, Exists: folder.Exists})
		}
	}
	return files, listing
}

// readFolders lists what may be rollouts in dir and in depth levels of folders below it.
func readFolders(dir string, depth int) (histfile.Folder, error) {
	folder, err := histfile.ReadFolder(dir)
	all := slices.Clone(folder.Files)
	folder.Files = slices.DeleteFunc(folder.Files, func(path string) bool {
		if strings.HasPrefix(filepath.Base(path), "rollout-") && filepath.Ext(path) == ".json" {
			return false
		}
		plain, compressed := strings.CutSuffix(path, ".zst")
		// Codex unpacks a session to resume it, and the plain file is then the newer.
		return !histfile.HasExtension(plain, ".jsonl") || compressed && slices.Contains(all, plain)
	})
	for i := 0; depth > 0 && i < len(folder.Folders); i++ {
		below, belowErr := readFolders(folder.Folders[i], depth-1)
		folder.Files, err = append(folder.Files, below.Files...), errors.Join(err, belowErr)
	}
	return folder, err
}

// filesNear returns the files among which a named one has its parent and its base:
// those of the home that it lies in, or else of its folder.
func filesNear(input transcripts.Input) []string {
	if input.Data != nil {
		return nil
	}
	dir := filepath.Dir(input.Path)
	folder, _ := readFolders(dir, 0) // a base that is not found is reported by the reader
	for range dateFolders + 1 {
		if slices.Contains(sessionFolders, filepath.Base(dir)) {
			files, _ := filesOfHome(filepath.Dir(dir))
			return files
		}
		dir = filepath.Dir(dir)
	}
	return folder.Files
}

// newLocator calls files only when a rollout is first asked for, as few sessions need one.
func newLocator(files func() []string) locator {
	byID := sync.OnceValue(func() map[string]string {
		paths := map[string]string{}
		for _, path := range files() {
			if _, rollout := idsInName(path); rollout != "" {
				paths[rollout] = path
			}
		}
		return paths
	})
	return func(id string) string {
		if id == "" {
			return ""
		}
		return byID()[id]
	}
}

func idsInName(path string) (thread, rollout string) {
	match := rolloutName.FindStringSubmatch(filepath.Base(path))
	switch {
	case match == nil:
		return "", ""
	case match[2] == "":
		return match[1], match[1]
	}
	return match[1], match[2]
}
