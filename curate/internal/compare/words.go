// Package compare holds the one meaning of "duplicate" and "conflict": the same
// words ([Key], [Words]), or a model's stored verdict ([Verdicts]). It never
// guesses at what a sentence means. [Index] finds the related texts among many.
package compare

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"

	"hmem-import/internal/lazy"
	"hmem-import/manifest"
)

// Key is equal for texts of the same words, give or take case, spacing,
// contractions, Unicode form, inline Markdown, commas, lead-ins such as
// "from now on" and closing punctuation. Symbols, numbers, order and the case of
// flags count. It is "" if nothing is left.
//
// Stored verdicts are found by it, so a change makes a model judge again.
func Key(text string) string {
	words := strings.Fields(withoutMarkdown(plainCharacters(text)))
	for i, word := range words {
		if !strings.HasPrefix(strings.TrimLeft(word, `("'[`), "-") {
			words[i] = spelledOut(strings.ToLower(word))
		}
	}
	whole := strings.Join(words, " ")
	text = withoutClosing(whole) + " "
	for lead := leadIn.FindStringSubmatch(text); lead != nil; lead = leadIn.FindStringSubmatch(text) {
		text = text[len(lead[0])-len(lead[1]):]
	}
	text = strings.TrimSpace(text)
	if strings.HasSuffix(text, "please") || strings.HasSuffix(text, " on") || strings.HasSuffix(text, "forward") {
		text = withoutClosing(leadOut.ReplaceAllString(text, ""))
	}
	text = fromCode.Replace(text)
	if strings.Contains(text, ", ") {
		text = comma.ReplaceAllString(neverThat.ReplaceAllString(text, ", not $1"), "$1 ")
	}
	if strings.HasPrefix(text, "not ") && strings.Contains(whole, "you ") {
		text = "do " + text // what is left of "you must not"
	}
	return strings.TrimSpace(negations.Replace(" " + text + " "))
}

var (
	// Its group is a word that shows "remember" to be no verb of the rule, and is kept.
	leadIn = lazy.Regexp(`^(?:` +
		`(?:please|always|from now on|going forward|in (?:the )?future|as a rule)[,:]? |` +
		`(?:no|nope|ok|okay|also|and|again|actually),+ |` +
		`(?:important|note|rule|reminder|remember this|remember)(?:[,:!]| [-–—]) |` +
		`(?:remember|keep in mind) (?:that|to) |do not forget to |(?:make|be) sure (?:to|you|that you) |` +
		`you (?:must|should) |` +
		`remember ((?:we|i|you|always|never|do not) ))`)
	leadOut   = lazy.Regexp(` (?:please|from now on|going forward)$`)
	neverThat = lazy.Regexp(`, never (\S+)$`)
	comma     = lazy.Regexp(`(\S), `)
	negations = strings.NewReplacer(" never ever ", " do not ", " do not ever ", " do not ", " should never ", " should not ",
		" must never ", " must not ", " never ", " do not ")
)

func plainCharacters(text string) string {
	return strings.Map(func(r rune) rune {
		switch r {
		case '‘', '’', 'ʼ':
			return '\''
		case '“', '”', '„':
			return '"'
		case '\u200b', '\ufeff', '\u00ad', '\ufe0f':
			return -1
		}
		return r
	}, norm.NFC.String(width.Fold.String(text)))
}

var (
	codeOrEscape = lazy.Regexp("\\\\[!-/:-@\\[-`{-~]|``.+?``|`[^`]+`")
	// Punctuation in code is neither emphasis nor the end of a sentence, so it
	// is kept as private-use characters until those are gone.
	toCode   = strings.NewReplacer("*", "\ue000", "_", "\ue001", ".", "\ue002", "!", "\ue003", "?", "\ue004", ":", "\ue005", ";", "\ue006")
	fromCode = strings.NewReplacer("\ue000", "*", "\ue001", "_", "\ue002", ".", "\ue003", "!", "\ue004", "?", "\ue005", ":", "\ue006", ";")
	// Two underscores around one word are left, for __init__.
	emphasis = lazy.Regexp(`(^|[\s("])(?:\*{2,3}([^\s*/](?:.*?[^\s*/])?)\*{2,3}|\*([^\s*./_](?:[^*]*[^\s*./_]|[^*]*\pL\.)?)\*|` +
		`__([^\s_]+ [^_]*[^\s_]|(?i:always|never|not))__|_([^\s_](?:[^_]*[^\s_])?)_)($|[\s.,:;!?)"])`)
)

func withoutMarkdown(text string) string {
	if !strings.ContainsAny(text, "`\\*_") {
		return text
	}
	text = codeOrEscape.ReplaceAllStringFunc(text, func(found string) string {
		if found[0] != '\\' {
			return toCode.Replace(strings.TrimSpace(strings.Trim(found, "`")))
		}
		if found[1] == '*' || found[1] == '_' {
			return toCode.Replace(found[1:])
		}
		return found[1:]
	})
	for before := ""; before != text; {
		before, text = text, emphasis.ReplaceAllString(text, "$1$2$3$4$5$6")
	}
	return text
}

var contractions = map[string]string{
	"dont": "do not", "doesnt": "does not", "can't": "can not", "cannot": "can not", "won't": "will not",
	"it's": "it is", "that's": "that is", "there's": "there is", "i'm": "i am", "let's": "let us", "pls": "please",
}

func spelledOut(word string) string {
	bare := strings.TrimRight(word, ",.:;!?")
	if long, ok := contractions[bare]; ok {
		return long + word[len(bare):]
	}
	for _, ending := range [...][2]string{{"n't", " not"}, {"'re", " are"}, {"'ve", " have"}, {"'ll", " will"}} {
		if stem, ok := strings.CutSuffix(bare, ending[0]); ok && stem != "" {
			return stem + ending[1] + word[len(bare):]
		}
	}
	return word
}

// withoutClosing leaves the dots of "git add ." and "./...".
func withoutClosing(text string) string {
	bare := strings.TrimRight(text, ".!?;:,。…")
	closing := text[len(bare):]
	switch {
	case strings.HasSuffix(bare, "/") && strings.HasPrefix(closing, "..."):
		return bare + "..."
	case strings.HasSuffix(bare, "/") && strings.HasPrefix(closing, ".."):
		return bare + ".."
	case strings.TrimRightFunc(bare, unicode.IsSpace) != bare:
		return text
	}
	return bare
}

// Words relates two texts by their words alone. They conflict only if one is
// the other negated, or with one value swapped.
func Words(a, b string) manifest.Relation { return relateKeys(Key(a), Key(b)) }

func relateKeys(a, b string) manifest.Relation {
	switch {
	case a == "" || b == "":
		return manifest.Distinct
	case a == b:
		return manifest.Duplicate
	}
	others := choicesOf(b)
	for _, c := range choicesOf(a) {
		if slices.ContainsFunc(others, func(o choice) bool { return o.template == c.template && o.value != c.value }) {
			return manifest.Conflict
		}
	}
	return manifest.Distinct
}

// A choice is a sentence with one part taken out. Two sentences conflict if
// they fill one template with different values.
type choice struct{ template, value string }

// A longer text is a paragraph, in which one word decides nothing.
const maxWords = 60

func choicesOf(key string) []choice {
	words := strings.Fields(key)
	if len(words) > maxWords {
		return nil
	}
	choices := []choice{{key, "affirmed"}}
	take := func(from, to int, kind, value string) {
		choices = append(choices, choice{strings.Join(slices.Concat(words[:from], strings.Fields(kind), words[to:]), " "), value})
	}
	for i, word := range words {
		switch {
		case conditions[word] || (i == 0 && places[word]):
			return choices // what follows says where the rule holds, and two such can both stand
		case strings.HasSuffix(word, ":") || strings.ContainsAny(word, "❌🚫⛔✗"):
			return choices // a label may make a list one of options or of mistakes
		case word == "not" && i > 0 && words[i-1] == "do":
			take(i-1, i+1, "", "negated")
			return choices // two bans can both stand
		case word == "not" && i > 0 && auxiliaries[words[i-1]]:
			take(i, i+1, "", "negated")
			return choices
		case i > 1 && (word == "not" || word == "instead" || word == "rather" || (word == "over" && words[0] == "prefer")):
			return append(choices, sidesOf(words, i)...)
		case bans[word]:
			return choices
		case isAmount(words, i):
			take(i, i+1, "\x00number", word)
		case i > 0 && rivals[word] != "" && choosing[words[i-1]]:
			take(i, i+1, "\x00"+rivals[word], word)
		}
	}
	return choices
}

// sidesOf takes out the two sides of "X, not Y", whose middle is at words[at]:
// as one word each, and as all that follows the verb.
func sidesOf(words []string, at int) []choice {
	after := at + 1
	if words[at] == "instead" || words[at] == "rather" {
		after++
	}
	if after >= len(words) {
		return nil
	}
	var choices []choice
	if after == len(words)-1 { // "Use X, not Y" says "Use X" and "Do not use Y"
		refused := strings.Join(slices.Concat(words[:at-1], words[after:]), " ")
		choices = append(choicesOf(strings.Join(words[:at], " ")), choice{refused, "negated"})
	}
	for _, span := range [][2]int{{at - 1, after + 1}, {1, len(words)}} {
		x, y := strings.Join(words[span[0]:at], " "), strings.Join(words[after:span[1]], " ")
		template := slices.Concat(words[:span[0]], []string{"\x00", min(x, y), "\x00", max(x, y), "\x00"}, words[span[1]:])
		choices = append(choices, choice{strings.Join(template, " "), x})
	}
	return choices
}

var number = lazy.Regexp(`^v?\d[\d.,]*(?:%|[a-z]{1,2}|-space)?$`)

// isAmount reports whether a word is a number of which there can be only one,
// unlike those in "Retry on 429" and "Support Node 20".
func isAmount(words []string, i int) bool {
	if i == 0 || !number.MatchString(words[i]) {
		return false
	}
	return limits[words[i-1]] || strings.HasSuffix(words[i], "%") || strings.HasSuffix(words[i], "-space") ||
		(i+1 < len(words) && units[words[i+1]]) ||
		(i > 1 && (pins[words[i-2]] || words[i-2]+" "+words[i-1] == "on port"))
}

var (
	conditions  = setOf("if when whenever unless while until where that which who before after for because except")
	places      = setOf("in on with under inside during")
	auxiliaries = setOf("is are must should can may will does")
	bans        = setOf("no not avoid without stop skip ignore remove nothing")
	choosing    = setOf("use uses using prefer with run is are in")
	limits      = setOf("is under below within most least max maximum minimum")
	units       = setOf("spaces space characters chars columns lines words seconds minutes hours days retries workers")
	pins        = setOf("use uses target targets require requires")
)

// rivals gives the job of each tool or style of which a project picks one.
var rivals = func() map[string]string {
	jobs := map[string]string{}
	for job, names := range map[string]string{
		"node-packages": "npm pnpm yarn bun", "python-packages": "pip uv poetry pipenv", "indent": "tabs spaces",
		"node-tests": "jest vitest mocha", "python-tests": "pytest unittest", "quotes": "single double",
		"naming": "camelcase snake_case pascalcase kebab-case", "line-ends": "lf crlf", "spelling": "british american",
	} {
		for name := range strings.FieldsSeq(names) {
			jobs[name] = job
		}
	}
	return jobs
}()

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}
