package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"
)

// Limits far above any settings file. The parser recurses, so depth is bounded
// before it runs.
const (
	maxJSONCBytes = 64 << 20
	maxJSONCDepth = 200
)

// JSONC is a JSON file that may hold comments and trailing commas.
type JSONC struct {
	Path string
	// Standard is the file as standard JSON, with every value on its old line.
	Standard []byte
}

// ReadJSONC reads a file. One with nothing but comments is an empty object. A
// missing file gives an error that matches [io/fs.ErrNotExist].
func ReadJSONC(path string) (*JSONC, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxJSONCBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxJSONCBytes {
		return nil, fmt.Errorf("%s is larger than 64 MiB, which no settings file is: check that it is the right file", path)
	}
	return ParseJSONC(path, data)
}

// ParseJSONC is [ReadJSONC] for content that is already in memory.
func ParseJSONC(path string, data []byte) (*JSONC, error) {
	text := Decode(data)
	if !bytes.Contains(text, []byte("\n")) {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	if offset, tooDeep := firstTooDeep(text); tooDeep {
		return nil, fmt.Errorf("%s:%d: nested more than %d levels deep: check that it is the right file", path, LineAt(text, offset), maxJSONCDepth)
	}
	// The parser wants a line break after a final comment.
	standard, err := hujson.Standardize(slices.Concat(text, []byte("\n")))
	if err == nil {
		return &JSONC{Path: path, Standard: standard}, nil
	}
	if empty, blankErr := hujson.Standardize(slices.Concat(text, []byte("\n{}"))); blankErr == nil && string(bytes.TrimSpace(empty)) == "{}" {
		return &JSONC{Path: path, Standard: empty}, nil
	}
	return nil, syntaxError(path, err)
}

// Unmarshal decodes the file into v, ignoring unknown keys. An error names the line.
func (f *JSONC) Unmarshal(v any) error {
	err := json.Unmarshal(f.Standard, v, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf("%s:%d: the value of %q has the wrong type: correct or remove it",
			f.Path, LineAt(f.Standard, int(semantic.ByteOffset)), semantic.JSONPointer.LastToken())
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.Path, err)
	}
	return nil
}

// syntaxError keeps the parser's position but not its quote, which could be a key.
func syntaxError(path string, err error) error {
	const remedy = "not valid JSON: look for a missing comma, quote or bracket"
	if at := regexp.MustCompile(`line (\d+), column (\d+)`).FindStringSubmatch(err.Error()); at != nil {
		return fmt.Errorf("%s:%s:%s: %s", path, at[1], at[2], remedy)
	}
	return fmt.Errorf("%s: %s", path, remedy)
}

// firstTooDeep counts the brackets outside strings. Those in comments nearly
// balance, and the limit leaves room for the rest.
func firstTooDeep(text []byte) (offset int, found bool) {
	depth := 0
	inString := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case c == '\n':
			inString = false
		case inString:
		case c == '[' || c == '{':
			if depth++; depth > maxJSONCDepth {
				return i, true
			}
		case c == ']' || c == '}':
			depth = max(depth-1, 0)
		}
	}
	return 0, false
}
