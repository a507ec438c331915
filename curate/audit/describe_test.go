package audit

import (
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"hmem-import/transcripts/redact"
)

func TestAUsersTextStaysTextOnAForge(t *testing.T) {
	t.Setenv("HOME", "/home/dev")
	redactor, err := redact.New(nil)
	if err != nil {
		t.Fatal(err)
	}
	render := goldmark.New(goldmark.WithExtensions(extension.GFM))
	live := regexp.MustCompile(`(?i)@\w|[#!]\d|GH-\d|://|www\.|/home/dev`)
	markup := regexp.MustCompile(`</?(p|code)>`)
	for _, text := range []string{
		"ask @alice, @org/team or `@bob`", "fixes #12, shop/api#3, GH-4 and !5", "see https://example.com/a/issues/1 or www.example.com",
		"<img src=x> <!-- hidden --> [a](b) ![c](d)", "# **loud** ~~gone~~", "- [x] done", "``` open", "read /home/dev/notes.md",
	} {
		got := inert(redactor.Redact(text))
		var page strings.Builder
		if err := render.Convert([]byte(got), &page); err != nil {
			t.Fatal(err)
		}
		shown := markup.ReplaceAllString(strings.TrimSpace(page.String()), "")
		if strings.Contains(shown, "<") || live.MatchString(shown) || live.MatchString(got) {
			t.Errorf("%q became %q, shown as %q", text, got, shown)
		}
		shown = strings.NewReplacer("\u2060", "", "&lt;", "<", "&gt;", ">", "`", "").Replace(shown)
		if want := strings.NewReplacer("/home/dev", "~", "`", "").Replace(text); shown != want {
			t.Errorf("%q is shown as %q", text, shown)
		}
	}
}
