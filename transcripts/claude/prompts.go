package claude

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histfile"
	"hmem-import/transcripts/internal/jsonl"
)

// pastSession is a session of which history.jsonl has the prompts.
type pastSession struct {
	id, dir string
	prompts []transcripts.Record
	// unnamed is set for a day's prompts from a release that did not record their sessions.
	unnamed bool
	// reviewing says that the next prompt answers /memory-review.
	reviewing bool
}

// FindPrompts lists the sessions in history.jsonl whose transcripts have been deleted.
func (source) FindPrompts(ctx context.Context, search transcripts.Search) transcripts.Listing {
	path := filepath.Join(Home(), "history.jsonl")
	file, err := histfile.Open(transcripts.Input{Path: path}, isPrompt)
	if errors.Is(err, fs.ErrNotExist) {
		return transcripts.Listing{}
	} else if err != nil {
		return histfile.Failure(err)
	}
	defer file.Close()
	paths, searched := sessionFiles()
	if len(searched.Errors) > 0 { // Find reports them. What they hide is not gone.
		return transcripts.Listing{}
	}
	sessions, problems, err := readPrompts(ctx, file, paths)
	if err != nil {
		return histfile.Failure(err)
	}
	kept := sync.OnceValue(func() []transcripts.Ref { return histfile.ListAll(context.WithoutCancel(ctx), paths, listFile).Refs })
	listing := transcripts.Listing{Warnings: problems}
	for _, session := range sessions {
		if len(session.prompts) == 0 || search.Wants != nil && !search.Wants(session.dir) {
			continue
		}
		listing.Refs = append(listing.Refs, transcripts.Ref{
			Agent: Name, ID: session.id, Dir: session.dir, Path: path, Started: session.prompts[0].Time, PromptsOnly: true,
			Fingerprint: fmt.Sprint(len(session.prompts), "@", session.prompts[len(session.prompts)-1].Time.UnixMilli()),
			Read: func(ctx context.Context, _ transcripts.ReadOptions) (*transcripts.Transcript, error) {
				return session.read(ctx, kept())
			},
		})
	}
	return listing
}

func isPrompt(line jsonl.Value) bool {
	return line.Get("display").IsString() && line.Get("project").IsString() && !line.Get("timestamp").Time().IsZero()
}

// readPrompts returns the sessions that have no file among paths.
func readPrompts(ctx context.Context, file *histfile.File, paths []string) (sessions []*pastSession, _ []transcripts.Problem, _ error) {
	hasFile := make(map[string]bool, len(paths))
	for _, path := range paths {
		hasFile[histfile.Stem(path)] = true
	}
	byName := map[[2]string]*pastSession{}
	problems, err := file.Each(ctx, func(line jsonl.Value) bool {
		if hasFile[string(line.Get("sessionId").Word())] {
			return true
		}
		if !isPrompt(line) {
			file.Reject("skipped: not a prompt in a layout that this hmem-import knows")
			return true
		}
		id, dir, at := line.Get("sessionId").Str(), line.Get("project").Str(), line.Get("timestamp").Time()
		name := [2]string{cmp.Or(id, "prompts-"+at.Format(time.DateOnly)), dir}
		if byName[name] == nil {
			byName[name] = &pastSession{id: name[0], dir: dir, unnamed: id == ""}
			sessions = append(sessions, byName[name])
		}
		byName[name].add(strings.TrimSpace(line.Get("display").Str()), at)
		return true
	})
	return sessions, problems, err
}

func (s *pastSession) add(text string, at time.Time) {
	_, arguments, _ := strings.Cut(text, " ")
	switch answers := s.reviewing; {
	case text == reviewCommand || strings.HasPrefix(text, reviewCommand+" "):
		s.reviewing = true
	case text == "", strings.HasPrefix(text, "!"), isCommand(text) && !strings.ContainsAny(arguments, " \n"):
	case answers: // without the replies, only the first answer can be told from what follows
		s.reviewing = false
		s.prompts = append(s.prompts, transcripts.Record{Kind: transcripts.Injected, Time: at})
	default:
		s.prompts = append(s.prompts, transcripts.Record{Kind: transcripts.User, Text: text, Time: at})
	}
}

// read leaves out the prompts that a transcript still has, as a fork does. Their times
// differ a little, and so would their keys.
func (s *pastSession) read(ctx context.Context, kept []transcripts.Ref) (*transcripts.Transcript, error) {
	const queueTime = 10 * time.Minute
	copies := map[string][]time.Time{}
	first, last := s.prompts[0].Time, s.prompts[len(s.prompts)-1].Time
	for _, ref := range kept {
		mayRepeat := ref.ForkedFrom != "" && ref.Started.After(first) || s.unnamed && ref.Started.Before(last.Add(queueTime))
		if ref.Dir != s.dir || !mayRepeat {
			continue
		}
		other, err := ref.Read(ctx, transcripts.ReadOptions{})
		if err != nil {
			return nil, err
		}
		for _, record := range other.Records {
			if record.Kind == transcripts.User {
				copies[record.Text] = append(copies[record.Text], record.Time)
			}
		}
	}
	transcript := &transcripts.Transcript{Current: transcripts.NoParent}
	for _, prompt := range s.prompts {
		if !slices.ContainsFunc(copies[prompt.Text], func(at time.Time) bool { return at.Sub(prompt.Time).Abs() < queueTime }) {
			transcript.Append(prompt)
		}
	}
	transcript.Title = histfile.FirstPrompt(transcript.Records, transcript.Current)
	return transcript, nil
}
