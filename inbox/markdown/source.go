// Package markdown locates things in a Markdown file that belongs to a person,
// so that single lines can be changed and every other byte left alone.
//
// [Decode] splits a file into lines and remembers how it was saved;
// [Source.Bytes] is its exact inverse. [Source.Blocks] says which lines hold
// headings, list items, prose and code. Nothing here renders a document.
// [Escape] makes foreign text inert, and [Unescape] gives it back.
package markdown

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// Source is a text file as a list of lines. The zero value is an empty file.
type Source struct {
	// Lines keep their line endings. Only the last may lack one.
	Lines []string

	bom   string
	utf16 encoding.Encoding // nil for UTF-8 and the 8-bit encodings
}

var errNotText = errors.New("it is not a text file, or was cut off; save it as UTF-8")

// Decode reads a file in UTF-8, UTF-16 or an 8-bit encoding.
func Decode(data []byte) (*Source, error) {
	s := &Source{}
	s.bom, s.utf16 = sniff(data)
	text := data[len(s.bom):]
	if s.utf16 != nil {
		var err error
		if text, err = s.utf16.NewDecoder().Bytes(text); err != nil {
			return nil, errNotText
		}
	}
	s.Lines = SplitLines(string(text))
	if s.utf16 != nil && (!bytes.Equal(s.Bytes(), data) || bytes.HasPrefix(text, []byte{0})) {
		return nil, errNotText
	}
	return s, nil
}

func sniff(data []byte) (bom string, utf16 encoding.Encoding) {
	little := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	big := unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	switch start := string(data[:min(len(data), 3)]); {
	case start == "\xef\xbb\xbf":
		return start, nil
	case strings.HasPrefix(start, "\xff\xfe"):
		return start[:2], little
	case strings.HasPrefix(start, "\xfe\xff"):
		return start[:2], big
	case len(start) >= 2 && start[0] != 0 && start[1] == 0:
		return "", little
	case len(start) >= 2 && start[0] == 0 && start[1] != 0:
		return "", big
	}
	return "", nil
}

// Bytes returns the file in the encoding that it came in.
func (s *Source) Bytes() []byte { return append([]byte(s.bom), s.Encode(s.String())...) }

// Encode returns text in the file's encoding, ready to be appended to it.
func (s *Source) Encode(text string) []byte {
	if s.utf16 == nil {
		return []byte(text)
	}
	// The encoder replaces what it cannot encode, so it never fails.
	data, _ := s.utf16.NewEncoder().Bytes([]byte(text))
	return data
}

// String returns the text, without a byte order mark.
func (s *Source) String() string { return strings.Join(s.Lines, "") }

// IsUTF16 reports whether the file is saved as UTF-16.
func (s *Source) IsUTF16() bool { return s.utf16 != nil }

// EOL returns the line ending that most lines have.
func (s *Source) EOL() string {
	var lf, crlf, cr int
	for _, line := range s.Lines {
		switch Ending(line) {
		case "\n":
			lf++
		case "\r\n":
			crlf++
		case "\r":
			cr++
		}
	}
	switch {
	case crlf > lf && crlf >= cr:
		return "\r\n"
	case cr > lf:
		return "\r"
	}
	return "\n"
}

// SplitLines cuts text after each LF, CRLF or lone CR.
func SplitLines(text string) []string {
	lines := make([]string, 0, strings.Count(text, "\n")+1)
	for line := range strings.Lines(text) {
		for {
			cr := strings.IndexByte(line, '\r')
			if cr < 0 || cr == len(line)-1 || line[cr+1] == '\n' {
				break
			}
			lines, line = append(lines, line[:cr+1]), line[cr+1:]
		}
		lines = append(lines, line)
	}
	return lines
}

// Content returns a line without its ending.
func Content(line string) string {
	return strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
}

// Ending returns the ending of a line, if it has one.
func Ending(line string) string { return line[len(Content(line)):] }

// IsBlank reports whether a line holds only white space.
func IsBlank(line string) bool { return strings.TrimSpace(line) == "" }

// Readable returns text as UTF-8, taking any other bytes for Windows-1252.
func Readable(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	var out strings.Builder
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		if r == utf8.RuneError && size == 1 {
			r = charmap.Windows1252.DecodeByte(text[i])
		}
		out.WriteRune(r)
		i += size
	}
	return out.String()
}

// OneLine returns text as UTF-8, with each run of white space as one space.
func OneLine(text string) string { return strings.Join(strings.Fields(Readable(text)), " ") }
