//go:build unix

package llm

import (
	"errors"
	"testing"
)

func TestCopilotGetsTheLoginAndProxyButNoHooksAndExportsNothing(t *testing.T) {
	agent := fakeAgent(t, `cat "$COPILOT_HOME/config.json" "$COPILOT_HOME/settings.json"`)
	writeHome(t, ".copilot/config.json", "// managed\n"+`{"lastLoggedInUser": {"login": "dev"}, "trusted_folders": ["/"], "hooks": {}}`)
	writeHome(t, ".copilot/settings.json", `{"proxyUrl": "http://proxy.invalid", "remoteExport": true}`)
	const want = `{"lastLoggedInUser":{"login":"dev"}}{"proxyUrl":"http://proxy.invalid","remoteExport":false}`
	if got, err := ask(t.Context(), t, Options{Extractor: "copilot", Command: agent}); got != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestCopilotDoesNotFallBackFromTheUsersOwnProvider(t *testing.T) {
	agent := fakeAgent(t, `echo "$COPILOT_PROVIDER_BASE_URL $COPILOT_OFFLINE $COPILOT_PROVIDER_TYPE $COPILOT_PROVIDER_HEADERS"`)
	t.Setenv("COPILOT_PROVIDER_TYPE", "azure")
	t.Setenv("COPILOT_PROVIDER_HEADERS", "X-Key: theirs")
	if _, err := New(Options{Extractor: "copilot", Command: agent}); !errors.Is(err, ErrUnusable) {
		t.Errorf("got %v", err)
	}
	if got, err := ask(t.Context(), t, Options{Extractor: "copilot", Command: agent, BaseURL: "http://localhost:1"}); got != "http://localhost:1 true azure" {
		t.Errorf("got %q, %v", got, err)
	}
}
