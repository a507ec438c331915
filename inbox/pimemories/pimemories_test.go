package pimemories

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	sample, err := os.ReadFile("../../testdata/plugins/memory-inbox.md")
	if err != nil {
		t.Fatal(err)
	}
	const sloppy = "\n## 2026-03-06T10:00:00.000Z — shutdown candidates\n\ncwd: `/a`\n\n```\nunclosed\n" +
		"\n## 2026-03-07T10:00:00.000Z — shutdown candidates\n\ncwd: `/b`\n\n* No heading above.\n\n**Global candidates:**\n* Be brief.\n* (none found)\n"
	const want = `7 true /home/dev/src/ledger Wants commit subjects in the imperative and under 60 characters.
8 true /home/dev/src/ledger Asks to see a failing test before any bug fix.
11 false /home/dev/src/ledger Money is stored as integer cents; floats are rejected in review.
12 false /home/dev/src/ledger Migrations in 'internal/db/migrations' are append-only: a shipped file is never edited, a new one corrects it.
28 false /home/dev/src/My Web_App **Styling:** colours come from 'tokens.css', never from literals. The café theme is the one exception.
44 false /home/dev/src/ledger Amounts are integer cents, not floats.
57 false /b No heading above.
60 true /b Be brief.
map[failed runs:2 other text:2 reasons:2]`
	text := string(sample) + sloppy
	for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
		in, err := Parse([]byte(saved))
		if err != nil {
			t.Fatal(err)
		}
		var got strings.Builder
		for _, s := range in.Suggestions {
			fmt.Fprintln(&got, s.Line, s.Global, s.Dir, strings.ReplaceAll(s.Text, "`", "'"))
		}
		if fmt.Fprint(&got, in.Skipped); got.String() != want {
			t.Errorf("got\n%s", &got)
		}
	}
}

func TestParseTellsAnEmptyInboxFromAnotherFile(t *testing.T) {
	for text, isInbox := range map[string]bool{"": true, "\n<!-- pi-memories failed: timed out -->\n": true, "# Shop\n\n- Use pnpm.\n": false} {
		if _, err := Parse([]byte(text)); (err == nil) != isInbox {
			t.Errorf("%q: %v", text, err)
		}
	}
}
