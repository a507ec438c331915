package bank

import (
	"iter"
	"strings"

	"hmem-import/internal/lazy"
)

// How the ids of pi-hindsight's documents begin.
const (
	piLiveDocument   = "pi-session:"
	piImportDocument = "pi-import:"
)

// Copies recognises the ids under which plugins store one session. It knows
// every plugin's ids, since the plugin in use may have changed.
type Copies struct {
	session string
	// piFiles are pi-hindsight's hashes of the files that hold the session.
	piFiles []string
}

// names are what [sessionIn] can give for a copy of the session.
func (c Copies) names() []string {
	return distinct([]string{c.session}, prefixed(piLiveDocument, c.piFiles))
}

// partSuffix ends the id of a partial copy: a time in milliseconds, or "c" and a
// count. Neither has the length of the last group of a UUID.
var partSuffix = lazy.Regexp(`-(\d{13}|c\d{1,6})$`)

// sessionIn returns the session that a plugin's document id names. pi-hindsight's
// live ids name a file instead, and stay whole.
func sessionIn(documentID string) string {
	switch kind, rest, _ := strings.Cut(documentID, ":"); kind + ":" {
	case piImportDocument:
		session, _, _ := strings.Cut(rest, ":")
		return session
	case "conversation:", "chat:":
		return rest
	case piLiveDocument:
		return documentID
	}
	return partSuffix.ReplaceAllString(documentID, "")
}

// CopyIndex finds the plugins' copies of many sessions among a bank's documents.
type CopyIndex struct{ bySession map[string]string }

// IndexCopies indexes the ids of a bank's documents.
func IndexCopies(documentIDs iter.Seq[string]) CopyIndex {
	index := CopyIndex{map[string]string{}}
	for id := range documentIDs {
		for _, name := range []string{id, sessionIn(id)} {
			if first, ok := index.bySession[name]; !ok || id < first {
				index.bySession[name] = id
			}
		}
	}
	return index
}

// Find returns the id of a copy of the session, or "".
func (i CopyIndex) Find(session Copies) string {
	for _, name := range session.names() {
		if id, ok := i.bySession[name]; ok {
			return id
		}
	}
	return ""
}
