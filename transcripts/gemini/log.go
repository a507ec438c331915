package gemini

import (
	"context"
	"slices"
	"time"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histfile"
	"hmem-import/transcripts/internal/jsonl"
)

// A step is one thing that a file says has happened: a message, a rewind, or else an
// edit of the model's context. Such edits drop real history, so they are not applied.
type step struct {
	// at never decreases within a file.
	at       time.Time
	message  *message
	rewindTo string
}

// logReader turns one file into steps.
type logReader struct {
	file       *histfile.File
	sessionID  string
	toolOutput bool

	steps []step
	at    time.Time
	// justRewound is set while the last line was a rewind.
	justRewound bool
	// lostPrompt is set once a prompt could not be read.
	lostPrompt bool
}

func (s session) read(ctx context.Context, options transcripts.ReadOptions) (*transcripts.Transcript, error) {
	var steps []step
	var problems []transcripts.Problem
	var unknown error
	for _, file := range s {
		log, damage, err := file.readLog(ctx, options)
		if err != nil {
			return nil, err
		}
		steps, problems = append(steps, log.steps...), append(problems, damage...)
		if log.lostPrompt {
			unknown = file.unknownLayout()
		}
	}
	if len(s) > 1 {
		slices.SortStableFunc(steps, func(a, b step) int { return a.at.Compare(b.at) })
	}
	transcript := replay(steps)
	if unknown != nil && !histfile.HasPrompt(transcript.Records) {
		return nil, unknown
	}
	transcript.Title, transcript.Problems = histfile.FirstPrompt(transcript.Records, transcript.Current), problems
	return transcript, nil
}

func (f sessionFile) readLog(ctx context.Context, options transcripts.ReadOptions) (*logReader, []transcripts.Problem, error) {
	file, err := histfile.Open(f.input, isRecord)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	r := &logReader{file: file, toolOutput: options.ToolOutput, at: f.started}
	problems, err := file.Each(ctx, r.take)
	return r, problems, err
}

// take adds one line, and reports whether to read on.
func (r *logReader) take(record jsonl.Value) bool {
	justRewound := r.justRewound
	r.justRewound = false
	switch set := record.Get("$set"); {
	case isHeader(record):
		return r.takeHeader(record)
	case set.IsObject():
		r.takeSet(set, justRewound)
	case record.Get("$patch").IsObject():
		r.add(step{})
	case record.Get("$rewindTo").IsString():
		r.add(step{rewindTo: record.Get("$rewindTo").Str()})
		r.justRewound = true
	default:
		r.takeMessage(record)
	}
	return true
}

func (r *logReader) takeHeader(header jsonl.Value) bool {
	id := header.Get("sessionId").Str()
	if r.sessionID != "" && id != r.sessionID {
		// Reading on would file its messages under this session's project.
		r.file.Reject("another session starts here and was not read; give each session as a file of its own")
		return false
	}
	r.sessionID = id
	for stored := range header.Get("messages").All() {
		r.takeMessage(stored)
	}
	return true
}

func (r *logReader) takeSet(set jsonl.Value, justRewound bool) {
	switch messages := set.Get("messages"); {
	case messages.IsArray():
		for stored := range messages.All() {
			r.takeMessage(stored)
		}
		r.add(step{})
	case justRewound && set.Get("lastUpdated").Exists():
		// Gemini CLI undid a cancelled or failed turn by itself. The user took nothing back,
		// and after /rewind no such line follows at once.
		r.steps[len(r.steps)-1].rewindTo = ""
	}
}

func (r *logReader) takeMessage(stored jsonl.Value) {
	m, known := parseMessage(stored, r.toolOutput)
	if !known {
		r.file.Reject("skipped: not a record that Gemini CLI wrote up to version " + newestRelease)
		return
	}
	if m.speaker == byUser && m.text+m.display == "" && histfile.HasUnknownBlock(stored.Get("content"), isKnownPart) {
		r.lostPrompt = true
		r.file.Reject("skipped: a prompt in a layout that Gemini CLI did not write up to version " + newestRelease + "; update hmem-import")
	}
	if m.time.After(r.at) {
		r.at = m.time
	}
	r.add(step{message: m})
}

func (r *logReader) add(s step) {
	s.at = r.at
	r.steps = append(r.steps, s)
}
