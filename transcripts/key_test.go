package transcripts

import (
	"testing"
	"time"
)

func TestOriginStandsInForTime(t *testing.T) {
	key := func(session string, second int64, origin, text string) Key {
		maker := keyMaker{sessionID: session, seen: map[Key]int{}}
		return maker.keyOf(&Record{Kind: User, Time: time.Unix(second, 0), Origin: origin, Text: text})
	}
	original := key("parent", 1, "turn-1", "yes")
	if key("fork", 2, "turn-1", "yes") != original {
		t.Error("a copy with a new time has another key")
	}
	for _, other := range []Key{key("parent", 1, "turn-2", "yes"), key("parent", 1, "turn-1", "no"), key("parent", 1, "", "yes")} {
		if other == original {
			t.Error("another message has the same key")
		}
	}
}
