package distill

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"hmem-import/curate/distill/internal/plain"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

// messagesPerCommit bounds both memory and what an interruption costs. A long run goes up to twice it.
const messagesPerCommit = 25_000

// projectReader holds what reading depends on in one project.
type projectReader struct {
	detector *plain.Detector
	redactor *redact.Redactor
	// options stands for all of it in a checkpoint.
	options string
}

func (d *Distiller) readerFor(p project.Project) (*projectReader, error) {
	var patterns []string
	redactor, err := d.Loader.Redactor(p)
	if err == nil && d.Patterns != nil {
		patterns, err = d.Patterns(p)
	}
	if err != nil {
		return nil, err
	}
	detector, err := plain.New(patterns)
	options := digest(append([]string{p.Root, transcripts.ReaderVersion, plain.Version, redactor.Version()}, patterns...)...)
	return &projectReader{detector: detector, redactor: redactor, options: options}, err
}

// checkpoint is empty for a session that must be read every time.
func (pr *projectReader) checkpoint(placed *transcripts.Placed) string {
	if placed.Fingerprint == "" {
		return ""
	}
	if placed.Shared {
		// Its author may change while it does not, as through .mailmap.
		return digest(pr.options, placed.Path, placed.Fingerprint, placed.ForksFingerprint(), fmt.Sprint(placed.Author))
	}
	return digest(pr.options, placed.Path, placed.Fingerprint, placed.ForksFingerprint())
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}

// read stores the sightings of each session that has changed.
func (r *run) read(ctx context.Context) error {
	readers := map[string]*projectReader{}
	for root, p := range r.projects {
		reader, err := r.readerFor(p)
		if err != nil {
			return err
		}
		readers[root] = reader
	}
	if err := r.Manifest.DropEvidence(ctx, r.Loader.Barred); err != nil {
		return err
	}
	stored, err := r.storedSessions(ctx)
	if err != nil {
		return err
	}
	r.dropKnownPrompts(stored)
	if err := errors.Join(r.noteGone(ctx, stored), r.discountSubagents(ctx, stored), r.redactAgain(ctx, stored, readers)); err != nil {
		return err
	}
	return r.readAll(ctx, r.changed(stored, readers), readers)
}

// storedSessions returns those of the run's projects, and all others that the steps of read ask about.
func (r *run) storedSessions(ctx context.Context) ([]manifest.DistilledSession, error) {
	var ids []string
	for i := range r.Sessions {
		ids = append(ids, r.Sessions[i].ID)
	}
	for i := range r.Known {
		if known := &r.Known[i]; known.SubagentOf != "" || known.PromptsOnly {
			ids = append(ids, known.ID)
		}
	}
	if r.Background {
		return r.Manifest.SampleOfDistilledSessions(ctx, slices.Collect(maps.Keys(r.projects)), ids)
	}
	return r.Manifest.DistilledSessionsOf(ctx, slices.Collect(maps.Keys(r.projects)), ids)
}

// dropKnownPrompts leaves out what is left of a session whose transcript was read.
// That evidence is fuller, and the same prompts would come back under other keys.
func (r *run) dropKnownPrompts(stored []manifest.DistilledSession) {
	readFrom := make(map[transcripts.Identity]string, len(stored))
	for i := range stored {
		readFrom[stored[i].Identity] = stored[i].Path
	}
	isKnown := func(p transcripts.Placed) bool {
		return p.PromptsOnly && cmp.Or(readFrom[p.Identity()], p.Path) != p.Path
	}
	if slices.ContainsFunc(r.Sessions, isKnown) {
		r.Sessions, r.Known = slices.DeleteFunc(slices.Clone(r.Sessions), isKnown), slices.DeleteFunc(slices.Clone(r.Known), isKnown)
	}
}

// changed returns the sessions that have to be loaded, and counts the others.
func (r *run) changed(stored []manifest.DistilledSession, readers map[string]*projectReader) []transcripts.Placed {
	byIdentity := make(map[transcripts.Identity]manifest.DistilledSession, len(stored))
	for _, session := range stored {
		byIdentity[session.Identity] = session
	}
	// Only its messages say whether a session lies in a window.
	windowed := r.Window != transcripts.Window{}
	if len(stored) == 0 {
		return r.Sessions // a large history is not held twice
	}
	var changed []transcripts.Placed
	for i := range r.Sessions {
		placed := &r.Sessions[i]
		old, checkpoint := byIdentity[placed.Identity()], readers[placed.Project.Root].checkpoint(placed)
		unchanged := checkpoint != "" && old.Checkpoint == checkpoint && (r.extraction == nil || old.ModelCheckpoint == r.extraction.checkpoint(checkpoint))
		// A hook's live leaf can move without a change to the file.
		if (!unchanged || windowed || placed.Leaf != "") && !r.staysOwn(placed, &old) {
			changed = append(changed, *placed)
			continue
		}
		r.selected[placed.Identity()] = true
		r.report.agent(placed.Agent).Unchanged++
	}
	return changed
}

func (r *run) readAll(ctx context.Context, sessions []transcripts.Placed, readers map[string]*projectReader) error {
	var batch []manifest.Reading
	done, pending, saved, most := 0, 0, 0, 2*messagesPerCommit
	if r.extraction != nil {
		most = messagesPerCommit // its queue holds each message too
	}
	seen := map[transcripts.Key]bool{}
	for loaded := range r.Loader.Each(ctx, sessions) {
		done++
		r.progress("reading sessions", done, len(sessions))
		if loaded.Err != nil {
			if err := r.note(&r.report.Failures, loaded.Placed.Project, loaded.Err); err != nil {
				return err
			}
			continue
		}
		if !r.Window.Admits(loaded.Session) {
			continue
		}
		reading := r.readSession(loaded.Session, readers[loaded.Placed.Project.Root], seen)
		batch = append(batch, reading)
		// A commit rewrites pages all over the indexes, so commits grow with those.
		if pending += len(reading.Messages) + 1; pending >= min(max(messagesPerCommit, saved/4), most) {
			if err := r.Manifest.SaveReadings(ctx, batch); err != nil {
				return err
			}
			batch, pending, saved = nil, 0, saved+pending
			if r.extraction != nil {
				if err := r.extraction.countAhead(ctx, mostHeldInDryRun); err != nil {
					return err
				}
			}
		}
	}
	if err := ctx.Err(); err != nil || len(batch) == 0 {
		return err
	}
	return r.Manifest.SaveReadings(ctx, batch)
}

func (r *run) readSession(session *transcripts.Session, reader *projectReader, seen map[transcripts.Key]bool) manifest.Reading {
	reading := manifest.Reading{DistilledSession: manifest.DistilledSession{
		Identity: session.Identity(), Project: session.Project.Root, Path: session.Path, Started: session.Started,
		Checkpoint: reader.checkpoint(&session.Placed), Redactor: reader.redactor.Version(), Speaker: speakerOf(&session.Ref, reader.redactor),
	}}
	reading.Secrets = session.Secrets
	r.selected[reading.Identity] = true
	counts := r.report.agent(session.Agent)
	counts.Read++
	turns := turnsOf(session)
	for i := range turns {
		turn := &turns[i]
		reading.Messages = append(reading.Messages, turn.message())
		if !turn.spokenByUser() {
			continue
		}
		turn.sightings = turn.detect(reader)
		reading.Sightings = append(reading.Sightings, turn.sightings...)
		switch {
		case seen[turn.Key]:
			counts.Copies++
		case turn.Abandoned:
			counts.Abandoned++
		default:
			counts.Messages++
		}
		seen[turn.Key] = true
	}
	for reason, n := range session.LeftOut {
		r.report.LeftOut[reason] += n
	}
	if len(session.Problems) > 0 {
		r.report.Damage = append(r.report.Damage, session.Problems)
	}
	if reason := whyEmpty(session, turns); reason != "" {
		r.report.skip(session.Identity(), reason)
	} else if r.extraction != nil {
		r.extraction.enqueue(reading.DistilledSession, turns)
	}
	return reading
}

// whyEmpty explains a session in which all that the user seems to say is left out.
func whyEmpty(session *transcripts.Session, turns []turn) string {
	silenced := false
	for i := range turns {
		if turns[i].spokenByUser() {
			return ""
		}
		silenced = silenced || turns[i].Kind == transcripts.User
	}
	commonest := ""
	for reason, n := range session.LeftOut {
		if most := session.LeftOut[commonest]; n > most || n == most && reason < commonest {
			commonest = reason
		}
	}
	if !silenced || commonest == "" {
		return ""
	}
	return fmt.Sprintf("all its messages are left out: %s", commonest)
}

// noteGone marks the sessions of these projects that the agents no longer have. Shared ones are not listed by every run.
func (r *run) noteGone(ctx context.Context, stored []manifest.DistilledSession) error {
	if r.Background {
		return nil
	}
	present, stores := map[transcripts.Identity]bool{}, map[string]bool{}
	for i := range r.Known {
		present[r.Known[i].Identity()], stores[r.Known[i].Path] = true, true
	}
	for i := range r.Sessions {
		present[r.Sessions[i].Identity()] = true
	}
	var gone []transcripts.Identity
	for _, session := range stored {
		if _, ours := r.projects[session.Project]; !ours || session.Gone || session.Shared || present[session.Identity] {
			continue
		}
		// A database that was searched outlives the sessions deleted from it.
		if _, err := os.Stat(session.Path); errors.Is(err, fs.ErrNotExist) || stores[session.Path] {
			gone = append(gone, session.Identity)
		}
	}
	r.report.Gone = len(gone)
	return r.Manifest.MarkGone(ctx, gone)
}

// discountSubagents takes the votes from sessions that were read before they were known to be subagents'.
func (r *run) discountSubagents(ctx context.Context, stored []manifest.DistilledSession) error {
	subagents := map[transcripts.Identity]bool{}
	for i := range r.Known {
		if r.Known[i].SubagentOf != "" {
			subagents[r.Known[i].Identity()] = true
		}
	}
	var emptied []manifest.Reading
	for _, session := range stored {
		if subagents[session.Identity] && session.Checkpoint != "" {
			session.Checkpoint = ""
			emptied = append(emptied, manifest.Reading{DistilledSession: session})
		}
	}
	if emptied == nil {
		return nil
	}
	return r.Manifest.SaveReadings(ctx, emptied)
}

// redactAgain applies new redaction rules to what is already stored.
func (r *run) redactAgain(ctx context.Context, stored []manifest.DistilledSession, readers map[string]*projectReader) error {
	done := map[string]bool{}
	for _, session := range stored {
		reader := readers[session.Project]
		if reader == nil || done[session.Project] || session.Redactor == reader.redactor.Version() {
			continue
		}
		done[session.Project] = true
		if err := r.Manifest.RedactEvidence(ctx, session.Project, reader.redactor); err != nil {
			return err
		}
	}
	return nil
}

// The scores of sightings.
const (
	requestedScore = 1.0
	modelScore     = 0.9
	statedScore    = 0.7
	// habitScore is for a model's proposal that is a rule only if it recurs.
	habitScore = 0.5
)

// A turn is a message that could be quoted, with what led up to it.
type turn struct {
	*transcripts.Entry
	precedingTurn
	sightings []manifest.Sighting
}

// precedingTurn is what the agent has done since the user last spoke.
type precedingTurn struct {
	reply       *transcripts.Entry // nil if it said nothing
	ran         redact.Text
	interrupted bool
}

// turnsOf lists the prose and summaries on every branch of a session.
func turnsOf(session *transcripts.Session) []turn {
	var turns []turn
	after := make([]precedingTurn, len(session.Entries))
	for i := range session.Entries {
		entry := &session.Entries[i]
		var now precedingTurn
		if entry.Parent != transcripts.NoParent {
			now = after[entry.Parent]
		}
		quotable := entry.Kind == transcripts.User || entry.Kind == transcripts.Assistant || entry.Kind == transcripts.Summary
		if quotable && !entry.Subagent {
			turns = append(turns, turn{Entry: entry, precedingTurn: now})
		}
		switch {
		case entry.Kind == transcripts.User:
			now = precedingTurn{}
		case entry.Kind == transcripts.Interruption:
			now.interrupted = true
		case entry.Text.IsEmpty():
		case entry.Kind == transcripts.Assistant:
			now.reply = entry
		case entry.Kind == transcripts.ToolCall:
			now.ran = entry.Text
		}
		after[i] = now
	}
	return turns
}

func (t *turn) spokenByUser() bool { return t.Kind == transcripts.User && !t.Text.IsEmpty() }

func (t *turn) message() manifest.SpokenMessage {
	message := manifest.SpokenMessage{Key: t.Key, Time: t.Time, ByAgent: t.Kind != transcripts.User, Edited: t.Edited, Text: t.Text}
	if t.Abandoned {
		message.Standing = manifest.Abandoned
	}
	return message
}

// sighting fills in what every sighting in the message has in common.
func (t *turn) sighting() manifest.Sighting {
	return manifest.Sighting{Key: t.Key, After: t.ran, Interrupted: t.interrupted}
}

func (l *precedingTurn) said() redact.Text {
	if l.reply == nil {
		return redact.Text{}
	}
	return l.reply.Text
}

// detect finds the message's sightings without a model.
func (t *turn) detect(reader *projectReader) []manifest.Sighting {
	var sightings []manifest.Sighting
	for _, f := range reader.detector.Find(t.Text.String(), t.said().String()) {
		s := t.sighting()
		s.Quote = t.Text.Slice(f.Start, f.End)
		s.Surroundings = manifest.SurroundingsOf(t.Text, s.Quote)
		if s.Wording = s.Quote; f.Rule != s.Quote.String() {
			s.Wording = reader.redactor.Redact(f.Rule)
		}
		switch f.Form {
		case plain.Requested:
			s.Score, s.Explicit = requestedScore, true
		case plain.Stated:
			s.Score = statedScore
		case plain.Other:
		}
		if s.Score > 0 {
			s.Kind, s.Global = "convention", plain.IsGlobal(f.Rule)
		}
		sightings = append(sightings, s)
	}
	return sightings
}
