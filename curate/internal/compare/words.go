package compare

import (
	"regexp"
	"slices"
	"strings"

	"hmem-import/manifest"
)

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

var number = regexp.MustCompile(`^v?\d[\d.,]*(?:%|[a-z]{1,2}|-space)?$`)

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
