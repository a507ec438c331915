package jsonl

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
)

func hasID(v Value) bool { return v.Get("id").IsString() }

// record has what makes recovery hard: nested objects, escapes and JSON inside a string.
func record(id string) string {
	return `{"id":"` + id + `","n":[-1.5e3,true,null,{"type":"text"}],"text":"a \"b\" \\ {\"id\":\"quoted\"}","tail":{"x":{}}}`
}

// readAll returns each record as id@line.
func readAll(t *testing.T, src io.Reader) (string, []Problem) {
	t.Helper()
	r := NewReader(src, hasID)
	defer r.Close()
	var found []string
	for r.Next() {
		found = append(found, fmt.Sprintf("%s@%d", r.Record().Get("id").Str(), r.Line()))
	}
	if err := r.Err(); err != nil {
		t.Fatal(err)
	}
	return strings.Join(found, " "), r.Problems()
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func inUTF16(text string, order unicode.Endianness) string {
	out, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return out
}

func TestReader(t *testing.T) {
	a, b, c := record("a"), record("é"), record("c")
	clean := a + "\n" + b + "\n"
	tests := []struct {
		name, text, want string
		problemLines     []int
	}{
		{"empty", "", "", nil},
		{"clean", clean, "a@1 é@2", nil},
		{"no final newline", a + "\n" + b, "a@1 é@2", nil},
		{"CRLF and blank lines", "\r\n" + a + "\r\n \r\n" + b + "\r\n\r\n", "a@2 é@4", nil},
		{"CR alone", a + "\r" + b + "\r", "a@1 é@1", nil},
		{"BOM, twice", utf8BOM + a + "\n" + utf8BOM + b + "\x1a", "a@1 é@2", nil},
		{"UTF-16LE", inUTF16(clean, unicode.LittleEndian), "a@1 é@2", nil},
		{"UTF-16BE", inUTF16(clean, unicode.BigEndian), "a@1 é@2", nil},
		{"gzip", gzipped(clean), "a@1 é@2", nil},
		{"gzip of UTF-16", gzipped(inUTF16(clean, unicode.LittleEndian)), "a@1 é@2", nil},
		{"gzip cut short", gzipped(clean)[:len(gzipped(clean))-4], "a@1 é@2", []int{3}},
		{"pretty-printed", "{\n  \"id\": \"a\",\n  \"x\": [\n    {}\n  ]\n}\n" + b, "a@1 é@7", nil},
		{"array", "[\n" + a + ",\n" + b + "\n]\n", "a@2 é@3", nil},
		{"run together", a + b + "\n" + c, "a@1 é@1 c@2", nil},
		{"U+2028", "{\"id\":\"a\u2028\u0085\"}\n", "a\u2028\u0085@1", nil},
		{"raw line breaks", "{\"id\":\"a\",\"t\":\"x\ny\nz\"}\n" + b, "a@1 é@4", []int{1}},
		{"trailing NULs", clean + strings.Repeat("\x00", 1728), "a@1 é@2", []int{3}},
		{"NULs before a record", a + "\n\x00\x00" + b + "\n", "a@1 é@2", []int{2}},
		{"hole between two halves", `{"id":"a","t":"x` + "\x00\x00" + `y"}` + "\n" + b, "é@2", []int{1}},
		{"foreign lines", "title\n" + a + "\n[1]\n42\n" + b, "a@2 é@5", []int{1, 3, 4}},
		{"junk after a record", a + " junk\n" + b, "a@1 é@2", []int{1}},
		{"two tears on a line", a[:20] + b[:60] + c + "\n", "c@1", []int{1}},
		{"torn pretty record", "{\n\"x\": [\n{\n\"y\": 1\n}\n" + b, "é@6", []int{1, 2, 3, 4, 5}},
		{"nested record in an unfinished one", a + "\n" + `{"id":"x","inner":` + b, "a@1", []int{2}},
		{"nested record in a torn one", `{"id":"x","inner":` + b + `,"t":"` + "\n" + c, "c@2", []int{1}},
		{"too deep", `{"id":"x","v":` + strings.Repeat("[", maxDepth) + strings.Repeat("]", maxDepth) + "}\n" + a, "a@2", []int{1}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			for _, src := range []io.Reader{strings.NewReader(test.text), iotest.OneByteReader(strings.NewReader(test.text))} {
				got, problems := readAll(t, src)
				var lines []int
				for _, p := range problems {
					lines = append(lines, p.Line)
				}
				if got != test.want || !slices.Equal(lines, test.problemLines) {
					t.Errorf("read %q with problems %v, want %q with problems on %v", got, problems, test.want, test.problemLines)
				}
			}
		})
	}
}

func TestRecordTornAtEveryByte(t *testing.T) {
	a, b, c, d := record("a")+"\n", record("b"), record("c")+"\n", record("d")+"\n"
	for cut := 1; cut < len(b); cut++ {
		for after, want := range map[string]string{"": "a@1", "\n" + c: "a@1 c@3", c: "a@1 c@2", c + d: "a@1 c@2 d@3"} {
			got, problems := readAll(t, strings.NewReader(a+b[:cut]+after))
			if got != want || len(problems) != 1 || problems[0].Line != 2 {
				t.Fatalf("%q then %q: read %q with %v, want %q and a problem on line 2", b[:cut], after, got, problems, want)
			}
		}
	}
}

// endless repeats a byte without holding the repeats.
type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

func withLongString(size int64) io.Reader {
	return io.MultiReader(strings.NewReader(`{"id":"long","t":"`), io.LimitReader(endless('x'), size),
		strings.NewReader("\"}\n"+record("next")))
}

func TestLimits(t *testing.T) {
	if got, problems := readAll(t, withLongString(64<<20)); got != "long@1 next@2" || problems != nil {
		t.Errorf("64 MiB line: read %q with %v", got, problems)
	}
	wide := `{"id":"x","v":[` + strings.Repeat("0,", maxValues) + "0]}\n" + record("next")
	for limit, src := range map[error]io.Reader{errTooLong: withLongString(maxRecordBytes), errTooWide: strings.NewReader(wide)} {
		got, problems := readAll(t, src)
		if got != "next@2" || len(problems) != 1 || !strings.Contains(problems[0].Message, limit.Error()) {
			t.Errorf("read %q with %v, want the next record and %q", got, problems, limit)
		}
	}
}

func TestRecoveryWorkIsBounded(t *testing.T) {
	text := strings.Repeat(`{"a":[1,`+"\n", 100_000) + "x\n" + record("last")
	r := NewReader(strings.NewReader(text), hasID)
	defer r.Close()
	if !r.Next() || !r.Record().Get("id").Is("last") {
		t.Fatal("the record after the damage was lost")
	}
	if r.damage.wasted > 40*int64(len(text)) || len(r.Problems()) != maxProblems+1 {
		t.Errorf("scanned %d bytes in vain for %d, and listed %d problems", r.damage.wasted, len(text), len(r.Problems()))
	}
}

func TestReadErrorIsNotDamage(t *testing.T) {
	broken := errors.New("disk on fire")
	r := NewReader(io.MultiReader(strings.NewReader(record("a")+"\n"), iotest.ErrReader(broken)), hasID)
	defer r.Close()
	if !r.Next() || r.Next() || !errors.Is(r.Err(), broken) {
		t.Errorf("Err() = %v, want one record and then %v", r.Err(), broken)
	}
}
