package manifest

import (
	"context"
	"fmt"
	"time"

	"hmem-import/transcripts/redact"
)

// PromotionState is how far a promotion, or the undoing of it, has come.
type PromotionState string

// The states, in order. The two that end in -ing are intents: the write may or
// may not have happened.
const (
	Promoting       PromotionState = "promoting"
	PromotionDone   PromotionState = "done"
	Undoing         PromotionState = "undoing"
	PromotionUndone PromotionState = "undone"
)

// PromotionAction is what a promotion did in its place.
type PromotionAction string

// The actions. All but the last are on an instruction file.
const (
	AddRule     PromotionAction = "add"
	ReplaceRule PromotionAction = "replace"
	RemoveRule  PromotionAction = "remove"
	TrimRule    PromotionAction = "trim"   // a sentence was cut from a paragraph
	MergeRule   PromotionAction = "merge"  // the file said so already, and was left alone
	AddImport   PromotionAction = "import" // a bridge: the file imports the one in Document
	AddLink     PromotionAction = "link"   // a bridge: the file is a link to the one in Document
	StoreNote   PromotionAction = "store"
)

// Promotion is one row of the journal: a line or a note, written or removed.
type Promotion struct {
	ID        int64
	Candidate string
	Project   string
	Global    bool
	// Destination is agents-md, global, hindsight or memini.
	Destination string
	Action      PromotionAction
	// Place is a file with its links resolved, a bank or a namespace.
	Place    string
	Line     int
	Document string
	// Text is the approved wording, and is empty if a rule was only removed.
	Text redact.Text
	// Replaced is the rule that made way, or that a merge found. OldLines are its
	// bytes in a file; Supersedes is the promotion that stored it as a note.
	Replaced   redact.Text
	OldLines   []byte
	Supersedes int64
	// Kept is what a trim left of the rule.
	Kept  redact.Text
	State PromotionState
	// UndoState is the file's undo state as it will be once the intent is carried out.
	UndoState       string
	Created, Undone time.Time
	Arrival         Arrival
}

// Receipt returns the name by which a user knows the promotion.
func (p *Promotion) Receipt() string { return fmt.Sprintf("p-%04d", p.ID) }

// InForce reports whether the promotion has been made and not taken back.
func (p *Promotion) InForce() bool { return p.State == PromotionDone || p.State == Undoing }

// TakesOut reports whether the row only took an old rule, or part of one, out of a file.
func (p *Promotion) TakesOut() bool { return p.Action == RemoveRule || p.Action == TrimRule }

// IsBridge reports whether the action writes no rule, and makes an agent load a file of rules.
func (a PromotionAction) IsBridge() bool { return a == AddImport || a == AddLink }

const promotionColumns = `candidate, project, global, destination, action, place, line, document, text,
	replaced, old_lines, supersedes, kept, state, ledger, created, undone, arrival`

func (p *Promotion) fields() []any {
	return []any{
		&p.Candidate, &p.Project, &p.Global, &p.Destination, &p.Action, &p.Place, &p.Line, &p.Document, &p.Text,
		&p.Replaced, &p.OldLines, &p.Supersedes, &p.Kept, &p.State, &p.UndoState, millis{&p.Created}, millis{&p.Undone}, &p.Arrival, &p.ID,
	}
}

// Promotions returns the journal without its bridges, oldest first.
func (m *Manifest) Promotions(ctx context.Context) ([]Promotion, error) {
	return queryAll(ctx, m, (*Promotion).fields, `SELECT `+promotionColumns+`, id FROM promotions WHERE action NOT IN (?, ?) ORDER BY id`, AddImport, AddLink)
}

// Bridges returns those that stand, the latest first.
func (m *Manifest) Bridges(ctx context.Context) ([]Promotion, error) {
	return queryAll(ctx, m, (*Promotion).fields, `SELECT `+promotionColumns+`, id FROM promotions WHERE action IN (?, ?) AND state = ? ORDER BY id DESC`,
		AddImport, AddLink, PromotionDone)
}

// SavePromotions stores rows together, and gives an id to each that has none.
// Once a row is no longer an intent, its undo state becomes its file's.
func (m *Manifest) SavePromotions(ctx context.Context, rows ...*Promotion) error {
	return m.write(ctx, func(w *writer) {
		for _, p := range rows {
			if w.err == nil && p.UndoState != "" && (p.State == PromotionDone || p.State == PromotionUndone) {
				w.exec(`INSERT OR REPLACE INTO instruction_ledgers VALUES (?, ?)`, p.Place, p.UndoState)
				p.UndoState = ""
			}
			w.scanRow(`INSERT OR REPLACE INTO promotions (`+promotionColumns+`, id)
				VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, nullif(?, 0)) RETURNING id`, p.fields(), &p.ID)
		}
	})
}

// DropPromotion forgets an intent that was never carried out.
func (m *Manifest) DropPromotion(ctx context.Context, id int64) error {
	return m.exec(ctx, `DELETE FROM promotions WHERE id = ?`, id)
}

// UndoStateOf returns what undo must know about a file, or "".
func (m *Manifest) UndoStateOf(ctx context.Context, file string) (string, error) {
	states, err := queryAll(ctx, m, oneField[string], `SELECT ledger FROM instruction_ledgers WHERE file = ?`, file)
	if len(states) == 0 {
		return "", err
	}
	return states[0], err
}
