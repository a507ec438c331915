//go:build unix

package llm

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"hmem-import/transcripts/agent"
)

// kindOf names what a caller would make of a failure.
func kindOf(err error) string {
	if limit, ok := errors.AsType[*agent.RateLimitError](err); ok {
		return "wait " + limit.Wait.String()
	}
	for name, kind := range map[string]error{"unusable": agent.ErrUnusable, "too large": agent.ErrTooLarge, "unfinished": agent.ErrUnfinished, "refused": agent.ErrRefused} {
		if errors.Is(err, kind) {
			return name
		}
	}
	return map[bool]string{true: "answer", false: "other"}[err == nil]
}

func TestOpenAIReplies(t *testing.T) {
	failure := func(message string) string { return `{"error": {"message": "` + message + `"}}` }
	listed := func(message string) string {
		return "[{\n  \"error\": {\n    \"code\": 400,\n    \"message\": \"" + message + "\"\n  }\n}\n]"
	}
	choice := func(fields string) string { return `{"choices": [{` + fields + `}]}` }
	for _, c := range []struct {
		status                   int
		header, body, kind, says string
	}{
		{200, "", choice(`"message": {"content": "the answer", "refusal": null}, "error": null`), "answer", "the answer"},
		{200, "", choice(`"message": {"content": [{"type": "thinking", "text": "hm"}, {"type": "text", "text": "the "}, {"type": "text", "text": "answer"}]}`), "answer", "the answer"},
		{200, "", choice(`"message": {"content": "{"}, "finish_reason": "length"`), "unfinished", "limit on output"},
		{200, "", choice(`"message": {"content": null}`), "unfinished", "empty"},
		{200, "", choice(`"message": {"refusal": "I cannot help."}`), "refused", "I cannot help."},
		{200, "", choice(`"message": {}, "finish_reason": "content_filter"`), "refused", "content filter"},
		{200, "", `{"error": {"code": 502, "message": "upstream went away"}}`, "other", "upstream went away"},
		{200, "", `{"error": {"code": 429, "message": "busy"}}`, "wait 0s", "busy"},
		{200, "", choice(`"message": {"content": "{"}, "error": {"message": "upstream went away"}`), "other", "upstream went away"},
		{200, "", "<html>Sign in</html>", "other", "not answer with a chat completion"},
		{307, "Location: /elsewhere", "", "unusable", "distill.base_url"},
		{400, "", failure("unknown field reasoning_effort"), "other", "unknown field"},
		{400, "", "the cause\na\nb\nc\nd\ne\nf\ng", "other", "the cause"},
		{400, "", failure("request (13876 tokens) exceeds the available context size (8192 tokens)"), "too large", "8192"},
		{400, "", `{"error": "prompt is too long: 9000 tokens > 8000 maximum"}`, "too large", "9000"},
		{400, "", listed("The input token count (9000) exceeds the maximum"), "too large", "9000"},
		{400, "", listed("API key not valid."), "unusable", "API key not valid."},
		{400, "", `{"error": {"code": "content_filter", "message": "See our terms."}}`, "refused", "See our terms."},
		{401, "", failure("bad key opensesame"), "unusable", "bad key [REDACTED]"},
		{402, "", failure("no funds"), "unusable", "credit"},
		{403, "", failure("Your input was flagged"), "refused", "flagged"},
		{403, "", failure("not for you"), "unusable", "check the key"},
		{413, "", "", "too large", "413"},
		{429, "", "", "wait 0s", "rate limit"},
		{429, "Retry-After: 600", failure("Too many tokens, please wait"), "wait 10m0s", "wait 10m0s"},
		{429, "Retry-After-Ms: 1500", "", "wait 1.5s", "429"},
		{429, "", failure("Please try again in 20s."), "wait 20s", "429"},
		{429, "", `{"error": {"code": "insufficient_quota", "message": "See your plan."}}`, "unusable", "credit"},
		{429, "", failure("Request too large for this tier"), "too large", "tier"},
		{503, "Retry-After: 600", "", "wait 10m0s", "503"},
	} {
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if requests.Add(1); r.URL.Path != "/v1/chat/completions" || r.Header.Get("Authorization") != "Bearer opensesame" {
				t.Errorf("unexpected request to %s", r.URL)
			}
			if name, value, ok := strings.Cut(c.header, ": "); ok {
				w.Header().Set(name, value)
			}
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		}))
		got, err := ask(t.Context(), t, Options{Extractor: "openai", BaseURL: server.URL + "/?key=inquery", APIKey: "opensesame"})
		server.Close()
		if err != nil {
			got = err.Error()
		}
		if kindOf(err) != c.kind || !strings.Contains(got, c.says) || strings.Contains(got, "inquery") || requests.Load() != 1 {
			t.Errorf("%+v: got %s after %d requests: %s", c, kindOf(err), requests.Load(), got)
		}
	}
}

func TestRetryAfterMayBeADate(t *testing.T) {
	header := http.Header{"Retry-After": {time.Now().Add(48 * time.Hour).UTC().Format(http.TimeFormat)}}
	if wait := retryAfter(header).Round(time.Hour); wait != 48*time.Hour {
		t.Errorf("got %s", wait)
	}
}

func TestAPromptThatTheServerShortenedIsTooLarge(t *testing.T) {
	for _, c := range []struct {
		runes         int
		counted, kind string
	}{
		{64_000, "4096", "too large"}, {64_000, "5000", "too large"}, {20_000, "4096", "too large"}, {20_000, "4095", "too large"},
		{20_000, "4300", "answer"}, {64_000, "12000", "answer"}, {16_000, "4096", "answer"}, {64_000, "0", "answer"}, {64_000, "100", "answer"},
	} {
		reply := `{"choices": [{"message": {"content": "{}"}}], "usage": {"prompt_tokens": ` + c.counted + `}}`
		if _, err := answerIn([]byte(reply), strings.Repeat("я", c.runes), ""); kindOf(err) != c.kind {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestOpenAINeedsAnAddress(t *testing.T) {
	for _, address := range []string{"", "models.example/v1", "ftp://models.example"} {
		if _, err := New(agents, Options{Extractor: "openai", BaseURL: address}); err == nil {
			t.Errorf("%q was accepted", address)
		}
	}
}
