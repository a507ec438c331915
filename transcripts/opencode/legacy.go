package opencode

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histfile"
	"hmem-import/transcripts/internal/jsonl"
	"hmem-import/transcripts/textfile"
)

// isStorage recognises the legacy layout:
//
//	project/<project>.json
//	session/<project>/<session>.json
//	message/<session>/<message>.json
//	part/<message>/<part>.json
func isStorage(dir string) bool {
	if !isDir(filepath.Join(dir, "session")) {
		return false
	}
	files, _ := sessionFiles(dir) // addStorage reports what cannot be read
	return slices.ContainsFunc(files, func(path string) bool { return strings.HasPrefix(filepath.Base(path), sessionPrefix) })
}

func sessionFiles(storage string) ([]string, error) {
	projects, err := histfile.ReadFolder(filepath.Join(storage, "session"))
	var all []string
	for _, project := range projects.Folders {
		files, errFiles := jsonFiles(project)
		all, err = append(all, files...), errors.Join(err, errFiles)
	}
	return all, err
}

func jsonFiles(dir string) ([]string, error) {
	folder, err := histfile.ReadFolder(dir)
	return slices.DeleteFunc(folder.Files, func(path string) bool { return filepath.Ext(path) != ".json" }), err
}

func (found *inventory) addStorage(ctx context.Context, storage string) {
	files, err := sessionFiles(storage)
	found.fail(err)
	for _, path := range files {
		if ctx.Err() == nil {
			found.addLegacySession(path)
		}
	}
	found.fail(ctx.Err())
}

// A legacySession is the path of a session's own file. The other paths come
// from files' names, never from their content.
type legacySession string

func (s legacySession) storage() string { return filepath.Dir(filepath.Dir(filepath.Dir(string(s)))) }

func (s legacySession) projectFile() string {
	return filepath.Join(s.storage(), "project", filepath.Base(filepath.Dir(string(s)))+".json")
}

func (s legacySession) messageFiles() ([]string, error) {
	return jsonFiles(filepath.Join(s.storage(), "message", histfile.Stem(string(s))))
}

func (s legacySession) partFiles(messageFile string) ([]string, error) {
	return jsonFiles(filepath.Join(s.storage(), "part", histfile.Stem(messageFile)))
}

func (found *inventory) addLegacySession(path string) {
	session := legacySession(path)
	info, err := readJSON(path)
	if err == nil && !info.Get("id").IsString() {
		err = errors.New("it has no session id")
	}
	header := decodeHeader(info)
	if err != nil {
		if messages, _ := session.messageFiles(); len(messages) == 0 {
			found.warn(path, "skipped a damaged session without messages: "+err.Error())
			return
		}
		found.warn(path, fmt.Sprintf("the session's title and directory are lost (%v); its messages are still read", err))
		header.id = histfile.Stem(path)
	}
	header.layout, header.path, header.read = legacy, path, session.read
	header.checkout, header.projectID = found.checkoutIn(session.projectFile()), histfile.Stem(session.projectFile())
	if found.isWanted(header.dir) {
		header.fingerprint, header.firstSaid = session.fingerprint(), session.firstSaid()
	}
	found.copies = append(found.copies, header)
}

// checkoutIn reads a project's file once for all of its sessions, which come in a row.
func (found *inventory) checkoutIn(projectFile string) string {
	if last := &found.lastProject; last.file != projectFile {
		project, _ := readJSON(projectFile) // it is only a hint
		last.file, last.checkout = projectFile, project.Get("worktree").Str()
	}
	if found.lastProject.checkout == noCheckout {
		return ""
	}
	return found.lastProject.checkout
}

// fingerprint looks at the files that change in place: the session's own, and
// those of its last messages.
func (s legacySession) fingerprint() string {
	messages, err := s.messageFiles()
	changing := []string{string(s)}
	for _, message := range lastWritten(messages) {
		parts, errParts := s.partFiles(message)
		changing, err = append(append(changing, message), parts...), errors.Join(err, errParts)
	}
	summary := fmt.Sprint(len(messages))
	for _, path := range changing {
		info, errStat := os.Stat(path)
		if err != nil || errStat != nil {
			return ""
		}
		summary += filepath.Base(path) + histfile.Fingerprint(info)
	}
	return digest(summary)
}

func (s legacySession) firstSaid() int64 {
	messages, _ := s.messageFiles() // reading the session reports damage
	if len(messages) == 0 {
		return 0
	}
	first, _ := readJSON(messages[0])
	return first.Get("time").Get("created").Int()
}

// lastWritten picks the last two of a session's sorted message files, or all if
// the clock in their ids may have wrapped.
func lastWritten(messages []string) []string {
	const wrapped = "msg_0"
	if len(messages) <= 2 || strings.HasPrefix(filepath.Base(messages[0]), wrapped) && filepath.Base(messages[len(messages)-1]) >= "msg_8" {
		return messages
	}
	return messages[len(messages)-2:]
}

func (s legacySession) read(ctx context.Context, options transcripts.ReadOptions) (*conversation, error) {
	info, _ := readJSON(string(s)) // damage was reported when the session was listed
	c := newConversation(info)
	c.layout = legacy
	files, err := s.messageFiles()
	if err != nil {
		return nil, err
	}
	for _, path := range files {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		data, ok := c.readFile(path, "the message")
		if !ok {
			continue
		}
		m, known := decodeMessage(histfile.Stem(path), data)
		if !known {
			c.skip(path, "the message", errUnknownShape)
			continue
		}
		parts, err := s.partFiles(path)
		if err != nil {
			return nil, err
		}
		for _, path := range parts {
			if data, ok := c.readFile(path, "the part"); ok {
				m.parts = append(m.parts, decodePart(histfile.Stem(path), data, options))
			}
		}
		c.messages = append(c.messages, m)
	}
	c.sort()
	return c, nil
}

// readFile notes damage as a problem. A file that has just been deleted is none.
func (c *conversation) readFile(path, what string) (jsonl.Value, bool) {
	data, err := readJSON(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		c.skip(path, what, err)
	}
	return data, err == nil
}

func readJSON(path string) (jsonl.Value, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxRecord {
		return jsonl.Value{}, errTooLarge
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return jsonl.Value{}, histfile.WithRemedy(err)
	}
	text := textfile.Decode(data)
	return jsonl.Parse(text)
}
