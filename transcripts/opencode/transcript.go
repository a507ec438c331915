package opencode

import (
	"cmp"
	"strings"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histfile"
	"hmem-import/transcripts/internal/template"
)

// transcriptOf makes the first conversation the current branch.
func transcriptOf(conversations []*conversation, hidden undone, templates []template.Template) *transcripts.Transcript {
	newest := conversations[0]
	b := builder{ends: make(map[string]int, len(newest.messages)), templates: templates}
	b.Current = transcripts.NoParent
	b.Records = make([]transcripts.Record, 0, 2*len(newest.messages)+1)
	b.addAll(newest.finished(), hidden)
	// Undone turns still date this copy, so that it outranks an export made before the undo.
	b.Append(transcripts.Record{Kind: transcripts.Other, Time: newest.lastSaid()})
	current := b.Current
	for _, older := range conversations[1:] {
		hidden.include(older.undone())
		b.addBranch(older.finished(), hidden)
	}
	for _, c := range conversations {
		b.Problems = append(b.Problems, c.problems...)
	}
	b.Current, b.Title = current, newest.title
	if b.Title == "" || strings.HasPrefix(b.Title, "New session - ") {
		b.Title = cmp.Or(histfile.FirstPrompt(b.Records, current), b.Title)
	}
	return &b.Transcript
}

type builder struct {
	transcripts.Transcript
	// ends gives the index of the record that was current after each message.
	ends      map[string]int
	templates []template.Template
}

func (b *builder) addAll(messages []message, hidden undone) {
	for i, m := range messages {
		partsLeft, isHidden := hidden[m.id]
		if isHidden {
			m.parts, m.aborted = m.parts[:min(partsLeft, len(m.parts))], false
		}
		if m.kind == transcripts.Summary && i > 0 && messages[i-1].id == m.promptID {
			m.created = messages[i-1].created // as the migration to version 2 dates it
		}
		if !isHidden || partsLeft > 0 {
			b.add(&m)
		}
		b.ends[m.id] = b.Current
	}
}

// addBranch adds an older copy from its first prompt that no other copy has.
func (b *builder) addBranch(messages []message, hidden undone) {
	b.Current = transcripts.NoParent
	for i := range messages {
		m := &messages[i]
		if end, known := b.ends[m.id]; known {
			b.Current = end
		} else if texts, _ := m.prose(); m.kind == transcripts.User && texts != nil {
			b.addAll(messages[i:], hidden)
			return
		}
	}
}

func (b *builder) add(m *message) {
	texts, injected := m.prose()
	if m.kind == transcripts.Injected {
		texts, injected = nil, 1
	}
	for range injected {
		b.Append(transcripts.Record{Kind: transcripts.Injected, Time: m.created})
	}
	if text := strings.Join(texts, "\n"); text != "" && m.kind != transcripts.Other {
		record := transcripts.Record{Kind: m.kind, Time: m.created, Text: text}
		if m.kind == transcripts.User {
			// The migration to version 2 joins a prompt's parts with a blank line.
			record.Identity = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == '\n' }), "\n")
			record.Text = b.typed(texts)
			record.Trimmed = record.Text != text
		}
		b.Append(record)
	}
	for i := range m.parts {
		if p := &m.parts[i]; p.kind == toolPart && m.kind == transcripts.Assistant {
			b.addTool(m, p)
		} else if p.kind == subtaskPart {
			if typed, known := template.Typed(b.templates, p.text); known && typed != "" {
				// Like an answer, these words were missed by earlier releases, and go to a tool.
				b.Append(transcripts.Record{Kind: transcripts.User, Time: m.created, Text: typed, Identity: p.text, InDialog: true})
			}
		}
		for _, record := range m.parts[i].dialog {
			record.Time = cmp.Or(record.Time, m.created)
			b.Append(record)
		}
	}
	if m.aborted {
		b.Append(transcripts.Record{Kind: transcripts.Interruption, Time: m.created})
	}
}

// typed returns what the person wrote of a prompt's parts.
func (b *builder) typed(texts []string) string {
	var typed []string
	for _, text := range texts {
		if text = typedIn(text, b.templates); text != "" {
			typed = append(typed, text)
		}
	}
	return strings.Join(typed, "\n")
}

func (b *builder) addTool(m *message, p *part) {
	record := transcripts.Record{Kind: transcripts.ToolCall, Time: m.created, Text: p.text, Tool: p.tool, Identity: p.callID}
	b.Append(record)
	if p.failed || p.result != "" {
		record.Kind, record.Text, record.Failed, record.Trimmed = transcripts.ToolResult, p.result, p.failed, p.refused
		b.Append(record)
	}
}
