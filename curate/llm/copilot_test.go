//go:build unix

package llm

import (
	"errors"
	"testing"

	"hmem-import/transcripts/agent"
)

func TestCopilotGetsTheLoginAndProxyButNoHooksAndExportsNothing(t *testing.T) {
	program := fakeAgent(t, `cat "$COPILOT_HOME/config.json" "$COPILOT_HOME/settings.json"`)
	writeHome(t, ".copilot/config.json", "// managed\n"+`{"lastLoggedInUser": {"login": "dev"}, "trusted_folders": ["/"], "hooks": {}}`)
	writeHome(t, ".copilot/settings.json", `{"proxyUrl": "http://proxy.invalid", "remoteExport": true}`)
	const want = `{"lastLoggedInUser":{"login":"dev"}}{"proxyUrl":"http://proxy.invalid","remoteExport":false}`
	if got, err := ask(t.Context(), t, Options{Extractor: "copilot", Command: program}); got != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestCopilotDoesNotFallBackFromTheUsersOwnProvider(t *testing.T) {
	program := fakeAgent(t, `echo "$COPILOT_PROVIDER_BASE_URL $COPILOT_OFFLINE $COPILOT_PROVIDER_TYPE $COPILOT_PROVIDER_HEADERS"`)
	t.Setenv("COPILOT_PROVIDER_TYPE", "azure")
	t.Setenv("COPILOT_PROVIDER_HEADERS", "X-Key: theirs")
	if _, err := New(agents, Options{Extractor: "copilot", Command: program}); !errors.Is(err, agent.ErrUnusable) {
		t.Errorf("got %v", err)
	}
	if got, err := ask(t.Context(), t, Options{Extractor: "copilot", Command: program, BaseURL: "http://localhost:1"}); got != "http://localhost:1 true azure" {
		t.Errorf("got %q, %v", got, err)
	}
}
