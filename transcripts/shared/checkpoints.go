package shared

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"hmem-import/internal/lazy"
	"hmem-import/transcripts/internal/jsonl"
)

// Entire keeps checkpoints on one branch, as <2 digits>/<rest of the id>/, or each under a ref
// of its own. A checkpoint has a numbered folder for each session; the earliest had one session and no folder.
const (
	checkpointBranch = "entire/checkpoints/v1"
	checkpointRefs   = "refs/entire/checkpoints"
	metadataFile     = "metadata.json"
	// compactFile is Entire's short form of a transcript. The agent's own file knows better who wrote a prompt.
	compactFile = "transcript.jsonl"
	maxMetadata = 4 << 20
)

var (
	// sessionFolder leaves out tasks/, where an agent talks to its subagents.
	sessionFolder = lazy.Regexp(`^(?:\w\w/\w+/)?(?:\d+/)?$`)
	// transcriptFile matches the agent's own file, and the further chunks of a long one.
	transcriptFile = lazy.Regexp(`^(?:full\.jsonl|full\.log|raw_transcript)(?:\.\d{3})?$`)
	// datedID is how early releases wrote the agent's id.
	datedID = lazy.Regexp(`^\d{4}-\d\d-\d\d-(.{16,})$`)
)

func isCheckpointFile(name string) bool {
	return name == metadataFile || name == compactFile || transcriptFile.MatchString(name)
}

// metadata is what Entire says of a session.
type metadata struct {
	session, agent string
	created        time.Time
}

func parseMetadata(data []byte) metadata {
	value, err := jsonl.Parse(data)
	if err != nil {
		return metadata{} // the transcript has the id too
	}
	session := datedID.ReplaceAllString(value.Get("session_id").Str(), "$1")
	return metadata{session: session, agent: value.Get("agent").Str(), created: value.Get("created_at").Time()}
}

// folder is one session's part of a checkpoint.
type folder struct {
	ref, path string
	// blobs has the ids of its files, by name.
	blobs map[string]string
}

// checkpointRefNames returns the refs that hold checkpoints, the local branch first.
func (r *repository) checkpointRefNames() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.refs)), func(name string) bool { return name == head })
}

// addCheckpoints notes every copy of a session under the refs. It reads no transcript.
func (f *Finder) addCheckpoints(ctx context.Context, r *repository, refs []string) error {
	if len(refs) == 0 {
		return nil
	}
	folders, err := r.folders(ctx, refs)
	if err != nil {
		return incomplete(r, err)
	}
	var tips, wanted, described []string
	for _, ref := range refs {
		tips = append(tips, r.refs[ref])
	}
	// Earlier commits count too: the checkpoint in which a session first came may have been removed.
	addedBy := map[string]*author{}
	err = r.log(ctx, &f.people, tips, nil, func(by *author, c change) {
		if name := path.Base(c.path); isCheckpointFile(name) {
			if _, known := addedBy[c.blob]; !known {
				addedBy[c.blob] = by
			}
			if name == metadataFile {
				described = append(described, c.blob)
			}
		}
	})
	if err != nil {
		return incomplete(r, err)
	}
	for _, folder := range folders {
		wanted = slices.AppendSeq(wanted, maps.Values(folder.blobs))
		if blob := folder.blobs[metadataFile]; blob != "" {
			described = append(described, blob)
		}
	}
	about := f.Index.knownMetadata(described)
	objects, err := r.lookUp(ctx, slices.DeleteFunc(append(wanted, described...), func(blob string) bool {
		_, known := about[blob]
		return known
	}))
	if err != nil {
		return incomplete(r, err)
	}
	if err := f.readMetadata(ctx, r, described, objects, about); err != nil {
		return err
	}
	firstBy := firstAuthorsOfSessions(described, addedBy, about)
	for _, folder := range folders {
		said := about[folder.blobs[metadataFile]]
		c := folder.bestCopy(r, objects, f.hasNoReader(said.agent))
		if c.metadata, c.author = said, firstBy[said.session]; c.session == "" {
			c.author = addedBy[c.content]
		}
		if c.content != "" || c.session != "" && folder.isSession() {
			for _, part := range c.parts() {
				f.add(part)
			}
		}
	}
	return nil
}

// firstAuthorsOfSessions takes the blobs of metadata, oldest first.
func firstAuthorsOfSessions(blobs []string, addedBy map[string]*author, about map[string]metadata) map[string]*author {
	firstBy := map[string]*author{}
	for _, blob := range blobs {
		if by, added := addedBy[blob]; added && about[blob].session != "" {
			id := about[blob].session
			// Who first added it is lost if it was there when the clone's history begins.
			if first, known := firstBy[id]; !known || first != nil {
				firstBy[id] = earlier(first, by)
			}
		}
	}
	return firstBy
}

// bestCopy is the agent's own file or, where that cannot be read, the compact one.
func (f *folder) bestCopy(r *repository, objects map[string]object, hasNoReader bool) *stored {
	full := f.copy(r, objects, transcriptFile.MatchString)
	compact := f.copy(r, objects, func(name string) bool { return name == compactFile })
	if compact.plain = true; compact.size > 0 && (full.unreadable != "" || full.size > maxCopy || hasNoReader) {
		return compact
	}
	return full
}

// parts returns the copy or, for OpenCode, a copy for each chunk. Those are whole exports, of which its reader would take the last for the session.
func (c *stored) parts() []*stored {
	if len(c.chunks) < 2 || c.unreadable != "" || letters(c.agent) != "opencode" {
		return []*stored{c}
	}
	parts := make([]*stored, len(c.chunks))
	for i, chunk := range c.chunks {
		parts[i] = &stored{
			metadata: c.metadata, path: c.path, source: c.source, author: c.author, repository: c.repository,
			content: chunk.id, size: chunk.size, chunks: []object{chunk},
		}
	}
	return parts
}

const howToComplete = "git fetch --refetch --no-filter"

func incomplete(r *repository, err error) error {
	return fmt.Errorf("read the checkpoints of %s: %w. If it is a partial clone, `%s` completes it", r.Root, err, howToComplete)
}

// isSession tells a session's folder from a checkpoint's, whose metadata only sums up.
func (f *folder) isSession() bool {
	return strings.Count(f.path, "/")%2 == 1 || f.blobs[compactFile] != ""
}

// copy joins the files that are chosen by their names.
func (f *folder) copy(r *repository, objects map[string]object, chosen func(string) bool) *stored {
	c := &stored{repository: r, source: r.Project, unreadable: reasonNoTranscript}
	for _, name := range slices.Sorted(maps.Keys(f.blobs)) {
		if !chosen(name) {
			continue
		}
		if c.content == "" {
			c.path, c.unreadable = r.CommonDir+"@"+f.ref+":"+f.path+name, ""
		}
		blob := objects[f.blobs[name]]
		if blob.id == "" {
			c.unreadable = reasonMissing
		}
		c.chunks, c.size, c.content = append(c.chunks, blob), c.size+blob.size, c.content+f.blobs[name]
	}
	return c
}

// folders lists the files of all the refs with two calls of git, however many there are.
func (r *repository) folders(ctx context.Context, refs []string) ([]*folder, error) {
	emptyTree := r.objectID("tree", nil)
	var names, pairs []string
	for _, ref := range refs {
		names = append(names, r.refs[ref]+"^{tree}")
	}
	trees, err := r.lookUp(ctx, names)
	if err != nil {
		return nil, err
	}
	refOf := map[string]string{}
	for i, ref := range refs {
		tree := trees[names[i]].id
		if tree == "" {
			return nil, fmt.Errorf("the clone lacks the files of %s", ref)
		}
		if pair := emptyTree + " " + tree; refOf[pair] == "" {
			refOf[pair], pairs = ref, append(pairs, pair)
		}
	}
	printed, err := r.run(ctx, pairs, "diff-tree", "--stdin", "-r", "--no-renames")
	var folders []*folder
	var ref string
	inRef, metadataAt := map[string]*folder{}, map[string]string{}
	for line := range strings.Lines(printed) {
		if next := refOf[strings.TrimSpace(line)]; next != "" {
			ref, inRef = next, map[string]*folder{}
		}
		c, ok := parseChange(line)
		dir, name := path.Split(c.path)
		if !ok || !isCheckpointFile(name) || !sessionFolder.MatchString(dir) {
			continue
		}
		if inRef[dir] == nil {
			inRef[dir] = &folder{ref: ref, path: dir, blobs: map[string]string{}}
			folders = append(folders, inRef[dir])
		}
		if inRef[dir].blobs[name] = c.blob; name == metadataFile && strings.Count(dir, "/") > 1 {
			metadataAt[dir] = c.blob
		}
	}
	// The refs under v2/ keep a checkpoint's metadata and its transcripts apart.
	for _, folder := range folders {
		if blob := cmp.Or(folder.blobs[metadataFile], metadataAt[folder.path]); blob != "" {
			folder.blobs[metadataFile] = blob
		}
	}
	return folders, err
}

// readMetadata adds to about what the blobs say that it lacks.
func (f *Finder) readMetadata(ctx context.Context, r *repository, ids []string, objects map[string]object, about map[string]metadata) error {
	var blobs []object
	for _, id := range ids {
		if _, listed := about[id]; !listed && objects[id].id != "" && objects[id].size <= maxMetadata {
			about[id], blobs = metadata{}, append(blobs, objects[id])
		}
	}
	if len(blobs) == 0 {
		return nil
	}
	reader, err := r.blobs(ctx)
	if err != nil {
		return err
	}
	defer reader.Close()
	var data []byte
	for _, blob := range blobs {
		if data, err = reader.appendTo(data[:0], blob); err != nil {
			return err
		}
		about[blob.id] = parseMetadata(data)
		f.Index.putMetadata(blob.id, about[blob.id])
	}
	return nil
}
