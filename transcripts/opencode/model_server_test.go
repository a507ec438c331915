package opencode

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"hmem-import/transcripts/agent"
)

func TestTheServerIsAskedAgainOnlyWhileItsPluginsLoad(t *testing.T) {
	for _, c := range []struct {
		service         string
		refusals, asked int32
		want            string
	}{{"plugin", 2, 3, "hello"}, {"plugin", 100, startupWaits, ""}, {"model", 2, 1, ""}} {
		var asked atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(command http.ResponseWriter, _ *http.Request) {
			if asked.Add(1) <= c.refusals {
				http.Error(command, fmt.Sprintf(`{"message": "not yet", "service": %q}`, c.service), http.StatusServiceUnavailable)
				return
			}
			fmt.Fprint(command, `{"data": {"text": "hello"}}`)
		}))
		got, err := new(model).requestText(t.Context(), server.URL, "", agent.Provider{}, "hi")
		server.Close()
		if got != c.want || (err == nil) != (c.want != "") || asked.Load() != c.asked {
			t.Errorf("%+v: got %q, %v after %d requests", c, got, err, asked.Load())
		}
	}
}
