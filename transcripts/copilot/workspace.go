package copilot

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"hmem-import/transcripts"
	"hmem-import/transcripts/textfile"
)

const (
	workspaceFile     = "workspace.yaml"
	maxWorkspaceBytes = 1 << 20
)

// workspace is the text of workspace.yaml, or empty. Some releases write invalid
// YAML, so each field is read alone and a bad one costs only itself.
type workspace string

func readWorkspace(log transcripts.Input) workspace {
	if !isInSessionFolder(log) {
		return ""
	}
	file, err := os.Open(filepath.Join(filepath.Dir(log.Path), workspaceFile))
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, maxWorkspaceBytes)) // the log alone is enough
	data = textfile.Decode(data)
	return workspace("\n" + string(data))
}

func (w workspace) dir() string { return w.field("cwd") }

func (w workspace) title() string { return cmp.Or(w.field("name"), w.field("summary")) }

func (w workspace) updated() time.Time {
	at, _ := time.Parse(time.RFC3339, w.field("updated_at")) // zero means unknown
	return at
}

// field returns a top-level scalar, or nothing if it cannot be read.
func (w workspace) field(name string) string {
	_, rest, _ := strings.Cut(string(w), "\n"+name+":")
	end := 0
	for line := range strings.Lines(rest) {
		if end > 0 && !strings.ContainsAny(line[:1], " \t\r\n") {
			break
		}
		end += len(line)
	}
	source := strings.TrimSpace(rest[:end])
	if isPlainScalar(source) {
		return source
	}
	var fields map[string]string
	if yaml.Unmarshal([]byte(name+":"+rest[:end]), &fields) != nil {
		return ""
	}
	return fields[name]
}

// isPlainScalar spares the YAML parser the usual case, in which it would take
// most of a listing's time, and the raw U+2028 that it would reject.
func isPlainScalar(source string) bool {
	return source == "" || (source != "null" && !strings.ContainsAny(source[:1], `"'|>~&*!#[{`) &&
		!strings.Contains(source, "\n") && !strings.Contains(source, " #") && utf8.ValidString(source))
}
