package pi

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histfile"
	"hmem-import/transcripts/internal/jsonl"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/textfile"
)

// finder gathers the sessions of several folders, each of them once.
type finder struct {
	transcripts.Search
	listing transcripts.Listing
	// custom holds the session folders named outside any project. They may be relative.
	custom   []string
	searched map[string]bool
	seen     map[string]bool
}

// Find searches every place that any setting names, not only the one that wins
// today: earlier sessions stay where they were written.
func (source) Find(ctx context.Context, search transcripts.Search) transcripts.Listing {
	agentDir := AgentDir()
	f := finder{Search: search, searched: map[string]bool{}, seen: map[string]bool{}}
	for _, dir := range f.search(ctx, filepath.Join(agentDir, "sessions"), true) {
		f.search(ctx, dir, false)
	}
	f.searchStrays(ctx, agentDir)

	f.custom = []string{os.Getenv("PI_CODING_AGENT_SESSION_DIR"), f.sessionDirIn(agentDir)}
	for _, custom := range f.custom {
		f.searchCustom(ctx, custom, "")
	}
	for _, dir := range search.Dirs {
		f.searchProject(ctx, dir, nil)
	}
	for _, ref := range f.listing.Refs {
		f.searchProject(ctx, ref.Dir, search.Wants)
	}
	return withoutTemplates(f.listing)
}

// searchProject searches the folders that settings name for Pi started in dir.
func (f *finder) searchProject(ctx context.Context, dir string, wants func(string) bool) {
	if f.seen[dir] || !filepath.IsAbs(dir) {
		return
	}
	f.seen[dir] = true
	if wants != nil && !wants(dir) {
		return
	}
	for _, custom := range f.custom {
		f.searchCustom(ctx, custom, dir)
	}
	f.searchCustom(ctx, f.sessionDirIn(filepath.Join(dir, ".pi")), dir)
}

func (f *finder) searchCustom(ctx context.Context, custom, cwd string) {
	if custom = project.ExpandHome(custom); custom == "" {
		return
	}
	if !filepath.IsAbs(custom) {
		custom = filepath.Join(cwd, custom)
	}
	if filepath.IsAbs(custom) {
		f.search(ctx, filepath.Clean(custom), true)
	}
}

// search lists the sessions directly in dir, and returns its subfolders.
func (f *finder) search(ctx context.Context, dir string, isPlace bool) []string {
	if !f.isNew(dir) {
		return nil
	}
	folder, err := histfile.ReadFolder(dir)
	f.listing.Add(histfile.Failure(err))
	if isPlace {
		f.listing.Places = append(f.listing.Places, transcripts.Location{Agent: transcripts.Pi, Path: dir, Exists: folder.Exists})
	}
	f.listing.Add(histfile.ListAll(ctx, histfile.Recent(f.Search, folder.Files), listFile))
	for _, subfolder := range folder.Folders {
		if parentFolder.MatchString("/" + filepath.Base(subfolder) + "/") {
			f.searchRuns(ctx, subfolder)
		}
	}
	return folder.Folders
}

// searchRuns finds the subagents' sessions in their parent's folder, among an extension's other files.
func (f *finder) searchRuns(ctx context.Context, dir string) {
	if !f.isNew(dir) {
		return
	}
	folder, err := histfile.ReadFolder(dir)
	f.listing.Add(histfile.Failure(err))
	f.listing.Refs = append(f.listing.Refs, histfile.ListAll(ctx, histfile.Recent(f.Search, folder.Files), listFile).Refs...)
	for _, subfolder := range folder.Folders {
		f.searchRuns(ctx, subfolder)
	}
}

// searchStrays finds the sessions that Pi 0.30.0 left among its settings, where
// other files are nothing to warn about.
func (f *finder) searchStrays(ctx context.Context, agentDir string) {
	folder, _ := histfile.ReadFolder(agentDir) // a failure has been reported for its sessions folder
	f.listing.Refs = append(f.listing.Refs, histfile.ListAll(ctx, histfile.Recent(f.Search, folder.Files), listFile).Refs...)
}

func (f *finder) isNew(dir string) bool {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	isNew := !f.searched[dir]
	f.searched[dir] = true
	return isNew
}

// sessionDirIn returns the sessionDir of the settings file in dir.
func (f *finder) sessionDirIn(dir string) string {
	path := filepath.Join(dir, "settings.json")
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return ""
	}
	var settings jsonl.Value
	data, err := os.ReadFile(path)
	if err == nil {
		data = textfile.Decode(data)
		settings, err = jsonl.Parse(data)
	}
	if err != nil {
		f.listing.Add(histfile.Warning(path, fmt.Sprintf("%v; if it sets sessionDir, mend it or give that folder to `hmem-import file`", err)))
	}
	return settings.Get("sessionDir").Str()
}

func listFile(path string) transcripts.Listing {
	if !histfile.HasExtension(path, ".jsonl") {
		return transcripts.Listing{}
	}
	ref, err := readHeader(transcripts.Input{Path: path})
	switch {
	case err == nil:
		return transcripts.Listing{Refs: []transcripts.Ref{ref}}
	case errors.Is(err, fs.ErrNotExist): // deleted a moment ago
		return transcripts.Listing{}
	case !errors.Is(err, errNotSession):
		return histfile.Failure(err)
	case histfile.HoldsNoLine(path):
		return histfile.Warning(path, "passed over: it is empty, or its first line is still being written")
	case hasOwnName(path):
		return histfile.Failure(fmt.Errorf("%s is named like a Pi session but does not start like one: restore it from a backup, or move it away", path))
	}
	return histfile.Warning(path, "passed over: "+err.Error())
}
