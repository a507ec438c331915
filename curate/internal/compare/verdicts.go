package compare

import (
	"context"
	"crypto/sha256"
	"encoding/hex"

	"hmem-import/manifest"
)

// Verdicts is what a model has said of pairs of texts. Give it redacted text.
// A nil *Verdicts can be read, and holds none. Writing is not safe for concurrent use.
type Verdicts struct {
	pairs   map[string]map[string]manifest.Relation // by hashes of keys, both ways round
	judged  map[manifest.JudgedText]bool
	unsaved manifest.Verdicts
}

// Load reads the stored verdicts.
func Load(ctx context.Context, m *manifest.Manifest) (*Verdicts, error) {
	stored, err := m.Verdicts(ctx)
	if err != nil {
		return nil, err
	}
	v := &Verdicts{}
	for _, pair := range stored.Pairs {
		v.link(pair)
	}
	for _, text := range stored.Judged {
		v.mark(text)
	}
	return v, nil
}

// Save stores what was set or marked since the last load or save.
func (v *Verdicts) Save(ctx context.Context, m *manifest.Manifest) error {
	if v == nil || len(v.unsaved.Pairs)+len(v.unsaved.Judged) == 0 {
		return nil
	}
	if err := m.SaveVerdicts(ctx, v.unsaved); err != nil {
		return err
	}
	v.unsaved = manifest.Verdicts{}
	return nil
}

// Relate says how two texts bear on each other: by the same words, else by the
// stored verdict, else by [Words].
func (v *Verdicts) Relate(a, b string) manifest.Relation {
	a, b = Key(a), Key(b)
	if relation, ok := v.about(a)[hash(b)]; ok && a != b {
		return relation
	}
	return relateKeys(a, b)
}

// Set records a verdict, in place of any earlier one on the pair.
func (v *Verdicts) Set(a, b string, relation manifest.Relation) {
	if a, b = Key(a), Key(b); a == b || a == "" || b == "" {
		return
	}
	a, b = hash(a), hash(b)
	if v.pairs[a][b] != relation {
		pair := manifest.PairVerdict{A: min(a, b), B: max(a, b), Relation: relation}
		v.link(pair)
		v.unsaved.Pairs = append(v.unsaved.Pairs, pair)
	}
}

// MarkJudged records that a model has compared the text with the project's
// other rules, entries and rejections.
func (v *Verdicts) MarkJudged(project, text string) {
	if judged := (manifest.JudgedText{Project: project, Text: hash(Key(text))}); !v.judged[judged] {
		v.mark(judged)
		v.unsaved.Judged = append(v.unsaved.Judged, judged)
	}
}

// Judged reports whether [Verdicts.MarkJudged] was called for these words.
func (v *Verdicts) Judged(project, text string) bool {
	return v != nil && v.judged[manifest.JudgedText{Project: project, Text: hash(Key(text))}]
}

// WordsHash stands for the words of a text where the text itself may not be kept.
func WordsHash(text string) string { return hash(Key(text))[:16] }

// about returns the verdicts on a key, by the hash of the other key.
func (v *Verdicts) about(key string) map[string]manifest.Relation {
	if v == nil || len(v.pairs) == 0 {
		return nil
	}
	return v.pairs[hash(key)]
}

func (v *Verdicts) link(pair manifest.PairVerdict) {
	if v.pairs == nil {
		v.pairs = map[string]map[string]manifest.Relation{}
	}
	for _, ends := range [][2]string{{pair.A, pair.B}, {pair.B, pair.A}} {
		if v.pairs[ends[0]] == nil {
			v.pairs[ends[0]] = map[string]manifest.Relation{}
		}
		v.pairs[ends[0]][ends[1]] = pair.Relation
	}
}

func (v *Verdicts) mark(text manifest.JudgedText) {
	if v.judged == nil {
		v.judged = map[manifest.JudgedText]bool{}
	}
	v.judged[text] = true
}

func hash(key string) string {
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:12])
}
