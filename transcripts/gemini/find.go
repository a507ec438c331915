package gemini

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/internal/histfile"
)

const chatsFolder = "chats"

func (source) Find(ctx context.Context, search transcripts.Search) transcripts.Listing {
	var listing transcripts.Listing
	dirs := newDirectories(search.Dirs)
	for _, root := range []string{home(), sandboxHome()} {
		store := filepath.Join(root, "tmp")
		projects, err := histfile.ReadFolder(store)
		listing.Add(histfile.Failure(err))
		if projects.Exists || root == home() {
			listing.Places = append(listing.Places, transcripts.Location{Agent: name, Path: store, Exists: projects.Exists})
		}
		for _, folder := range projects.Folders {
			listing.Add(listChats(ctx, filepath.Join(folder, chatsFolder), dirs, search))
		}
	}
	return listing
}

func (source) Recognize(ctx context.Context, input transcripts.Input) (transcripts.Listing, bool) {
	workingDir, _ := os.Getwd() // one more directory to try, if there is one
	dirs := newDirectories([]string{workingDir})
	if input.IsDir {
		if !holdsSessions(input.Path) {
			return transcripts.Listing{}, false
		}
		return listChats(ctx, input.Path, dirs, transcripts.Search{}), true
	}
	file, err := readHeader(input)
	if err != nil {
		return histfile.Failure(err), !errors.Is(err, errNotSession)
	}
	files := []sessionFile{file}
	if prefix, folder := idPrefix(input.Path), filepath.Dir(input.Path); prefix != "" && filepath.Base(folder) == chatsFolder {
		// The rest of the session may be in other files.
		siblings, _ := histfile.ReadFolder(folder)
		others, _ := readHeaders(ctx, slices.DeleteFunc(siblings.Files, func(path string) bool { return path == input.Path || idPrefix(path) != prefix }))
		files = append(files, others...)
	}
	sessions := groupFiles(files)
	own := slices.IndexFunc(sessions, func(s session) bool {
		return slices.ContainsFunc(s, func(f sessionFile) bool { return f.input.Path == input.Path })
	})
	return transcripts.Listing{Refs: []transcripts.Ref{sessions[own].ref(dirs)}}, true
}

func holdsSessions(dir string) bool {
	if filepath.Base(dir) != chatsFolder {
		return false
	}
	folder, _ := histfile.ReadFolder(dir) // the caller meets a failure again
	return slices.ContainsFunc(folder.Files, func(path string) bool { return idPrefix(path) != "" })
}

// listChats lists one project's sessions, and their subagents one folder down.
func listChats(ctx context.Context, dir string, dirs directories, search transcripts.Search) transcripts.Listing {
	chats, err := histfile.ReadFolder(dir)
	paths := chats.Files
	for _, parent := range chats.Folders {
		subagents, failure := histfile.ReadFolder(parent)
		paths, err = append(paths, subagents.Files...), errors.Join(err, failure)
	}
	files, listing := readHeaders(ctx, ofRecentSessions(search, paths))
	listing.Add(histfile.Failure(err))
	for _, s := range groupFiles(files) {
		listing.Refs = append(listing.Refs, s.ref(dirs))
	}
	return listing
}

// ofRecentSessions keeps an old file too, if its session went on in a recent one.
func ofRecentSessions(search transcripts.Search, paths []string) []string {
	if search.Since.IsZero() {
		return paths
	}
	recent := map[string]bool{}
	for _, path := range histfile.Recent(search, paths) {
		recent[cmp.Or(idPrefix(path), path)] = true
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !recent[cmp.Or(idPrefix(path), path)] })
}

// readHeaders returns the session files among paths, and what is wrong with the others.
func readHeaders(ctx context.Context, paths []string) ([]sessionFile, transcripts.Listing) {
	var files []sessionFile
	var mutex sync.Mutex
	listing := histfile.ListAll(ctx, paths, func(path string) transcripts.Listing {
		file, err := readHeader(transcripts.Input{Path: path})
		switch {
		case errors.Is(err, fs.ErrNotExist): // deleted a moment ago
			return transcripts.Listing{}
		case errors.Is(err, errNotSession) && histfile.HoldsNoLine(path):
			return histfile.Warning(path, "passed over: it is empty, or its first line is still being written")
		case errors.Is(err, errNotSession):
			return histfile.Warning(path, "passed over: "+err.Error())
		case err == nil:
			mutex.Lock()
			defer mutex.Unlock()
			files = append(files, file)
		}
		return histfile.Failure(err)
	})
	return files, listing
}

// session is the files of one session in one folder, oldest first. Resuming converts a
// JSON file and keeps both, and a restart of the chat can go on in a new file.
type session []sessionFile

func groupFiles(files []sessionFile) []session {
	slices.SortFunc(files, func(a, b sessionFile) int { return strings.Compare(a.input.Path, b.input.Path) })
	ids := map[string]string{}
	for _, file := range files {
		if prefix := idPrefix(file.input.Path); prefix != "" && file.id != "" && file.subagentOf == "" {
			ids[prefix] = file.id
		}
	}
	var sessions []session
	position := map[string]int{}
	for _, file := range files {
		file.id = cmp.Or(file.id, ids[idPrefix(file.input.Path)], strings.ToValidUTF8(histfile.Stem(file.input.Path), "?"))
		if _, known := position[file.id]; !known {
			position[file.id], sessions = len(sessions), append(sessions, nil)
		}
		sessions[position[file.id]] = append(sessions[position[file.id]], file)
	}
	return sessions
}

func (s session) ref(dirs directories) transcripts.Ref {
	ref := transcripts.Ref{Agent: name, ID: s[0].id, Path: s[0].input.Path, SubagentOf: s[0].subagentOf, FirstSaid: s[0].firstSaid, Read: s.read}
	var projectHash string
	var fingerprints []string
	for _, file := range s {
		if ref.Started.IsZero() {
			ref.Started = file.started
		}
		projectHash, fingerprints = cmp.Or(projectHash, file.projectHash), append(fingerprints, file.fingerprint)
	}
	ref.Dir, ref.Fingerprint = dirs.of(ref.Path, projectHash), strings.Join(fingerprints, "+")
	return ref
}

// directories finds out where sessions ran.
type directories struct{ byHash func() map[string]string }

// newDirectories knows the given directories, their parents, and those that Gemini CLI's files name.
func newDirectories(given []string) directories {
	return directories{byHash: sync.OnceValue(func() map[string]string {
		byHash := map[string]string{}
		for _, dir := range slices.Concat(given, registeredDirs(home()), registeredDirs(sandboxHome())) {
			for ; filepath.IsAbs(dir) && byHash[hashOf(dir)] == ""; dir = filepath.Dir(dir) {
				byHash[hashOf(dir)] = dir
			}
		}
		return byHash
	})}
}

// of returns the directory of the session in the file at path, or "".
func (d directories) of(path, projectHash string) string {
	marked := markedDir(path)
	if marked != "" && hashOf(marked) == projectHash {
		return marked
	}
	// Before 0.29 there is only the hash. It also outranks a folder that has changed hands.
	return cmp.Or(d.byHash()[projectHash], marked)
}

// markedDir reads the marker beside the chats folder that holds path.
func markedDir(path string) string {
	chats := filepath.Dir(path)
	if filepath.Base(chats) != chatsFolder {
		chats = filepath.Dir(chats)
	}
	if filepath.Base(chats) != chatsFolder {
		return ""
	}
	marker, _ := os.ReadFile(filepath.Join(filepath.Dir(chats), ".project_root")) // without it the hash decides
	if dir := strings.TrimRight(string(marker), "\r\n"); filepath.IsAbs(dir) || strings.Contains(dir, `:\`) {
		return strings.ToValidUTF8(dir, "?")
	}
	return ""
}

func hashOf(dir string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(dir))) }

// registeredDirs lists the projects and the trusted folders of one settings folder.
func registeredDirs(root string) []string {
	var trusted map[string]any
	// A session that this fails to place is reported as having no directory.
	_ = agent.ReadSettings(filepath.Join(root, "trustedFolders.json"), &trusted)
	return slices.AppendSeq(slices.Collect(maps.Keys(projectFolders(root))), maps.Keys(trusted))
}
