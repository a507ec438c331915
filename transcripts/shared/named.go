package shared

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
)

// Open is [transcripts.Open], but keeps what is shared for [Finder.List]. names are the paths as
// they were typed, which may also be refs of the project or of another, as in DIR@REF.
func (f *Finder) Open(ctx context.Context, names, paths []string, stdin io.Reader) transcripts.Listing {
	var others []string
	for i, path := range paths {
		if path == transcripts.StandardInput || !f.addRefs(ctx, names[i], path) && !f.addRepository(ctx, path) {
			others = append(others, path)
		}
	}
	listing := transcripts.Open(ctx, append([]transcripts.Source{collector{f}}, f.Agents.Sources()...), others, stdin)
	listing.Refs = slices.DeleteFunc(listing.Refs, func(ref transcripts.Ref) bool { return ref.Shared })
	return listing
}

// addRefs takes a name of checkpoints that is no file.
func (f *Finder) addRefs(ctx context.Context, name, path string) bool {
	if _, err := os.Lstat(path); err == nil || !strings.Contains(name, "entire/checkpoints") {
		return false
	}
	p := f.Project
	if at := strings.LastIndex(name, "@"); at > 0 {
		name = name[at+1:]
		dir, _ := filepath.Abs(path[:strings.LastIndex(path, "@")]) // a failure leaves no repository
		p = f.Projects.Resolve(strings.TrimSuffix(dir, string(filepath.Separator)+".git"))
	}
	name, file, _ := strings.Cut(name, ":")
	r := f.repository(ctx, p)
	if r == nil {
		return true
	}
	refs := slices.DeleteFunc(r.checkpointRefNames(), func(ref string) bool {
		return !strings.Contains("/"+ref+"/", "/"+strings.Trim(name, "/*")+"/")
	})
	if len(refs) == 0 {
		f.fail(fmt.Errorf("%s is neither a file nor a ref of %s. %s", label(name, 200), p.Root, HowToFetch))
		return true
	}
	before := len(f.order)
	f.fail(f.addCheckpoints(ctx, r, refs))
	if file != "" {
		added := slices.DeleteFunc(f.order[before:], func(key string) bool {
			return !slices.ContainsFunc(f.sessions[key], func(c *stored) bool { return strings.Contains(c.path, ":"+file) })
		})
		f.order = f.order[:before+len(added)]
	}
	if len(f.order) == 0 {
		f.fail(fmt.Errorf("%s of %s holds no session there: check the name", label(name, 200), p.Root))
	}
	return true
}

// HowToFetch tells the user what we never do for them.
const HowToFetch = "If the remote has Entire's checkpoints, get them with\n" +
	"  git fetch origin '+refs/heads/entire/checkpoints/*:refs/remotes/origin/entire/checkpoints/*' '+refs/entire/checkpoints/*:refs/entire/checkpoints/*'"

// addRepository takes the top of a checkout, its git directory or its .entire, if it shares anything.
// Its other files are then left alone: they are code, with fixtures that may look like transcripts.
func (f *Finder) addRepository(ctx context.Context, path string) bool {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return false
	}
	path, _ = filepath.Abs(path) // it has just been found
	if name := filepath.Base(path); name == ".git" || name == ".entire" {
		path = filepath.Dir(path)
	}
	p := f.Projects.Resolve(path)
	if p.CommonDir == "" || p.Real != project.RealPath(p.Checkout) && p.Real != project.RealPath(p.CommonDir) {
		return false
	}
	found := f.copies()
	f.AddProject(ctx, p)
	return f.copies() > found
}

func (f *Finder) copies() (n int) {
	for _, copies := range f.sessions {
		n += len(copies)
	}
	return n
}

// collector claims the files and folders that are shared, before an agent's reader can take them for the user's own.
type collector struct{ *Finder }

func (collector) Agent() transcripts.Agent { return "" }

func (collector) Find(context.Context, transcripts.Search) transcripts.Listing {
	return transcripts.Listing{}
}

// Recognize returns a ref that only tells the caller that something was found.
func (c collector) Recognize(_ context.Context, input transcripts.Input) (transcripts.Listing, bool) {
	path, name := filepath.Clean(input.Path), filepath.Base(input.Path)
	before := c.copies() + len(c.errors)
	switch inHistory := isMarkdownFolder(filepath.Dir(path)); {
	case input.Data != nil:
		return transcripts.Listing{}, false
	case input.IsDir && name == specStoryFolder:
		c.addMarkdownFolder(filepath.Join(path, historyFolder))
	case input.IsDir && isMarkdownFolder(path):
		c.addMarkdownFolder(path)
	case input.IsDir:
	case transcriptFile.MatchString(name):
		c.addCheckedOut(path)
	case filepath.Ext(name) == ".md" && (inHistory || isRegular(path) && hasMarkdownMark(path)):
		c.addMarkdown(path)
	case isInCheckpoint(path):
		return transcripts.Listing{}, true
	}
	if c.copies()+len(c.errors) == before {
		return transcripts.Listing{}, false
	}
	return transcripts.Listing{Refs: []transcripts.Ref{{Shared: true}}}, true
}

func isMarkdownFolder(dir string) bool {
	return filepath.Base(dir) == historyFolder && filepath.Base(filepath.Dir(dir)) == specStoryFolder
}

func hasMarkdownMark(path string) bool {
	start, _ := appendFile(nil, path, 200) // a file that cannot be read is reported by the next reader
	return strings.Contains(string(start), markdownMark)
}

// isInCheckpoint reports a subagent's transcript in a checkpoint, or a link there: neither is the user's own history.
func isInCheckpoint(path string) bool {
	dir := filepath.Dir(path)
	if tasks := filepath.Dir(dir); filepath.Base(tasks) == "tasks" {
		return isRegular(filepath.Join(filepath.Dir(tasks), metadataFile))
	}
	return !isRegular(path) && isRegular(filepath.Join(dir, metadataFile))
}
