package config

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/agnivade/levenshtein"
)

// suggestion ends the complaint about an unknown key.
func (s *Settings) suggestion(unknown string) string {
	best, bestDistance := "", 1+min(3, len(unknown)/3)
	for _, key := range s.knownKeys(reflect.ValueOf(s).Elem(), "") {
		distance := levenshtein.ComputeDistance(fold(unknown), fold(key))
		if distance > 0 && fold(lastPart(key)) == fold(lastPart(unknown)) {
			// The right name in the wrong section.
			distance = 1
		}
		if distance < bestDistance {
			best, bestDistance = key, distance
		}
	}
	if section, name, dotted := strings.Cut(unknown, "."); best == unknown && dotted {
		return fmt.Sprintf(": write it as %q: {%q: …}", section, name)
	}
	if best == "" {
		return ": remove it (`hmem-import doctor` lists the settings)"
	}
	return fmt.Sprintf(": did you mean %q?", best)
}

func (s *Settings) knownKeys(section reflect.Value, prefix string) []string {
	var keys []string
	for _, f := range s.fieldsOf(section, prefix) {
		keys = append(keys, f.key)
		if f.isSection() {
			keys = append(keys, s.knownKeys(f.value, f.key+".")...)
		}
	}
	return keys
}

func lastPart(key string) string { return key[strings.LastIndex(key, ".")+1:] }

// fold makes apiKey, api-key and api_key equal.
func fold(key string) string {
	return strings.NewReplacer("_", "", "-", "").Replace(strings.ToLower(key))
}
