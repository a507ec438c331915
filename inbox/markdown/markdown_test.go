package markdown

import (
	"bytes"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
	"pgregory.net/rapid"
)

// Properties see the same cases in every run, unless -rapid.seed says otherwise.
func init() {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "2000")
}

func TestDecodeKeepsEveryByte(t *testing.T) {
	for name, test := range map[string]struct{ data, text, eol string }{
		"plain":        {"a\nb", "a\nb", "\n"},
		"BOM and CRLF": {"\xef\xbb\xbfa\r\nb\r\n", "a\r\nb\r\n", "\r\n"},
		"lone CR":      {"a\rb\r", "a\rb\r", "\r"},
		"UTF-16LE":     {"\xff\xfe\xe9\x00\r\x00\n\x00", "é\r\n", "\r\n"},
		"UTF-16BE":     {"\xfe\xff\x00a\x00\n", "a\n", "\n"},
		"empty":        {"", "", "\n"},
	} {
		source, err := Decode([]byte(test.data))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got := source.String(); source.CheckUnicode() != nil || got != test.text || source.EOL() != test.eol || string(source.Bytes()) != test.data {
			t.Errorf("%s: text %q, line end %q, bytes %q", name, got, source.EOL(), source.Bytes())
		}
	}
}

func TestWhatIsNotUnicodeIsRefused(t *testing.T) {
	for data, want := range map[string]string{
		"\xff\xfea\x00b": "cut off", "a\x00\n\x00": "line 1 has a NUL", "a\r\ncaf\xe9\r\n": "line 2 is not UTF-8",
	} {
		source, err := Decode([]byte(data))
		if err == nil {
			err = source.CheckUnicode()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", data, err, want)
		}
	}
}

func TestBlocks(t *testing.T) {
	source, _ := Decode([]byte("---\ntitle: x\n---\nTitle\n=====\n\n* one\n  more\n  - two\n\n> quoted\n\n<!-- a\nb -->\n```\nopen\n"))
	var got []string
	for _, b := range source.Blocks() {
		got = append(got, fmt.Sprint(b.Kind, b.From, b.To, b.Text, b.Columns, b.HasChildren, b.Quoted, b.Unclosed))
	}
	want := []string{
		fmt.Sprint(FrontMatter, " 0 3 [] [] false false false"),
		fmt.Sprint(Heading, " 3 5 [Title] [0] false false false"),
		fmt.Sprint(Item, " 6 8 [one more] [2 2] true false false"),
		fmt.Sprint(Item, " 8 9 [two] [4] false false false"),
		fmt.Sprint(Paragraph, " 10 11 [quoted] [2] false true false"),
		fmt.Sprint(HTML, " 12 14 [] [] false false false"),
		fmt.Sprint(Code, " 14 16 [] [] false false true"),
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestEscapeLeavesOrdinaryRulesReadable(t *testing.T) {
	for _, rule := range []string{
		"Use pnpm here, not npm!", "Run `go test ./... -run 'A|B'` first (it's fast).", "Name it snake_case, in C# or F#",
		"Keep files in ~/.cache & a > b", "Use @types/node", "Не трогай `src/*_gen.go`",
	} {
		if got := Escape(rule); got != rule {
			t.Errorf("Escape(%q) = %q", rule, got)
		}
	}
}

var syntax = []string{
	"`", "``", "```", "\\", "*", "_", "~", "[", "]", "(", ")", "[x]", "<", "<!--", "-->", "<b>", "!", "#", ">", "-", "+", "1.", "=", "|",
	"&amp;", "http://a.example", "www.a.example", " a@b.example", " ", "\n", "\r", "\x1b[2J", "\u202e", "a", "é", "\xff",
}

func TestEscapedTextIsInert(t *testing.T) {
	renderer := goldmark.New(goldmark.WithExtensions(extension.GFM))
	rapid.Check(t, func(t *rapid.T) {
		raw := strings.Join(rapid.SliceOfN(rapid.SampledFrom(syntax), 1, 10).Draw(t, "parts"), "")
		escaped := Escape(raw)
		if got := Unescape(escaped); got != Printable(raw) {
			t.Fatalf("%q was escaped to %q and came back as %q", raw, escaped, got)
		}
		if strings.ContainsAny(escaped, "\n\r\x1b\u202e") || strings.Contains(escaped, "<!--") || strings.Contains(escaped, "[x]") {
			t.Fatalf("%q was escaped to %q", raw, escaped)
		}
		allowed := []ast.NodeKind{ast.KindDocument, ast.KindParagraph, ast.KindText, ast.KindCodeSpan}
		for _, line := range []string{escaped, "after " + CodeSpan(raw)} {
			_ = ast.Walk(renderer.Parser().Parse(text.NewReader([]byte(line))), func(n ast.Node, _ bool) (ast.WalkStatus, error) {
				if !slices.Contains(allowed, n.Kind()) {
					t.Fatalf("%q renders a %s", line, n.Kind())
				}
				return ast.WalkContinue, nil
			})
		}
	})
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\xff\xfe#\x00 \x00a\x00"))
	f.Add([]byte("- a\r\n\t- b\r```\n<!--"))
	f.Fuzz(func(t *testing.T, data []byte) {
		source, err := Decode(data)
		if err != nil {
			return
		}
		if !bytes.Equal(source.Bytes(), data) {
			t.Fatalf("came back as %q", source.Bytes())
		}
		for _, b := range source.Blocks() {
			if b.From < 0 || b.From >= b.To || b.To > len(source.Lines) {
				t.Fatalf("block %+v lies outside %d lines", b, len(source.Lines))
			}
		}
	})
}
