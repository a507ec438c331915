package manifest

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"hmem-import/transcripts/redact"
)

// shelfMemory is how much content waits in memory before the rest goes to a file.
const shelfMemory = 4 << 20

// Shelf keeps requests between planning and [Manifest.SaveImportBatch], so that a
// first import of a large history does not hold all its text in memory. Its file
// has no name, and so vanishes however the process ends.
type Shelf struct {
	dir      string
	inMemory int
	file     *os.File
	size     int64
}

// NewShelf returns an empty shelf beside the manifest. The caller closes it.
func (m *Manifest) NewShelf() *Shelf { return &Shelf{dir: filepath.Dir(m.Path())} }

// Put may take the content out of a request, which is then good only for
// [ImportBatch.Requests], and only until the shelf is closed.
func (s *Shelf) Put(request *Request) error {
	if s.inMemory < shelfMemory {
		s.inMemory += request.Content.Len()
		return nil
	}
	n, err := s.write(request.Content)
	if err != nil {
		return fmt.Errorf("set documents aside in %s: %w: make room there; nothing was sent", s.dir, err)
	}
	request.Content, request.shelved = redact.Text{}, io.NewSectionReader(s.file, s.size, int64(n))
	s.size += int64(n)
	return nil
}

func (s *Shelf) write(content redact.Text) (n int, err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.dir, "shelf-"); err != nil {
			return 0, err
		}
		_ = os.Remove(s.file.Name()) // Windows refuses, and there Close does it
	}
	return s.file.WriteAt([]byte(content.String()), s.size)
}

// Close frees the shelf. It may be called on nil, and more than once.
func (s *Shelf) Close() {
	if s != nil && s.file != nil && s.file.Close() == nil {
		_ = os.Remove(s.file.Name()) // usually gone already
	}
}

// content returns the request's content, from the shelf if it is there.
func (r Request) content() (string, error) {
	if r.shelved == nil {
		return r.Content.String(), nil
	}
	content := make([]byte, r.shelved.Size())
	if _, err := io.ReadFull(io.NewSectionReader(r.shelved, 0, r.shelved.Size()), content); err != nil {
		return "", fmt.Errorf("read a document that was set aside: %w", err)
	}
	return string(content), nil
}
