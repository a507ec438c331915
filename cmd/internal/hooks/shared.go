package hooks

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"hmem-import/transcripts/textfile"
)

// A sharedFile is a JSON file in which only the array entries that bear our signature
// are ours. Edits leave every other byte as it is.
type sharedFile struct {
	bom  []byte
	root hujson.Value
	// blank says that the file had no object.
	blank bool
}

func parseShared(path string, data []byte) (*sharedFile, error) {
	text := bytes.TrimPrefix(data, []byte("\ufeff"))
	file := &sharedFile{bom: data[:len(data)-len(text)]}
	// This gives the better error, and bounds the depth.
	if _, err := textfile.ParseJSONC(path, data); err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(text)) == 0 {
		text, file.blank = slices.Concat(text, []byte("{}")), true
	}
	var err error
	if file.root, err = hujson.Parse(bytes.Clone(text)); err != nil || file.root.Value.Kind() != '{' {
		return nil, errors.New("it is not a JSON object in UTF-8: repair it, or move it away")
	}
	return file, nil
}

func (f *sharedFile) bytes() []byte { return slices.Concat(f.bom, f.root.Pack()) }

// walk calls fn for an object and the objects and arrays under its keys, children first.
func walk(value *hujson.Value, pointer jsontext.Pointer, fn func(*hujson.Value, jsontext.Pointer)) {
	if object, ok := value.Value.(*hujson.Object); ok {
		for i := range object.Members {
			walk(&object.Members[i].Value, pointer.AppendToken(keyOf(object.Members[i])), fn)
		}
	}
	fn(value, pointer)
}

func keyOf(member hujson.ObjectMember) string { return member.Name.Value.(hujson.Literal).String() }

func isOurs(entry hujson.Value) bool { return strings.Contains(canonical(entry), signature) }

// canonical makes an entry comparable after another program has rewritten the file.
func canonical(entry hujson.Value) string {
	entry = entry.Clone()
	entry.Minimize()
	text := jsontext.Value(entry.Pack())
	_ = text.Canonicalize() // What cannot be sorted is compared as it is.
	return string(text)
}

// entries returns our entries, by the place of their array.
func (f *sharedFile) entries() map[jsontext.Pointer]string {
	entries := map[jsontext.Pointer]string{}
	walk(&f.root, "", func(value *hujson.Value, pointer jsontext.Pointer) {
		if array, ok := value.Value.(*hujson.Array); ok {
			for _, entry := range array.Elements {
				if isOurs(entry) {
					entries[pointer] += canonical(entry)
				}
			}
		}
	})
	return entries
}

func (f *sharedFile) hasSameEntries(other *sharedFile) bool {
	return maps.Equal(f.entries(), other.entries())
}

func isEmpty(value *hujson.Value) bool {
	switch container := value.Value.(type) {
	case *hujson.Object:
		return len(container.Members) == 0
	case *hujson.Array:
		return len(container.Elements) == 0
	}
	return false
}

// wholeFile is the place of a file that has no object.
const wholeFile jsontext.Pointer = "file"

// emptyPlaces returns the objects and arrays that hold nothing.
func (f *sharedFile) emptyPlaces() (places []jsontext.Pointer) {
	if f.blank {
		return []jsontext.Pointer{wholeFile}
	}
	walk(&f.root, "", func(value *hujson.Value, pointer jsontext.Pointer) {
		if isEmpty(value) {
			places = append(places, pointer)
		}
	})
	return places
}

// merge appends the entries of ours to the same arrays of theirs. What is new keeps
// the layout that it has in ours.
func merge(theirs, ours *hujson.Value, key string) error {
	if theirs.Value.Kind() != ours.Value.Kind() {
		return errors.New(`the value of "` + key + `" has the wrong type: correct or remove it`)
	}
	switch into := theirs.Value.(type) {
	case *hujson.Array:
		for _, entry := range ours.Value.(*hujson.Array).Elements {
			into.Elements = appendItem(into.Elements, entry, itself)
		}
	case *hujson.Object:
		for _, member := range ours.Value.(*hujson.Object).Members {
			i := slices.IndexFunc(into.Members, func(m hujson.ObjectMember) bool { return keyOf(m) == keyOf(member) })
			if i < 0 {
				into.Members = appendItem(into.Members, member, memberValue)
			} else if err := merge(&into.Members[i].Value, &member.Value, keyOf(member)); err != nil {
				return err
			}
		}
	}
	return nil
}

// remove takes out our entries, and each key that they leave empty unless it is in keep.
// It reports whether value itself is left so.
func remove(value *hujson.Value, pointer jsontext.Pointer, keep []jsontext.Pointer) (emptied bool) {
	if isEmpty(value) {
		return false
	}
	switch container := value.Value.(type) {
	case *hujson.Array:
		container.Elements = deleteItems(container.Elements, itself, func(entry *hujson.Value) bool { return isOurs(*entry) })
	case *hujson.Object:
		container.Members = deleteItems(container.Members, memberValue, func(member *hujson.ObjectMember) bool {
			return remove(&member.Value, pointer.AppendToken(keyOf(*member)), keep)
		})
	}
	return isEmpty(value) && !slices.Contains(keep, pointer)
}

func itself(value *hujson.Value) *hujson.Value              { return value }
func memberValue(member *hujson.ObjectMember) *hujson.Value { return &member.Value }

// appendItem and deleteItems keep a trailing comma, or the lack of one. hujson writes
// it if the last value's AfterExtra is not nil.
func appendItem[T any](items []T, item T, valueOf func(*T) *hujson.Value) []T {
	valueOf(&item).AfterExtra = nil
	if len(items) > 0 && valueOf(&items[len(items)-1]).AfterExtra != nil {
		valueOf(&item).AfterExtra = hujson.Extra{}
	}
	return append(items, item)
}

func deleteItems[T any](items []T, valueOf func(*T) *hujson.Value, drop func(*T) bool) (kept []T) {
	for i := range items {
		if !drop(&items[i]) {
			kept = append(kept, items[i])
		}
	}
	if len(kept) > 0 {
		last := valueOf(&kept[len(kept)-1])
		if valueOf(&items[len(items)-1]).AfterExtra == nil {
			last.AfterExtra = nil
		} else if last.AfterExtra == nil {
			last.AfterExtra = hujson.Extra{}
		}
	}
	return kept
}
