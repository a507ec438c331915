package llm

import (
	"testing"

	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/copilot"
	"hmem-import/transcripts/opencode"
	"hmem-import/transcripts/pi"
)

var agents = agent.List{pi.New(), copilot.New(), opencode.New()}

// New opens no connection, so the host need not exist.
func TestAKeyNeedsHTTPS(t *testing.T) {
	t.Setenv("COPILOT_HOME", t.TempDir())
	for _, extractor := range []string{"openai", "copilot"} {
		for _, allowed := range []bool{false, true} {
			_, err := New(agents, Options{Extractor: extractor, BaseURL: "http://model.invalid/v1", APIKey: "k", AllowPlainHTTP: allowed})
			if (err == nil) != allowed {
				t.Errorf("%s, allowed %t: %v", extractor, allowed, err)
			}
		}
	}
}
