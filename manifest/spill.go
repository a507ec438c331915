package manifest

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"hmem-import/transcripts/redact"
)

// spillThreshold is how much content waits in memory before the rest goes to a file.
const spillThreshold = 4 << 20

// SpillFile keeps requests between planning and [Manifest.SaveImportBatch], so that a
// first import of a large history does not hold all its text in memory. Its file
// has no name, and so vanishes however the process ends.
type SpillFile struct {
	dir      string
	inMemory int
	file     *os.File
	size     int64
}

// NewSpillFile returns an empty spill file beside the manifest. The caller closes it.
func (m *Manifest) NewSpillFile() *SpillFile { return &SpillFile{dir: filepath.Dir(m.Path())} }

// Put may take the content out of a request, which is then good only for
// [ImportBatch.Requests], and only until the spill file is closed.
func (s *SpillFile) Put(request *Request) error {
	if s.inMemory < spillThreshold {
		s.inMemory += request.Content.Len()
		return nil
	}
	n, err := s.write(request.Content)
	if err != nil {
		return fmt.Errorf("set documents aside in %s: %w: make room there; nothing was sent", s.dir, err)
	}
	request.Content, request.spilled = redact.Text{}, io.NewSectionReader(s.file, s.size, int64(n))
	s.size += int64(n)
	return nil
}

func (s *SpillFile) write(content redact.Text) (n int, err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.dir, "spill-"); err != nil {
			return 0, err
		}
		_ = os.Remove(s.file.Name()) // Windows refuses, and there Close does it
	}
	return s.file.WriteAt([]byte(content.String()), s.size)
}

// Close frees the spill file. It may be called on nil, and more than once.
func (s *SpillFile) Close() {
	if s != nil && s.file != nil && s.file.Close() == nil {
		_ = os.Remove(s.file.Name()) // usually gone already
	}
}

// content returns the request's content, from the spill file if it is there.
func (r Request) content() (string, error) {
	if r.spilled == nil {
		return r.Content.String(), nil
	}
	content := make([]byte, r.spilled.Size())
	if _, err := io.ReadFull(io.NewSectionReader(r.spilled, 0, r.spilled.Size()), content); err != nil {
		return "", fmt.Errorf("read a document that was set aside: %w", err)
	}
	return string(content), nil
}
