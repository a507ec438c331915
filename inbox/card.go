package inbox

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"unicode"

	"hmem-import/inbox/markdown"
)

// Card is what the program has to say in an entry.
type Card struct {
	ID    string
	Text  string
	Place Place
	Boxes []Box
	// Body holds one line of Markdown for each paragraph. Foreign text in it
	// must have been through [markdown.Escape] or [Quote].
	Body []string
}

// Quote returns a paragraph of a card's body that quotes foreign text.
func Quote(text string) string { return "> " + markdown.Escape(text) }

// Fingerprints identify paragraphs by their letters, digits, emoji, "?" and "!", which
// no formatter changes. They tell what the program wrote from what the user added.
type Fingerprints []uint32

// Fingerprints returns the fingerprints of the card's body and of its boxes' details.
func (c Card) Fingerprints() Fingerprints {
	fingerprints := make(Fingerprints, 0, len(c.Body)+len(c.Boxes))
	for _, paragraph := range c.Body {
		fingerprints = append(fingerprints, fingerprint(paragraph))
	}
	for _, box := range c.Boxes {
		if box.Detail != "" {
			fingerprints = append(fingerprints, fingerprint(box.Detail))
		}
	}
	return fingerprints
}

// HeadingFingerprint identifies a heading, apart from any paragraph with the same words.
func HeadingFingerprint(text string) uint32 { return fingerprint("heading " + text) }

// Without returns the fingerprints that other lacks.
func (p Fingerprints) Without(other Fingerprints) Fingerprints {
	return slices.DeleteFunc(slices.Clone(p), func(one uint32) bool { return slices.Contains(other, one) })
}

func (p Fingerprints) has(text string) bool { return slices.Contains(p, fingerprint(text)) }

func fingerprint(text string) uint32 {
	hash := fnv.New32a()
	letters := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '?' || r == '!' || (r > unicode.MaxASCII && unicode.IsSymbol(r)) {
			return r
		}
		return -1
	}, text)
	if letters == "" {
		letters = strings.TrimSpace(text)
	}
	hash.Write([]byte(letters))
	return hash.Sum32()
}

// The functions below end lines with "\n"; [File.native] converts them.

func (c Card) render() string {
	var out strings.Builder
	out.WriteString("## " + markdown.Escape(c.Text) + "\n" + idLine(c.ID) + "\n")
	for _, box := range c.Boxes {
		out.WriteString("- " + box.render() + "\n")
	}
	return out.String() + renderBody(c.Body)
}

func renderBody(body []string) string {
	var out strings.Builder
	for _, paragraph := range body {
		out.WriteString("\n" + paragraph + "\n")
	}
	return out.String()
}

func (b Box) render() string { return "[" + mark(b.Ticked) + "] " + b.label() }

func (b Box) label() string {
	if b.Detail == "" {
		return b.Choice.Label()
	}
	return b.Choice.Label() + " (" + b.Detail + ")"
}

func mark(ticked bool) string {
	if ticked {
		return "x"
	}
	return " "
}

func (p Place) render() string {
	if p.Global {
		return "# Global\n"
	}
	return "# " + markdown.Escape(p.Name) + " (" + markdown.CodeSpan(p.Path) + ")\n"
}

func (p Place) same(other Place) bool {
	return p.Global == other.Global && markdown.Printable(p.Path) == markdown.Printable(other.Path)
}

func idLine(id string) string { return "<!-- hmem " + id + " -->\n" }

func batchLine(batch int) string { return fmt.Sprintf("<!-- hmem batch %d -->\n", batch) }

const introduction = "Tick where each entry should go, then run `hmem-import promote`. No tick means later.\n" +
	"A heading is the exact text that gets promoted, so reword it as you like. Your own notes are safe here.\n"
