package bank

import (
	"fmt"
	"iter"

	"github.com/tailscale/hujson"

	"hmem-import/transcripts/textfile"
)

// document is a JSON file or a value in one, with its place, or else the reason
// why the file could not be parsed.
type document struct {
	path  string
	text  []byte
	value *hujson.Value // nil if the file is missing or broken
	err   error
}

func parseDocument(file *textfile.JSONC, err error) document {
	if err != nil {
		return document{err: err}
	}
	value, err := hujson.Parse(file.Standard)
	if err != nil || value.Value.Kind() != '{' {
		return document{path: file.Path, err: fmt.Errorf("%s:1: not a JSON object: correct or remove the file", file.Path)}
	}
	return document{path: file.Path, text: file.Standard, value: &value}
}

// at returns the part of the document under the given keys.
func (doc document) at(keys ...string) document {
	for _, key := range keys {
		parent := doc
		doc.value = nil
		for name, member := range parent.members() {
			if name == key { // as in JavaScript, the last of a repeated key wins
				doc = member
			}
		}
	}
	if doc.value != nil && doc.value.Value.Kind() == 'n' {
		doc.value = nil
	}
	return doc
}

// members yields an object's members in the file's order.
func (doc document) members() iter.Seq2[string, document] {
	return func(yield func(string, document) bool) {
		if !doc.is('{') {
			return
		}
		members := doc.value.Value.(*hujson.Object).Members
		for i := range members {
			doc.value = &members[i].Value
			if !yield(members[i].Name.Value.(hujson.Literal).String(), doc) {
				return
			}
		}
	}
}

func (doc document) elements() []document {
	if !doc.is('[') {
		return nil
	}
	values := doc.value.Value.(*hujson.Array).Elements
	elements := make([]document, len(values))
	for i := range values {
		doc.value = &values[i]
		elements[i] = doc
	}
	return elements
}

func (doc document) is(kind hujson.Kind) bool {
	return doc.value != nil && doc.value.Value.Kind() == kind
}

// String returns the value if it is a string, and otherwise "".
func (doc document) String() string {
	if !doc.is('"') {
		return ""
	}
	return doc.value.Value.(hujson.Literal).String()
}

func (doc document) raw() []byte { return doc.text[doc.value.StartOffset:doc.value.EndOffset] }

// place names the value's file and line.
func (doc document) place() string {
	return fmt.Sprintf("%s:%d", doc.path, textfile.LineAt(doc.text, doc.value.StartOffset))
}
