package llm

import "testing"

// New opens no connection, so the host need not exist.
func TestAKeyNeedsHTTPS(t *testing.T) {
	t.Setenv("COPILOT_HOME", t.TempDir())
	for _, extractor := range []string{"openai", "copilot"} {
		for _, allowed := range []bool{false, true} {
			_, err := New(Options{Extractor: extractor, BaseURL: "http://model.invalid/v1", APIKey: "k", AllowPlainHTTP: allowed})
			if (err == nil) != allowed {
				t.Errorf("%s, allowed %t: %v", extractor, allowed, err)
			}
		}
	}
}
