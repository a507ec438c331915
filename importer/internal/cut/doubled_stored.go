package cut

import (
	"slices"
	"time"

	"hmem-import/importer/internal/turns"
	"hmem-import/manifest"
)

// wording is a turn's time, role and text.
type wording struct{ stamp, digest uint64 }

func wordingOf(turn manifest.Turn) wording { return wording{turn.Stamp, turn.Digest} }

// place is one turn of a document.
type place struct {
	document *manifest.Document
	turn     int
}

func (p place) claim() manifest.Turn { return p.document.Turns[p.turn] }

// DropDoubledAmong finds the turns that several of the documents hold without asking a
// session, which may have been rewound or deleted since. Only the same words at the same
// millisecond count; the rest is left to [Index.Cut], which ranks documents the same way.
func (x *Index) DropDoubledAmong(documents []*manifest.Document, mayChange func(*manifest.Document) bool) {
	documents = slices.DeleteFunc(slices.Clone(documents), func(d *manifest.Document) bool { return manifest.HaveCoarseTimes(d.Turns) })
	kept := wordingsFromServer(documents)
	if len(kept) == 0 {
		return
	}
	slices.SortFunc(documents, byRank)
	// One kept turn stands for one turn of a session, however often that repeats the words.
	used := map[string]map[place]bool{}
	for _, document := range documents {
		if keepers := keepersOf(document, kept); len(keepers) > 0 && mayChange(document) {
			session := idPrefixOf(document.Session)
			if used[session] == nil {
				used[session] = map[place]bool{}
			}
			x.dropKept(document, kept, keepers, used[session])
		}
		for i, turn := range document.Turns {
			if places, found := kept[wordingOf(turn)]; found && x.dropped[document][i] == 0 {
				kept[wordingOf(turn)] = append(places, place{document, i})
			}
		}
	}
}

// wordingsFromServer has an empty item for each timed turn that is known only from the
// server. A manifest never gives a message to two documents, so each double has such a turn.
func wordingsFromServer(documents []*manifest.Document) map[wording][]place {
	wordings := map[wording][]place{}
	for _, document := range documents {
		for _, turn := range document.Turns {
			if turn.TurnID == (manifest.TurnID{}) && turn.HasTime() {
				wordings[wordingOf(turn)] = nil
			}
		}
	}
	return wordings
}

// keepersOf returns the documents whose likeness to this one is no accident. One moment
// can really have the same turn twice, as a repeated tool call or in a long message's
// pieces. So they must share two moments, or prose across sessions.
func keepersOf(document *manifest.Document, kept map[wording][]place) map[*manifest.Document]bool {
	keepers, firstShared := map[*manifest.Document]bool{}, map[*manifest.Document]uint64{}
	for _, turn := range document.Turns {
		moment := turn.Stamp >> 16
		for _, other := range kept[wordingOf(turn)] {
			keeper := other.document
			if firstShared[keeper] == 0 {
				firstShared[keeper] = moment
			}
			if firstShared[keeper] != moment || (isProse(turn) && keeper.Session.ID != document.Session.ID) {
				keepers[keeper] = true
			}
		}
	}
	return keepers
}

func isProse(turn manifest.Turn) bool {
	at := time.UnixMilli(int64(turn.Stamp) >> 16)
	return turn.Stamp == turns.Stamp("user", at) || turn.Stamp == turns.Stamp("assistant", at)
}

func (x *Index) dropKept(document *manifest.Document, kept map[wording][]place, keepers map[*manifest.Document]bool, used map[place]bool) {
	var unknown manifest.TurnID
	for i, turn := range document.Turns {
		for _, other := range kept[wordingOf(turn)] {
			id := other.claim().TurnID
			if keepers[other.document] && !used[other] && (id == turn.TurnID || id == unknown || turn.TurnID == unknown) {
				used[other] = true
				x.drop(document, i, Doubled)
				break
			}
		}
	}
}
