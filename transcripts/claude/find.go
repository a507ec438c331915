package claude

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histfile"
)

const projectsFolder = "projects"

// Find searches every project's folder, since a folder's name does not say whose it is.
func (source) Find(ctx context.Context, search transcripts.Search) transcripts.Listing {
	paths, listing := sessionFiles()
	listing.Add(histfile.ListAll(ctx, histfile.Recent(search, paths), listFile))
	return listing
}

func (source) Recognize(_ context.Context, input transcripts.Input) (transcripts.Listing, bool) {
	if input.IsDir {
		return transcripts.Listing{}, false
	}
	ref, err := survey(input)
	switch {
	case errors.Is(err, errNotSession):
		return transcripts.Listing{}, false
	case errors.Is(err, errNoMessage):
		return histfile.Warning(input.Path, "passed over: "+err.Error()), true
	case err != nil:
		return histfile.Failure(err), true
	}
	return transcripts.Listing{Refs: []transcripts.Ref{ref}}, true
}

// sessionFiles returns the paths of all sessions, subagents' included, and a listing
// of the place and of what could not be searched.
func sessionFiles() (paths []string, listing transcripts.Listing) {
	add := func(dir string) histfile.Folder {
		folder, err := histfile.ReadFolder(dir)
		listing.Add(histfile.Failure(err))
		paths = append(paths, slices.DeleteFunc(folder.Files, func(path string) bool { return !histfile.HasExtension(path, ".jsonl") })...)
		return folder
	}
	root := filepath.Join(Home(), projectsFolder)
	projects := add(root)
	listing.Places = []transcripts.Location{{Agent: Name, Path: root, Exists: projects.Exists}}
	for _, project := range projects.Folders {
		for _, session := range add(project).Folders {
			add(filepath.Join(session, "subagents"))
		}
	}
	return paths, listing
}

func listFile(path string) transcripts.Listing {
	ref, err := survey(transcripts.Input{Path: path})
	switch {
	case err == nil:
		return transcripts.Listing{Refs: []transcripts.Ref{ref}}
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, errNoMessage): // nothing was said, so nothing is lost
		return transcripts.Listing{}
	case !errors.Is(err, errNotSession):
		return histfile.Failure(err)
	case histfile.HoldsNoLine(path):
		return histfile.Warning(path, "passed over: it is empty, or its first line is still being written")
	case isUUID(histfile.Stem(path)):
		return histfile.Failure(fmt.Errorf("%s is named like a Claude Code session but holds none: restore it from a backup, or move it away", path))
	}
	return histfile.Warning(path, "passed over: "+err.Error())
}

func isUUID(s string) bool {
	return len(s) == 36 && strings.Count(s, "-") == 4 && strings.Trim(s, "0123456789abcdefABCDEF-") == ""
}
