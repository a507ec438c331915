package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"hmem-import/transcripts/textfile"
)

var relations = []string{"duplicate", "conflict", "distinct"}

// row is one line of a labelled file: a message or a pair of rules.
type row struct {
	Text          string `json:"text"`
	PrevAssistant string `json:"prev_assistant"`
	Durable       any    `json:"durable"` // true, false or "unsure"
	Sampled       string `json:"sampled"`
	Scope         string `json:"scope"`

	A        string `json:"a"`
	B        string `json:"b"`
	Relation string `json:"relation"`
}

func (r row) isPair() bool  { return r.Relation != "" }
func (r row) durable() bool { return r.Durable == true }
func (r row) unsure() bool  { return r.Durable == "unsure" }

func (r row) check() error {
	switch {
	case r.isPair() && (r.A == "" || r.B == "" || !slices.Contains(relations, r.Relation)):
		return errors.New(`a pair needs "a", "b" and a "relation" of duplicate, conflict or distinct`)
	case !r.isPair() && (r.Text == "" || !r.durable() && !r.unsure() && r.Durable != false):
		return errors.New(`a message needs "text" and a "durable" of true, false or "unsure"`)
	}
	return nil
}

func readRows(path string) ([]row, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text := textfile.Decode(data)
	var rows []row
	for i, line := range strings.Split(string(text), "\n") {
		if strings.TrimSpace(line) == "" {
			continue
		}
		var r row
		if err = json.Unmarshal([]byte(line), &r); err == nil {
			err = r.check()
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
		rows = append(rows, r)
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("%s has no rows: write one JSON object a line", path)
	}
	return rows, nil
}
