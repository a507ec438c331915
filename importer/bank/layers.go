package bank

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// layers are the sources of a plugin's settings. The last that has a key wins.
type layers struct {
	list []layer
	// err is the first broken file or value. Reading goes on with defaults.
	err error
}

// layer is part of a file, or a set of variables.
type layer struct {
	doc        document
	inCheckout bool
	// variables maps a key to the variables that set it; the first that is set wins.
	variables map[string][]string
	// env, if it has a path, is an object that holds those variables in place of the environment.
	env document
	// expand, if set, rewrites the strings of doc.
	expand func(string) string
}

// origin says where a value came from. Its source is empty for a default.
type origin struct {
	source     string
	inCheckout bool
	inEnv      bool
}

func (l *layers) add(added layer) {
	l.err = cmp.Or(l.err, added.doc.err)
	l.list = append(l.list, added)
}

// outsideCheckout returns the layers that the user wrote for all projects.
func (l *layers) outsideCheckout() *layers {
	return &layers{list: slices.DeleteFunc(slices.Clone(l.list), func(each layer) bool { return each.inCheckout })}
}

// lookup returns the value of a dotted key, or of one of its older or newer
// spellings, which follow after "|".
func lookup[T any](l *layers, key string, fallback T) (T, origin) {
	for _, layer := range slices.Backward(l.list) {
		if variable := layer.variable(key); variable.Value != "" {
			if value, ok := parseVariable[T](variable.Value); ok {
				return value, origin{source: variable.Source, inEnv: layer.env.path == "", inCheckout: layer.inCheckout}
			}
		}
		for spelling := range strings.SplitSeq(key, "|") {
			doc := layer.doc.at(strings.Split(spelling, ".")...)
			if doc.value == nil {
				continue
			}
			var value T
			if json.Unmarshal(layer.expanded(doc), &value, jsontext.AllowDuplicateNames(true)) != nil {
				l.err = cmp.Or(l.err, fmt.Errorf("%s: the value of %q has the wrong type: correct or remove it", doc.place(), spelling))
				return fallback, origin{}
			}
			return value, origin{source: doc.place(), inCheckout: layer.inCheckout}
		}
	}
	return fallback, origin{}
}

func (l layer) variable(key string) Setting {
	if l.env.path == "" {
		return fromEnv(l.variables[key]...)
	}
	for _, name := range l.variables[key] {
		if value := l.env.at(name); value.String() != "" {
			return Setting{value.String(), value.place()}
		}
	}
	return Setting{}
}

func (l layer) expanded(doc document) []byte {
	if l.expand == nil {
		return doc.raw()
	}
	return []byte(l.expand(string(doc.raw())))
}

func get[T any](l *layers, key string, fallback T) T {
	value, _ := lookup(l, key, fallback)
	return value
}

// text returns a string with its source. An empty one counts as unset.
func (l *layers) text(key string) (Setting, origin) {
	value, from := lookup(l, key, "")
	if value == "" {
		return Setting{}, origin{}
	}
	return Setting{value, from.source}, from
}

// setting is text for callers that do not care what kind of source it was.
func (l *layers) setting(key string) Setting {
	setting, _ := l.text(key)
	return setting
}

// endpoint reads a server and a key. The server is fallback if none is set.
func (l *layers) endpoint(serverKey, secretKey, fallback string) endpoint {
	server, serverFrom := l.text(serverKey)
	secret, secretFrom := l.text(secretKey)
	return endpoint{
		server:         firstSet(server, Setting{Value: fallback}),
		secret:         secret.secret(),
		keyInEnv:       secretFrom.inEnv,
		fromCheckout:   serverFrom.inCheckout,
		userServer:     get(l.outsideCheckout(), serverKey, ""),
		borrowsSecrets: secret.Value != "" && !secretFrom.inCheckout,
	}
}

func parseVariable[T any](text string) (value T, ok bool) {
	var parsed any = text
	switch any(value).(type) {
	case bool:
		parsed = slices.Contains([]string{"true", "1", "yes", "on"}, strings.ToLower(text))
	case int:
		number, err := strconv.Atoi(text)
		if err != nil {
			return value, false
		}
		parsed = number
	case []string:
		items := strings.Split(text, ",")
		for i := range items {
			items[i] = strings.TrimSpace(items[i])
		}
		parsed = distinct(items)
	}
	value, ok = parsed.(T)
	return value, ok
}
