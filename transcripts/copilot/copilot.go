// Package copilot reads the sessions of GitHub Copilot CLI, in today's layout
// and the two before it.
//
// A session is a log of events that is read in the order of the file: its
// parent ids form a chain with gaps, not a tree. Subagents write into the same
// log, and become threads with roots of their own. [New] returns the source.
//
// session-store.db is not read, since it keeps turns that were rewound.
package copilot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/internal/histfile"
)

const (
	sessionsFolder = "session-state"
	legacyFolder   = "history-session-state"
	eventsFile     = "events.jsonl"
)

var errNotSession = errors.New("not a Copilot CLI session")

type source struct{}

// New returns Copilot CLI as an agent.
func New() agent.Agent { return source{} }

// Home returns the folder of Copilot CLI's sessions, hooks and global instructions.
func Home() string {
	return histfile.Absolute(cmp.Or(os.Getenv("COPILOT_HOME"), "~/.copilot"))
}

func (source) Agent() transcripts.Agent { return transcripts.Copilot }

func (source) Info() agent.Info {
	return agent.Info{Title: "Copilot CLI", Home: Home(), GlobalRules: filepath.Join(Home(), "copilot-instructions.md"), AddressVariable: addressVariable}
}

func (source) Find(ctx context.Context, search transcripts.Search) transcripts.Listing {
	listing := listHome(ctx, Home(), search)
	// Early releases kept their sessions here.
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) && os.Getenv("COPILOT_HOME") == "" {
		if old := filepath.Join(state, ".copilot"); old != Home() && isHome(old) {
			listing.Add(listHome(ctx, old, search))
		}
	}
	return listing
}

func (source) Recognize(ctx context.Context, input transcripts.Input) (transcripts.Listing, bool) {
	switch {
	case !input.IsDir:
		ref, err := survey(input, readToEnd)
		if errors.Is(err, errNotSession) {
			return transcripts.Listing{}, false
		}
		return listingOf(input.Path, ref, err), true
	case isHome(input.Path):
		return listHome(ctx, input.Path, transcripts.Search{}), true
	case isSessionFolder(input.Path):
		return listSessionFolder(input.Path, readToEnd), true
	}
	return transcripts.Listing{}, false
}

func isHome(dir string) bool {
	return exists(filepath.Join(dir, sessionsFolder)) || exists(filepath.Join(dir, legacyFolder))
}

// isSessionFolder wants both files, because other programs use either name.
func isSessionFolder(dir string) bool {
	events := filepath.Join(dir, eventsFile)
	if filepath.Base(filepath.Dir(dir)) == sessionsFolder {
		return exists(events) || exists(filepath.Join(dir, workspaceFile))
	}
	return exists(events) && exists(filepath.Join(dir, workspaceFile))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func listHome(ctx context.Context, home string, search transcripts.Search) transcripts.Listing {
	var listing transcripts.Listing
	for _, name := range []string{sessionsFolder, legacyFolder} {
		dir := filepath.Join(home, name)
		folder, err := histfile.ReadFolder(dir)
		listing.Add(histfile.Failure(err))
		if folder.Exists || name == sessionsFolder {
			listing.Places = append(listing.Places, transcripts.Location{Agent: transcripts.Copilot, Path: dir, Exists: folder.Exists})
		}
		listing.Add(histfile.ListAll(ctx, histfile.Recent(search, folder.Files), listOlderLayout))
		folder.Folders = slices.DeleteFunc(folder.Folders, func(dir string) bool { return histfile.IsOld(search, filepath.Join(dir, eventsFile)) })
		listing.Add(histfile.ListAll(ctx, folder.Folders, func(dir string) transcripts.Listing {
			return listSessionFolder(dir, readToLastMove)
		}))
	}
	return listing
}

func listOlderLayout(path string) transcripts.Listing {
	if !histfile.HasExtension(path, ".jsonl") && !histfile.HasExtension(path, ".json") {
		return histfile.Warning(path, "passed over: "+errNotSession.Error())
	}
	ref, err := survey(transcripts.Input{Path: path}, readToEnd)
	return listingOf(path, ref, err)
}

func listSessionFolder(dir string, extent surveyExtent) transcripts.Listing {
	for _, name := range []string{eventsFile, eventsFile + ".gz"} {
		path := filepath.Join(dir, name)
		if ref, err := survey(transcripts.Input{Path: path}, extent); !errors.Is(err, fs.ErrNotExist) {
			return listingOf(path, ref, err)
		}
	}
	// There is no log until the first prompt, but one of another name is a layout we do not know.
	folder, err := histfile.ReadFolder(dir)
	if i := slices.IndexFunc(folder.Files, isOtherLog); i >= 0 {
		err = fmt.Errorf("%s has no %s, and %s is not a layout that hmem-import knows: update hmem-import, or give that file to `hmem-import file`",
			dir, eventsFile, filepath.Base(folder.Files[i]))
	}
	return histfile.Failure(err)
}

func isOtherLog(path string) bool {
	name := filepath.Base(path)
	return strings.HasPrefix(name, "events") || strings.HasSuffix(name, ".jsonl")
}

func listingOf(path string, ref transcripts.Ref, err error) transcripts.Listing {
	switch {
	case err == nil:
		return transcripts.Listing{Refs: []transcripts.Ref{ref}}
	case !errors.Is(err, errNotSession):
		return histfile.Failure(err)
	case histfile.HoldsNoLine(path):
		return histfile.Warning(path, "passed over: it is empty, or its first line is still being written")
	}
	return histfile.Failure(fmt.Errorf(
		"%s is damaged from its start, or in a layout that hmem-import does not know: restore it from a backup, move it away, or update hmem-import", path))
}
