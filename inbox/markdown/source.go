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
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"hmem-import/transcripts/textfile"
)

// Source is a text file as a list of lines. The zero value is an empty file.
type Source struct {
	// Lines keep their line endings. Only the last may lack one.
	Lines []string

	bom   string
	utf16 encoding.Encoding // nil for UTF-8
	// parsed is the latest result of Blocks.
	parsed *parsed
}

// formats are the ways to write a file back.
var formats = []Source{
	{},
	{bom: "\xef\xbb\xbf"},
	{bom: "\xff\xfe", utf16: unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{bom: "\xfe\xff", utf16: unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
}

// Decode reads a file that [Source.Bytes] can give back exactly. Call
// [Source.CheckUnicode] before adding text to it.
func Decode(data []byte) (*Source, error) {
	text := string(textfile.Decode(data))
	if at := strings.IndexByte(text, 0); at >= 0 {
		return nil, fmt.Errorf("line %d has a NUL byte, which text does not; save the file as UTF-8", len(SplitLines(text[:at+1])))
	}
	lines := SplitLines(text)
	for _, s := range formats {
		if s.Lines = lines; bytes.Equal(s.Bytes(), data) {
			return &s, nil
		}
	}
	return nil, errors.New("it is not a text file, or was cut off; save it as UTF-8")
}

// CheckUnicode fails for a file in a legacy encoding, such as Windows-1252.
func (s *Source) CheckUnicode() error {
	if i := slices.IndexFunc(s.Lines, func(line string) bool { return !utf8.ValidString(line) }); i >= 0 {
		return fmt.Errorf("line %d is not UTF-8; save the file as UTF-8", i+1)
	}
	return nil
}

// Bytes returns the file in the encoding that it came in.
func (s *Source) Bytes() []byte {
	if s.utf16 != nil {
		return append([]byte(s.bom), s.Encode(s.String())...)
	}
	size := len(s.bom)
	for _, line := range s.Lines {
		size += len(line)
	}
	data := append(make([]byte, 0, size), s.bom...)
	for _, line := range s.Lines {
		data = append(data, line...)
	}
	return data
}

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

// validUTF8 replaces the bytes that are not UTF-8, as agents do when they read a file.
func validUTF8(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// OneLine returns text as UTF-8, with each run of white space as one space.
func OneLine(text string) string { return strings.Join(strings.Fields(validUTF8(text)), " ") }
