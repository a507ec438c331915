package opencode

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/template"
	"hmem-import/transcripts/project"
)

// A layout is a way of storing sessions. The newer wins a tie between copies.
type layout int

const (
	output layout = iota
	legacy
	version1
	version2
)

// stored is one copy of a session, known without reading its messages.
type stored struct {
	id, dir, parentID, persona string
	created, updated           time.Time
	// checkout is the main checkout of the session's project, if that is recorded.
	checkout string
	// projectID is the first commit of that checkout, in a repository that has one.
	projectID string

	layout      layout
	path        string
	fingerprint string
	firstSaid   int64
	read        func(context.Context, transcripts.ReadOptions) (*conversation, error)
}

// An inventory collects what a search finds.
type inventory struct {
	// wanted says which sessions are worth a fingerprint.
	wanted transcripts.Search
	copies []stored
	notes  transcripts.Listing

	lastProject struct{ file, checkout string }
}

func (found *inventory) isWanted(dir string) bool {
	return found.wanted.Wants == nil || found.wanted.Wants(dir)
}

func (found *inventory) fail(err error) {
	if err != nil {
		found.notes.Errors = append(found.notes.Errors, err)
	}
}

func (found *inventory) warn(path, message string) {
	found.notes.Warnings = append(found.notes.Warnings, transcripts.Problem{Path: path, Message: message})
}

// search notes a place as searched, and reports whether anything is there.
func (found *inventory) search(path string) bool {
	_, err := os.Stat(path)
	exists := !errors.Is(err, fs.ErrNotExist)
	found.notes.Places = append(found.notes.Places, transcripts.Location{Agent: transcripts.OpenCode, Path: path, Exists: exists})
	return exists
}

// listing gives one ref for each session, however many copies it has.
func (found *inventory) listing() transcripts.Listing {
	slices.SortStableFunc(found.copies, func(a, b stored) int {
		return cmp.Or(strings.Compare(a.id, b.id), b.updated.Compare(a.updated), cmp.Compare(b.layout, a.layout))
	})
	listing := found.notes
	all := &relatives{children: map[string][][]stored{}, templates: template.Cache{Load: templatesIn}}
	for rest := found.copies; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].id == rest[0].id {
			n++
		}
		if parent := rest[0].parentID; parent != "" {
			all.children[parent] = append(all.children[parent], rest[:n])
		}
		listing.Refs, rest = append(listing.Refs, refOf(rest[:n], all)), rest[n:]
	}
	return listing
}

// refOf describes a session by the first of its copies, which was updated last.
func refOf(copies []stored, all *relatives) transcripts.Ref {
	first := &copies[0]
	ref := transcripts.Ref{
		Agent: transcripts.OpenCode, ID: first.id, Path: first.path, Started: first.created, SubagentOf: first.parentID,
		Read: func(ctx context.Context, options transcripts.ReadOptions) (*transcripts.Transcript, error) {
			return readUnion(ctx, copies, all, options)
		},
	}
	fingerprints := make([]string, len(copies))
	for i := range copies {
		ref.Dir, ref.Persona = cmp.Or(ref.Dir, copies[i].dir), cmp.Or(ref.Persona, copies[i].persona)
		ref.Repository = cmp.Or(ref.Repository, copies[i].checkout)
		ref.RepositoryID = cmp.Or(ref.RepositoryID, project.CommitID(copies[i].projectID))
		ref.FirstSaid = cmp.Or(ref.FirstSaid, copies[i].firstSaid)
		fingerprints[i] = copies[i].fingerprint
	}
	if !slices.Contains(fingerprints, "") {
		ref.Fingerprint = strings.Join(fingerprints, "+")
	}
	return ref
}

// readUnion reads the copy in which the conversation went on longest. Turns
// that only another copy has, as when two versions each continued the session,
// become abandoned branches.
func readUnion(ctx context.Context, copies []stored, all *relatives, options transcripts.ReadOptions) (*transcripts.Transcript, error) {
	conversations := make([]*conversation, len(copies))
	for i := range copies {
		var err error
		if conversations[i], err = copies[i].read(ctx, options); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(conversations, func(a, b *conversation) int { return b.lastSaid().Compare(a.lastSaid()) })
	newest := conversations[0]
	undone := newest.undone()
	for _, older := range conversations[1:] {
		// The migration to version 2 forgets a pending revert, but keeps message ids.
		if newest.layout == version2 && older.layout == version1 {
			undone.include(older.undone())
		}
	}
	if copies[0].parentID == "" {
		own := *newest
		conversations[0] = &own
		all.addDialogs(ctx, &own, copies[0].id)
	}
	templates := append(all.templates.In(templateFolders(copies[0].dir, copies[0].checkout)...), builtIn...)
	return transcriptOf(conversations, undone, templates), ctx.Err()
}

// relatives is what the sessions of one listing need of each other.
type relatives struct {
	// children has the copies of each session's subagents.
	children  map[string][][]stored
	templates template.Cache
}

// addDialogs gives a conversation what the user typed in its subagents' dialogs.
// The terminal asks for a reason only when a subagent's tool is refused.
func (all *relatives) addDialogs(ctx context.Context, c *conversation, id string) {
	for _, copies := range all.children[id] {
		child, err := copies[0].read(ctx, transcripts.ReadOptions{})
		if err != nil {
			c.skip(copies[0].path, "the user's answers to subagent "+copies[0].id, err)
			continue
		}
		for _, m := range child.messages {
			for _, p := range m.parts {
				c.addDialog(slices.Clone(p.dialog), m.created)
			}
		}
		all.addDialogs(ctx, c, copies[0].id)
	}
}
