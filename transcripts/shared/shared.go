// Package shared lists the transcripts that come with a repository: Entire's checkpoints and
// SpecStory's Markdown. Start at [Finder].
//
// They are a stranger's data. The agents' own readers get them as bytes, nothing that they
// record is used as a path, links are not followed, and git never fetches.
package shared

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"hmem-import/internal/lazy"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

// Reasons in [Listing.Skipped].
const (
	reasonMissing      = "shared, but this partial clone lacks its transcript"
	reasonNoTranscript = "shared without a transcript"
	reasonTooLarge     = "shared, but larger than 256 MiB"
	reasonLink         = "shared as a symbolic link, which is not followed"
)

// FingerprintPrefix tells a stored fingerprint of a shared session from one of the user's own.
const FingerprintPrefix = "shared:"

// A Finder collects copies of sessions with [Finder.AddProject] or [Finder.Open], and then
// lists each session once with [Finder.List].
type Finder struct {
	Agents   agent.List
	Projects *project.Resolver
	// Project is the current one.
	Project project.Project
	Index   *Index

	people       people
	repositories map[string]*repository
	// sessions has the copies of each session, and order the keys as they came.
	sessions map[string][]*stored
	order    []string
	// onDisk are the copies whose authors are not yet known.
	onDisk    []*stored
	errors    []error
	warnings  []transcripts.Problem
	keptBytes int
}

// Listing is the shared sessions.
type Listing struct {
	transcripts.Listing
	Skipped []transcripts.Skipped
	// Sources has, by id, the project from which a session comes, if that is another than its own.
	Sources map[string]project.Project
}

// AddProject adds all that the project shares.
func (f *Finder) AddProject(ctx context.Context, p project.Project) {
	r, err := f.repository(ctx, p)
	if f.fail(err); r != nil {
		f.fail(f.addCheckpoints(ctx, r, r.checkpointRefNames()))
		if _, err := os.Lstat(filepath.Join(repositoryKey(p), ".entire")); err == nil && len(r.checkpointRefNames()) == 0 {
			f.warnings = append(f.warnings, transcripts.Problem{Path: p.Root, Message: "it uses Entire, but this clone has no checkpoints. " + HowToFetch})
		}
	}
	for _, dir := range markdownFolders(ctx, p, r) {
		f.addMarkdownFolder(dir)
	}
}

// IsEmpty reports whether there is nothing to list, and no failure.
func (f *Finder) IsEmpty() bool { return len(f.order)+len(f.errors) == 0 }

func (f *Finder) fail(err error) {
	if err != nil {
		f.errors = append(f.errors, err)
	}
}

// repository is nil after a failure, which is returned once.
func (f *Finder) repository(ctx context.Context, p project.Project) (r *repository, err error) {
	if f.repositories == nil {
		f.repositories, f.people.known = map[string]*repository{}, map[string]*alias{}
	}
	key := repositoryKey(p)
	r, known := f.repositories[key]
	if !known {
		r, err = openRepository(ctx, p)
		f.repositories[key] = r
	}
	return r, err
}

// plainID is what may name documents and be printed. Any other id is replaced by its digest.
var plainID = lazy.Regexp(`^\w[\w.-]{0,127}$`)

var builtInRules = sync.OnceValue(func() *redact.Redactor {
	redactor, _ := redact.New(nil) // only a user's pattern can be wrong
	return redactor
})

func safeID(id string) string {
	if plainID.MatchString(id) && builtInRules().RedactID(id).String() == id {
		return id
	}
	return digest(id)
}

func (f *Finder) add(c *stored) {
	if c.size > maxCopy {
		c.unreadable = reasonTooLarge
	}
	c.plain = c.plain || c.markdown == nil && f.hasNoReader(c.agent)
	f.group(cmp.Or(c.session, c.content), c)
}

// hasNoReader goes by the name, since some agents' files look like another's.
func (f *Finder) hasNoReader(agentName string) bool {
	return f.agentNamed(agentName) == nil && !slices.Contains([]string{"", "agent", "unknown"}, letters(agentName))
}

func (f *Finder) group(key string, c *stored) {
	if f.sessions == nil {
		f.sessions = map[string][]*stored{}
	}
	if f.sessions[key] == nil {
		f.order = append(f.order, key)
	}
	f.sessions[key] = append(f.sessions[key], c)
}

// agentNamed finds an agent by the first word of another program's name for it, as in "Codex CLI".
func (f *Finder) agentNamed(name string) agent.Agent {
	first, _, _ := strings.Cut(strings.ReplaceAll(strings.ToLower(name), "-", " "), " ")
	found, _ := f.Agents.Get(transcripts.Agent(first)) // nil for one that we do not know
	return found
}

// dirOf is the root of the project to which a copy belongs: the one that shares it. A loose file,
// or a repository that has nothing but checkpoints, stands for the current project.
func (f *Finder) dirOf(c *stored) string {
	r := f.repositories[repositoryKey(c.source)]
	if c.markdown != nil && isMarkdownFolder(filepath.Dir(c.path)) || r != nil && (r.hasCode || f.Project.CommonDir == "" && r.Checkout != "") {
		return c.source.Root
	}
	return f.Project.Root
}

func repositoryKey(p project.Project) string { return cmp.Or(p.Checkout, p.Root) }

// List gives one ref for each session, however many copies it has.
func (f *Finder) List(ctx context.Context) *Listing {
	f.findAuthorsOnDisk(ctx)
	for _, r := range f.repositories {
		if r != nil && r.CommonDir != "" && len(f.order) > 0 {
			f.people.addUser(ctx, r)
		}
	}
	reader := newCopyReader()
	defer reader.Close()
	f.groupByContent(ctx, reader)
	listing := &Listing{Sources: map[string]project.Project{}}
	listing.Warnings = f.warnings
	partial, lacking, anonymous := 0, 0, 0
	for _, key := range f.order {
		all := f.sessions[key]
		copies := readable(all)
		about, reason, err := f.describe(ctx, reader, all, copies)
		if ctx.Err() != nil {
			break
		}
		if f.fail(err); reason != "" {
			listing.Skipped = append(listing.Skipped, transcripts.Skipped{Agent: f.agentOf(all[0]), Session: safeID(key), Reason: reason})
		}
		if slices.ContainsFunc(all, func(c *stored) bool { return c.unreadable == reasonMissing }) {
			lacking++
		}
		if reason != "" || err != nil {
			continue
		}
		ref := f.refOf(key, about, all, copies)
		listing.Refs = append(listing.Refs, ref)
		if source := copies[0].source; source.Root != ref.Dir {
			listing.Sources[ref.ID] = source
		}
		if slices.ContainsFunc(all, func(c *stored) bool { return c.unreadable == reasonTooLarge }) {
			partial++
		}
		if r := f.repositories[repositoryKey(copies[0].source)]; ref.Author == (transcripts.Person{}) && r != nil && len(r.shallow) > 0 {
			anonymous++
		}
	}
	listing.warn(f.Project.Root, partial, "shared sessions that may be cut short, since a copy is larger than 256 MiB: %d")
	listing.warn(f.Project.Root, lacking, "shared sessions that this partial clone lacks, in whole or in part: %d. `"+howToComplete+"` gets them")
	listing.warn(f.Project.Root, anonymous, "shared sessions whose author this shallow clone does not show: %d. `git fetch --unshallow` gets their history")
	listing.Errors = f.errors
	return listing
}

func (l *Listing) warn(path string, count int, format string) {
	if count > 0 {
		l.Warnings = append(l.Warnings, transcripts.Problem{Path: path, Message: fmt.Sprintf(format, count)})
	}
}

// groupByContent moves each copy that came without metadata to the session that its transcript names.
func (f *Finder) groupByContent(ctx context.Context, reader *copyReader) {
	sessions, order := f.sessions, f.order
	f.sessions, f.order = nil, nil
	for _, key := range order {
		copies := sessions[key]
		if copies[0].session == "" {
			// A failure comes again when the session is listed.
			about, _, _ := f.describe(ctx, reader, copies, readable(copies))
			key = cmp.Or(about.ID, key)
		}
		for _, c := range copies {
			f.group(key, c)
		}
	}
}

// readable returns the copies that differ: the agent's own files, then plain ones, then Markdown, and of each the largest first.
func readable(all []*stored) []*stored {
	copies := slices.DeleteFunc(slices.Clone(all), func(c *stored) bool { return c.unreadable != "" })
	rank := func(c *stored) int {
		switch {
		case c.markdown != nil:
			return 2
		case c.plain:
			return 1
		}
		return 0
	}
	slices.SortStableFunc(copies, func(a, b *stored) int {
		return cmp.Or(rank(a)-rank(b), cmp.Compare(b.size, a.size), strings.Compare(a.content, b.content))
	})
	return slices.CompactFunc(copies, func(a, b *stored) bool { return a.content == b.content })
}

// description is what only a transcript says of its session.
type description struct {
	Agent      transcripts.Agent `json:"agent,omitempty"`
	ID         string            `json:"id,omitempty"`
	Started    time.Time         `json:"started,omitzero"`
	SubagentOf string            `json:"subagent_of,omitempty"`
	Persona    string            `json:"persona,omitempty"`
}

// describe goes by the first copy that a reader knows, or says why there is none.
func (f *Finder) describe(ctx context.Context, reader *copyReader, all, copies []*stored) (about description, reason string, err error) {
	for _, c := range all {
		if reason == "" || reason == reasonNoTranscript {
			reason = c.unreadable
		}
	}
	for i, c := range copies {
		if c.markdown != nil {
			return description{Agent: f.agentOf(c), Started: c.markdown.started}, "", nil
		}
		if known, ok := f.Index.get(c.content); ok {
			return known, "", nil
		}
		data, err := reader.bytesOf(ctx, c)
		if err != nil {
			return about, "", err
		}
		ref, err := f.recognize(ctx, c, data)
		if err != nil {
			if errors.Is(err, errUnknown) && f.hasNoReader(c.agent) {
				reason = fmt.Sprintf("shared from %s, which hmem-import cannot read", builtInRules().Redact(label(c.agent, 200)).Truncate(40))
			} else if reason == "" || !errors.Is(err, errEmpty) {
				reason = "shared, but " + err.Error()
			}
			continue
		}
		about = description{Agent: ref.Agent, Started: ref.Started}
		for field, value := range map[*string]string{&about.ID: ref.ID, &about.SubagentOf: ref.SubagentOf, &about.Persona: ref.Persona} {
			if value != "" && !transcriptFile.MatchString(value+".jsonl") { // a reader's last resort is the file's name
				*field = safeID(value)
			}
		}
		f.Index.put(c.content, about)
		f.keep(ctx, c, data, copies[i+1:])
		return about, "", nil
	}
	return about, reason, nil
}

// agentOf names the program that shared a copy, if its agent is none of ours.
func (f *Finder) agentOf(c *stored) transcripts.Agent {
	switch known := f.agentNamed(c.agent); {
	case known != nil:
		return known.Agent()
	case c.markdown != nil:
		return "specstory"
	}
	return "entire"
}

func (f *Finder) refOf(key string, about description, all, copies []*stored) transcripts.Ref {
	var by *author
	for _, c := range all {
		by = earlier(by, c.author)
	}
	// Not every transcript has times.
	if created := createdTimes(all); about.Started.IsZero() && created != nil {
		about.Started = slices.MinFunc(created, time.Time.Compare)
	}
	contents := []string{version}
	for _, c := range copies {
		contents = append(contents, c.content)
	}
	return transcripts.Ref{
		Agent: about.Agent, ID: safeID(key), Started: about.Started, SubagentOf: about.SubagentOf, Persona: about.Persona,
		Dir: f.dirOf(copies[0]), Path: copies[0].path, Fingerprint: FingerprintPrefix + digest(contents...), Shared: true, Author: by.person(),
		Read: func(ctx context.Context, options transcripts.ReadOptions) (*transcripts.Transcript, error) {
			return f.read(ctx, copies, options)
		},
	}
}

func createdTimes(copies []*stored) (times []time.Time) {
	for _, c := range copies {
		if !c.created.IsZero() {
			times = append(times, c.created)
		}
	}
	return times
}
