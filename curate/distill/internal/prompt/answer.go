package prompt

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hmem-import/internal/lazy"
)

// ErrMalformed means that an answer says neither what was found nor that nothing
// was. It does not quote the answer, since errors are logged.
var ErrMalformed = errors.New("the answer is not the JSON that was asked for")

var (
	reasoning = lazy.Regexp(`(?s)^.*</think(ing)?>`)
	fence     = lazy.Regexp("^```[a-zA-Z]*\\s*|\\s*```$")
	bullet    = lazy.Regexp(`^[-*] +`)
	// nothing is what pi-memories' prompt asks for, and the like.
	nothing = lazy.Regexp(`(?i)^(no durable memories|nothing durable)( (were |was )?found)?\.?$`)
)

// memoriesIn finds the list that an answer holds. Models wrap
// JSON in fences, prose and reasoning; a list that is cut off is never accepted.
func memoriesIn(answer string) ([]any, error) {
	answer = fence.ReplaceAllString(strings.TrimSpace(reasoning.ReplaceAllString(answer, "")), "")
	if nothing.MatchString(answer) {
		return nil, nil
	}
	if value, length := valueAt(answer); length == len(answer) {
		if list, ok := value.([]any); ok {
			return list, nil
		}
	}
	const mostTries = 200
	var found []any
	ok := false
	for at, tries := 0, 0; tries < mostTries; tries++ {
		next := strings.IndexByte(answer[at:], '{')
		if next < 0 {
			break
		}
		at += next
		value, length := valueAt(answer[at:])
		// The last wins: a model may think aloud before it answers.
		if list, is := field(value, "memories", "candidates").([]any); is {
			found, ok = list, true
		}
		at += max(length, 1)
	}
	if !ok {
		return nil, ErrMalformed
	}
	return found, nil
}

// valueAt decodes the JSON value that text starts with. The length is 0 if none does.
func valueAt(text string) (value any, length int) {
	decoder := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if json.UnmarshalDecode(decoder, &value) != nil {
		return nil, 0
	}
	return value, int(decoder.InputOffset())
}

// field returns the first of the names that an object has.
func field(object any, names ...string) any {
	fields, _ := object.(map[string]any)
	for _, name := range names {
		if value, ok := fields[name]; ok {
			return value
		}
	}
	return nil
}

func text(value any) string {
	switch v := value.(type) {
	case string:
		return strings.TrimSpace(v)
	case float64:
		return fmt.Sprint(v)
	}
	return ""
}

// listOf takes a lone value for a list of one.
func listOf(value any) []any {
	if list, is := value.([]any); is || value == nil {
		return list
	}
	return []any{value}
}

// maxRule is the longest rule, in characters, that is still one line of a file.
const maxRule = 400

// ruleOf returns a memory's wording, or "" if that is no sentence: too long, a
// bare name, or debris, which has no spaces though its script does.
func ruleOf(memory any) string {
	rule := strings.Join(strings.Fields(bullet.ReplaceAllString(text(field(memory, "rule", "text", "memory")), "")), " ")
	spaced := strings.Contains(rule, " ")
	if utf8.RuneCountInString(rule) > maxRule ||
		!strings.ContainsFunc(rule, func(r rune) bool { return unicode.IsLetter(r) && (spaced || !unicode.Is(unicode.Latin, r)) }) {
		return ""
	}
	return rule
}

// choice returns a field's value if it is one of those allowed, and else "".
func choice(memory any, name string, allowed ...string) string {
	if value := strings.ToLower(text(field(memory, name))); slices.Contains(allowed, value) {
		return value
	}
	return ""
}
