package shared

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/internal/histfile"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/textfile"
)

const (
	specStoryFolder = ".specstory"
	historyFolder   = "history"
)

// markdownFolders returns SpecStory's folders: those from the working directory up to the top
// of the checkout, and any other that is committed.
func markdownFolders(ctx context.Context, p project.Project, r *repository) (folders []string) {
	top := p.Root
	if p.Checkout != "" {
		top = project.RealPath(p.Checkout)
	}
	dirs := []string{top}
	if project.Within(p.Real, top) {
		dirs = agent.Ancestors(p.Real, top)
	}
	committed, _ := r.committed(ctx, "-d") // a clone that lacks them has none checked out
	for _, path := range committed {
		dir := filepath.Join(top, filepath.Dir(filepath.Dir(path)))
		if isMarkdownFolder(path) && filepath.IsLocal(path) && !slices.Contains(dirs, dir) && project.RealPath(dir) == dir {
			dirs = append(dirs, dir)
		}
	}
	for _, dir := range dirs {
		folder := filepath.Join(dir, specStoryFolder, historyFolder)
		if _, err := os.Lstat(folder); err == nil {
			folders = append(folders, folder)
		}
	}
	return folders
}

// addMarkdownFolder takes .specstory/history, neither part of which may be a link.
func (f *Finder) addMarkdownFolder(dir string) {
	for _, path := range []string{filepath.Dir(dir), dir} {
		if info, err := os.Lstat(path); err == nil && !info.IsDir() {
			f.fail(fmt.Errorf("%s is a link or a file, and is not followed: name the folder that it stands for, if you trust it", path))
			return
		}
	}
	entries, err := os.ReadDir(dir)
	if !errors.Is(err, fs.ErrNotExist) {
		f.fail(histfile.WithRemedy(err))
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".md" && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			f.addMarkdown(filepath.Join(dir, entry.Name()))
		}
	}
}

// onDiskCopy describes files that hold one copy, without following a link.
func (f *Finder) onDiskCopy(files ...string) *stored {
	dir := filepath.Dir(files[0])
	if isMarkdownFolder(dir) {
		dir = filepath.Dir(filepath.Dir(dir))
	}
	c := &stored{path: files[0], files: files, source: f.Projects.Resolve(dir)}
	for _, path := range files {
		info, err := os.Lstat(path)
		if c.content += path; err != nil || !info.Mode().IsRegular() {
			c.unreadable = reasonLink
			continue
		}
		c.size, c.content = c.size+info.Size(), c.content+histfile.Fingerprint(info)
	}
	c.content = digest(c.content)
	f.onDisk = append(f.onDisk, c)
	return c
}

func (f *Finder) addMarkdown(path string) {
	c := f.onDiskCopy(path)
	if c.markdown = (&markdownHeader{}); c.unreadable == "" {
		start, err := appendFile(nil, path, markdownStart)
		if err != nil {
			f.fail(histfile.WithRemedy(err))
			return
		}
		var known bool
		if *c.markdown, known = readMarkdownHeader(string(textfile.Decode(start)), filepath.Base(path)); !known {
			c.unreadable = "shared, but " + errUnknown.Error()
		}
		c.metadata = c.markdown.metadata
	}
	f.add(c)
}

// addCheckedOut takes a transcript of Entire's that lies in a folder, with its further chunks.
func (f *Finder) addCheckedOut(path string) {
	if len(filepath.Ext(path)) == len(".001") && filepath.Ext(path) != ".log" {
		path = strings.TrimSuffix(path, filepath.Ext(path))
	}
	files := []string{path}
	for {
		next := fmt.Sprintf("%s.%03d", path, len(files))
		if _, err := os.Lstat(next); err != nil {
			break
		}
		files = append(files, next)
	}
	c := f.onDiskCopy(files...)
	c.plain = filepath.Base(path) == compactFile
	if beside := filepath.Join(filepath.Dir(path), metadataFile); isRegular(beside) {
		data, _ := appendFile(nil, beside, maxMetadata) // the transcript has the id too
		c.metadata = parseMetadata(data)
	}
	f.add(c)
}

func isRegular(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeType == 0
}

// findAuthorsOnDisk asks each checkout who committed the files. One that nobody did is the user's.
func (f *Finder) findAuthorsOnDisk(ctx context.Context) {
	user := &author{alias: &alias{isUser: true}, at: 1 << 62}
	byCheckout := map[string][]*stored{}
	var checkouts []string
	for _, c := range f.onDisk {
		switch top := c.source.Checkout; {
		case top != "":
			byCheckout[top], checkouts = append(byCheckout[top], c), append(checkouts, top)
		case c.markdown != nil:
			c.author = user
		}
	}
	slices.Sort(checkouts)
	for _, top := range slices.Compact(checkouts) {
		copies := byCheckout[top]
		r, err := f.repository(ctx, copies[0].source)
		if r == nil {
			if !errors.Is(err, errNoGit) { // the files can be read without their authors
				f.fail(err)
			}
			continue
		}
		paths := make([]string, len(copies))
		var folders []string
		for i, c := range copies {
			relative, _ := filepath.Rel(project.RealPath(top), filepath.Join(project.RealPath(filepath.Dir(c.path)), filepath.Base(c.path))) // both are absolute
			paths[i] = filepath.ToSlash(relative)
			// The whole folder, in which the file may have had another name.
			folder, _, _ := strings.Cut(paths[i], "/")
			if dir := filepath.Dir(relative); isMarkdownFolder(dir) {
				folder = filepath.ToSlash(filepath.Dir(dir))
			}
			folders = append(folders, folder)
		}
		slices.Sort(folders)
		addedBy, err := r.firstAuthors(ctx, &f.people, slices.Compact(folders))
		if err != nil {
			f.fail(incomplete(r, err))
			continue
		}
		for i, c := range copies {
			var committed bool
			if c.author, committed = addedBy[paths[i]]; !committed {
				c.author = user
			}
		}
	}
}

// firstAuthors returns who added each file under the paths. A file that was renamed keeps its author.
func (r *repository) firstAuthors(ctx context.Context, people *people, paths []string) (map[string]*author, error) {
	byPath, byBlob := map[string]*author{}, map[string]*author{}
	if r.refs[head] == "" {
		return nil, nil
	}
	err := r.log(ctx, people, []string{r.refs[head]}, paths, func(by *author, c change) {
		if first, known := byPath[c.path]; known {
			by = first
		} else if first, known := byBlob[c.blob]; known {
			by = first
		}
		byPath[c.path], byBlob[c.blob] = by, by
	})
	return byPath, err
}
