package config

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/tailscale/hujson"

	"hmem-import/transcripts/textfile"
)

// layer lays one file over the settings, key by key, so that every complaint
// has a line.
type layer struct {
	file *textfile.JSONC
	// projectRoot is set when the file arrived with a checkout.
	projectRoot string
	settings    *Settings
}

func (l layer) apply() error {
	root, err := hujson.Parse(l.file.Standard)
	if err != nil {
		return fmt.Errorf("%s: %w", l.file.Path, err)
	}
	return l.applySection(root, reflect.ValueOf(l.settings).Elem(), "")
}

func (l layer) applySection(value hujson.Value, section reflect.Value, prefix string) error {
	object, ok := value.Value.(*hujson.Object)
	if !ok {
		what := "the settings"
		if prefix != "" {
			what = strconv.Quote(strings.TrimSuffix(prefix, "."))
		}
		return fmt.Errorf("%s: %s must be an object, in { }", l.place(value), what)
	}
	fields := l.settings.fieldsOf(section, prefix)
	seen := map[string]bool{}
	var problems []error
	for _, member := range object.Members {
		key := prefix + member.Name.Value.(hujson.Literal).String()
		at := slices.IndexFunc(fields, func(f field) bool { return f.key == key })
		switch {
		case key == "$schema":
		case at < 0:
			problems = append(problems, fmt.Errorf("%s: unknown setting %q%s", l.place(member.Name), key, l.settings.suggestion(key)))
		case seen[key]:
			problems = append(problems, fmt.Errorf("%s: %q is set twice: keep one", l.place(member.Name), key))
		case member.Value.Value.Kind() == 'n':
		case fields[at].isSection():
			problems = append(problems, l.applySection(member.Value, fields[at].value, key+"."))
		default:
			if err := l.applySetting(member.Value, fields[at]); err != nil {
				problems = append(problems, fmt.Errorf("%s: %q %w", l.place(member.Value), key, err))
			}
		}
		seen[key] = true
	}
	return errors.Join(problems...)
}

func (l layer) applySetting(value hujson.Value, setting field) error {
	access := setting.tag.Get("project")
	if l.projectRoot != "" && access == "" {
		return fmt.Errorf("cannot be set by a project's file, which arrives with a clone: move it to %s", UserFile())
	}
	parsed := reflect.New(setting.value.Type())
	if err := json.Unmarshal(value.Pack(), parsed.Interface(), json.RejectUnknownMembers(true)); err != nil {
		return explainValue(err, setting)
	}
	if err := setting.check(parsed.Elem()); err != nil {
		return err
	}
	if err := l.resolvePaths(parsed.Elem()); err != nil {
		return err
	}
	if access == "add" {
		parsed.Elem().Set(union(setting.value, parsed.Elem()))
	}
	setting.value.Set(parsed.Elem())
	l.settings.origins[setting.key] = l.place(value)
	return nil
}

// union adds to a list the items that it lacks. A worktree's file usually repeats the main checkout's.
func union(list, more reflect.Value) reflect.Value {
	for _, item := range more.Seq2() {
		isKnown := false
		for _, known := range list.Seq2() {
			isKnown = isKnown || reflect.DeepEqual(known.Interface(), item.Interface())
		}
		if !isKnown {
			list = reflect.Append(list, item)
		}
	}
	return list
}

func (l layer) place(value hujson.Value) string {
	return fmt.Sprintf("%s:%d", l.file.Path, textfile.LineAt(l.file.Standard, value.StartOffset))
}

// explainValue never quotes the value, which may be a key.
func explainValue(err error, setting field) error {
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if ok && errors.Is(semantic.Err, json.ErrUnknownName) {
		return fmt.Errorf("has an unknown key %q: correct or remove it", semantic.JSONPointer.LastToken())
	}
	if ok && semantic.Err != nil && semantic.JSONKind == '"' && semantic.GoType != nil && parsesItself(semantic.GoType) {
		return fmt.Errorf("is not valid: %w", semantic.Err)
	}
	return fmt.Errorf("must be %s", describeType(setting.value.Type()))
}
