package hindsight

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"hmem-import/transcripts/redact"
)

func clientOf(t *testing.T, server string) *Client {
	t.Helper()
	redactor, err := redact.New(nil)
	if err != nil {
		t.Fatal(err)
	}
	return NewClient(server, "open-sesame", redactor)
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// The clock is synctest's, so nothing really waits.
func TestRetryAfterPausesTheClient(t *testing.T) {
	for name, c := range map[string]struct {
		status int
		header func() string
		pause  time.Duration
		err    error
	}{
		"seconds":  {status: 429, header: func() string { return "90" }, pause: 90 * time.Second},
		"a date":   {status: 503, header: func() string { return time.Now().Add(time.Minute).UTC().Format(http.TimeFormat) }, pause: time.Minute},
		"too long": {status: 429, header: func() string { return "3600" }, err: ErrUnusable},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client, start, calls := clientOf(t, "http://127.0.0.1:1"), time.Now(), 0
				client.http.HTTPClient.Transport.(*pacer).next = transportFunc(func(*http.Request) (*http.Response, error) {
					reply := httptest.NewRecorder()
					if calls++; calls == 1 {
						reply.Header().Set("Retry-After", c.header())
						reply.WriteHeader(c.status)
					}
					fmt.Fprint(reply, "{}")
					return reply.Result(), nil
				})
				if _, err := client.Version(t.Context()); !errors.Is(err, c.err) || time.Since(start) != c.pause {
					t.Errorf("got %v after %s", err, time.Since(start))
				}
			})
		})
	}
}

func TestARedirectToAnotherHostIsNotFollowed(t *testing.T) {
	var reached atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer other.Close()
	server := httptest.NewServer(http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	defer server.Close()
	if _, err := clientOf(t, server.URL).Bank("b").Exists(t.Context()); !errors.Is(err, ErrUnusable) || reached.Load() {
		t.Errorf("got %v, other host reached: %t", err, reached.Load())
	}
}

func TestAnUnreachableServerComesWithTheRemedy(t *testing.T) {
	server := httptest.NewServer(nil)
	server.Close()
	if _, err := clientOf(t, server.URL).Version(t.Context()); !errors.Is(err, ErrUnusable) || !strings.Contains(err.Error(), "--server") {
		t.Errorf("got %v", err)
	}
}

func TestErrorsHoldNoKeyAndIDsStayOneSegment(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"detail": "no open-sesame \u001b[2J for %s"}`, r.RequestURI)
	}))
	defer server.Close()
	err := clientOf(t, server.URL).Bank("a b?#").DeleteDocument(t.Context(), "c/../d")
	if want := "(no [REDACTED] for /v1/default/banks/a%20b%3F%23/documents/c%2F..%2Fd)"; !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v", err)
	}
}
