package shared

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/internal/lazy"
	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/textfile"
)

// Open is [transcripts.Open], but keeps what is shared for [Finder.List]. names are the paths as
// they were typed, which may also be refs of the project or of another, as in DIR@REF.
func (f *Finder) Open(ctx context.Context, names, paths []string, stdin io.Reader) transcripts.Listing {
	var listing transcripts.Listing
	sources := append([]transcripts.Source{collector{f}}, f.Agents.Sources()...)
	for i, path := range paths {
		if f.addRefs(ctx, names[i], path) {
			continue
		}
		if r := f.addRepository(ctx, path); r == nil {
			listing.Add(transcripts.Open(ctx, sources, []string{path}, stdin))
		} else if r.Checkout != "" && filepath.Base(path) != ".git" {
			listing.Add(f.openUncommitted(ctx, r, path, sources))
		}
	}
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
	r, err := f.repository(ctx, p)
	if f.fail(err); r == nil {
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
			if !slices.ContainsFunc(f.sessions[key], func(c *stored) bool { return strings.Contains(c.path, ":"+file) }) {
				delete(f.sessions, key)
			}
			return f.sessions[key] == nil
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
func (f *Finder) addRepository(ctx context.Context, path string) *repository {
	if info, err := os.Stat(path); err != nil || !info.IsDir() || path == transcripts.StandardInput {
		return nil
	}
	path, _ = filepath.Abs(path) // it has just been found
	if name := filepath.Base(path); name == ".git" || name == ".entire" {
		path = filepath.Dir(path)
	}
	p := f.Projects.Resolve(path)
	if p.CommonDir == "" || p.Real != project.RealPath(p.Checkout) && p.Real != project.RealPath(p.CommonDir) {
		return nil
	}
	r, err := f.repository(ctx, p)
	if errors.Is(err, errNoGit) {
		return nil // it is searched like any folder
	}
	found := f.copies()
	f.fail(err)
	if f.AddProject(ctx, p); f.copies() == found {
		return nil
	}
	return r
}

// openUncommitted searches a checkout that shares transcripts for the user's own. What is committed
// came with the clone, and may be a fixture or name any directory as its project.
func (f *Finder) openUncommitted(ctx context.Context, r *repository, dir string, sources []transcripts.Source) transcripts.Listing {
	paths, err := r.committed(ctx, "-t")
	if err != nil {
		return transcripts.Listing{Errors: []error{incomplete(r, err)}}
	}
	dir, _ = filepath.Abs(dir) // it has just been found
	top, committed := strings.TrimSuffix(dir, string(filepath.Separator)+".entire"), map[string]bool{}
	for _, path := range paths {
		committed[filepath.Join(top, path)] = true
	}
	var passedOver []string
	listing := transcripts.Walk(ctx, dir, func(input transcripts.Input) (transcripts.Listing, bool) {
		if !committed[input.Path] {
			return transcripts.Recognize(ctx, sources, input)
		}
		if input.IsDir || isInCheckpoint(input.Path) {
			return transcripts.Listing{}, !input.IsDir
		}
		if found, _ := transcripts.Recognize(ctx, f.Agents.Sources(), input); len(found.Refs) > 0 {
			passedOver = append(passedOver, input.Path)
		}
		return transcripts.Listing{}, true
	})
	if passedOver != nil {
		listing.Warnings = append(listing.Warnings, transcripts.Problem{Path: dir, Message: fmt.Sprintf(
			"committed transcripts that were passed over: %d, such as %s. If they are yours, name their folder", len(passedOver), label(passedOver[0], 200))})
	}
	return listing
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
	case isInCheckpoint(path):
		if transcriptFile.MatchString(name) && !isInTask(path) || name == compactFile && !isRegular(filepath.Join(filepath.Dir(path), "full.jsonl")) {
			c.addCheckedOut(path)
			break
		}
		return transcripts.Listing{}, true
	case filepath.Ext(name) == ".md" && (inHistory || isRegular(path) && hasMarkdownMark(path)):
		c.addMarkdown(path)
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
	return bytes.Contains(textfile.Decode(start), []byte(markdownMark))
}

// checkpointFolder ends the path of a session's folder: in a checkpoint, or where Entire keeps it until a commit.
var checkpointFolder = lazy.Regexp(`/[0-9a-f]{2}/(?:[0-9a-f]{10}|[0-9a-f]+/\d+)$|/\.entire/metadata/[^/]+$`)

// isInCheckpoint reports a transcript in a folder that Entire wrote. The file's name alone does not show that.
func isInCheckpoint(path string) bool {
	dir := filepath.Dir(path)
	if isInTask(path) {
		dir = filepath.Dir(filepath.Dir(dir))
	} else if name := filepath.Base(path); name == metadataFile || !isCheckpointFile(name) && isRegular(path) {
		return false
	}
	return checkpointFolder.MatchString(filepath.ToSlash(dir)) || isRegular(filepath.Join(dir, "content_hash.txt")) || isMetadata(filepath.Join(dir, metadataFile))
}

// isInTask reports the place of a subagent's transcript.
func isInTask(path string) bool { return filepath.Base(filepath.Dir(filepath.Dir(path))) == "tasks" }

func isMetadata(path string) bool {
	if !isRegular(path) {
		return false
	}
	data, _ := appendFile(nil, path, maxMetadata) // what cannot be read is none
	return parseMetadata(data).session != "" || bytes.Contains(data, []byte(`"checkpoint_id"`))
}
