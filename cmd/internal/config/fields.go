package config

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
)

// field is a setting, or a section of settings.
type field struct {
	key   string
	tag   reflect.StructTag
	value reflect.Value
}

func (s *Settings) fieldsOf(section reflect.Value, prefix string) []field {
	if section.Type() == reflect.TypeFor[Plugins]() {
		return s.pluginFields(prefix)
	}
	var fields []field
	for declared, value := range section.Fields() {
		name, _, _ := strings.Cut(declared.Tag.Get("json"), ",")
		switch {
		case declared.Anonymous:
			fields = append(fields, s.fieldsOf(value, prefix)...)
		case name != "" && name != "-":
			tag := strings.Replace(string(declared.Tag), "${agents}", strings.Join(s.agents.Names(), ","), 1)
			fields = append(fields, field{key: prefix + name, tag: reflect.StructTag(tag), value: value})
		}
	}
	return fields
}

// leavesOf lists the settings of a section and of those inside it.
func (s *Settings) leavesOf(section reflect.Value, prefix string) []field {
	var leaves []field
	for _, f := range s.fieldsOf(section, prefix) {
		if f.isSection() {
			leaves = append(leaves, s.leavesOf(f.value, f.key+".")...)
		} else {
			leaves = append(leaves, f)
		}
	}
	return leaves
}

func (f field) isSection() bool {
	return f.value.Type() == reflect.TypeFor[Plugins]() || f.value.Kind() == reflect.Struct && !parsesItself(f.value.Type())
}

func parsesItself(t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	return pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) || pointer.Implements(reflect.TypeFor[json.Unmarshaler]())
}

// check applies the min and enum tags.
func (f field) check(value reflect.Value) error {
	value = reflect.Indirect(value)
	if value.Kind() == reflect.Slice {
		for _, item := range value.Seq2() {
			if err := f.check(item); err != nil {
				return err
			}
		}
		return nil
	}
	if least, err := strconv.ParseFloat(f.tag.Get("min"), 64); err == nil {
		if (value.CanInt() && float64(value.Int()) < least) || (value.CanFloat() && value.Float() < least) {
			return fmt.Errorf("must be at least %s", f.tag.Get("min"))
		}
	}
	if enum := f.tag.Get("enum"); enum != "" && !slices.Contains(strings.Split(enum, ","), value.String()) {
		return fmt.Errorf("cannot be %q: choose from %s", value.String(), strings.ReplaceAll(enum, ",", ", "))
	}
	return nil
}

func describeType(t reflect.Type) string {
	if parsesItself(t) {
		return "text in double quotes"
	}
	switch t.Kind() {
	case reflect.Pointer:
		return describeType(t.Elem())
	case reflect.Bool:
		return "true or false, without quotes"
	case reflect.Int, reflect.Int64:
		return "a whole number, without quotes"
	case reflect.Float64:
		return "a number, without quotes"
	case reflect.Slice:
		return "a list in [ ], each item " + describeType(t.Elem())
	case reflect.Map:
		return "an object in { }, each value " + describeType(t.Elem())
	case reflect.Struct:
		return "an object in { }"
	default:
		return "text in double quotes"
	}
}

// Setting describes one setting and its effective value.
type Setting struct {
	Key string `json:"key"`
	// Value is JSON, or a mask for a secret.
	Value string `json:"value"`
	// Origin is "file:line", or "default".
	Origin string `json:"source"`
	Help   string `json:"-"`
	// InProject says that a project's file may set it.
	InProject bool `json:"-"`
	// Changed says that the value is not the default.
	Changed bool `json:"-"`
}

// List describes every setting, in the order of declaration.
func (s *Settings) List() []Setting {
	var list []Setting
	unset := defaults(s.agents)
	original := unset.leavesOf(reflect.ValueOf(unset).Elem(), "")
	for i, f := range s.leavesOf(reflect.ValueOf(s).Elem(), "") {
		setting := Setting{Key: f.key, Origin: "default", Help: f.tag.Get("help"), InProject: f.tag.Get("project") != ""}
		if origin := s.origins[f.key]; origin != "" {
			setting.Origin = origin
		}
		// Every setting was decoded from JSON, or could have been.
		value, _ := json.Marshal(f.value.Interface(), json.Deterministic(true))
		usual, _ := json.Marshal(original[i].value.Interface(), json.Deterministic(true))
		setting.Value, setting.Changed = string(value), string(value) != string(usual)
		if f.tag.Get("secret") != "" && !f.value.IsZero() {
			setting.Value = "********"
		}
		list = append(list, setting)
	}
	return list
}
