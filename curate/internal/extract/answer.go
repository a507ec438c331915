package extract

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// ErrMalformed means that an answer says neither what was found nor that nothing
// was. It does not quote the answer, since errors are logged.
var ErrMalformed = errors.New("the answer is not the JSON that was asked for")

var (
	reasoning = regexp.MustCompile(`(?s)^.*</think(ing)?>`)
	fence     = regexp.MustCompile("^```[a-zA-Z]*\\s*|\\s*```$")
	// nothing is what pi-memories' prompt asks for, and the like.
	nothing = regexp.MustCompile(`(?i)^(no durable memories|nothing durable)( (were |was )?found)?\.?$`)
)

// listIn finds the list that an answer holds under one of the names. Models wrap
// JSON in fences, prose and reasoning; a list that is cut off is never accepted.
func listIn(answer string, names ...string) ([]any, error) {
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
		if list, is := field(value, names...).([]any); is {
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

// A proposal is one memory as the model gave it.
type proposal struct {
	rule, scope, kind string
	citations         []citation
}

type citation struct{ label, quote string }

func proposalOf(value any) proposal {
	p := proposal{
		rule:  text(field(value, "rule", "text", "memory")),
		scope: strings.ToLower(text(field(value, "scope"))),
		kind:  strings.ToLower(text(field(value, "kind"))),
	}
	evidence := field(value, "evidence", "quotes")
	cited, isList := evidence.([]any)
	if !isList {
		cited = []any{evidence}
	}
	// Some models put their one quote beside the rule.
	for _, c := range append(cited, value) {
		if quote := cmp.Or(text(field(c, "quote")), text(c)); quote != "" {
			p.citations = append(p.citations, citation{label: text(field(c, "id")), quote: quote})
		}
	}
	return p
}
