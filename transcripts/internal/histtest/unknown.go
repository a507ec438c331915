package histtest

import (
	"fmt"
	"strings"
	"testing"

	"hmem-import/transcripts"
)

// LosesPrompt checks a session whose one typed prompt is in an unknown layout. That is an
// error that names the version, and only a warning once a readable prompt follows.
func LosesPrompt(t *testing.T, source transcripts.Source, session, readable, version string) {
	t.Helper()
	listing, _ := source.Recognize(t.Context(), Piped(session))
	if len(listing.Refs) != 1 {
		t.Fatalf("listed %+v", listing)
	}
	if _, err := listing.Refs[0].Read(t.Context(), transcripts.ReadOptions{}); !strings.Contains(fmt.Sprint(err), version) {
		t.Errorf("error %v does not name %s", err, version)
	}
	if _, transcript := Read(t, source, Piped(session+readable), transcripts.ReadOptions{}); len(transcript.Problems) != 1 {
		t.Errorf("problems %v, want one", transcript.Problems)
	}
}
