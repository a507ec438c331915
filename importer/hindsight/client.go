// Package hindsight is a client for the parts of Hindsight's HTTP API that
// hmem-import uses. It supports servers from 0.8.6 on.
//
// Every call is safe to repeat, so the client retries time-outs, 429 and 5xx
// with jitter. A Retry-After pauses all of the client's calls, not only the one
// that drew it.
package hindsight

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/hashicorp/go-retryablehttp"

	"hmem-import/transcripts/redact"
)

const maxReplyBytes = 64 << 20

// Client talks to one server. It is safe for concurrent use.
type Client struct {
	server   string
	key      string
	http     *retryablehttp.Client
	redactor *redact.Redactor
}

// NewClient returns a client for the server's base URL. key may be empty.
// redactor cleans what the server says in its errors, which echo requests.
func NewClient(server, key string, redactor *redact.Redactor) *Client {
	return &Client{server: strings.TrimRight(server, "/"), key: key, http: newRetryingClient(), redactor: redactor}
}

// Bank is one memory bank of a server.
type Bank struct {
	client *Client
	id     string
}

// Bank addresses a bank, which need not exist.
func (c *Client) Bank(id string) Bank { return Bank{client: c, id: id} }

// ID returns the name by which the bank is addressed.
func (b Bank) ID() string { return b.id }

// path joins the bank's URL path with further segments, escaping each.
func (b Bank) path(segments ...string) string {
	path := "/v1/default/banks/" + url.PathEscape(b.id)
	for _, segment := range segments {
		path += "/" + url.PathEscape(segment)
	}
	return path
}

// call sends body, if not nil, as JSON and decodes the reply into reply, if not nil.
func (c *Client) call(ctx context.Context, method, path string, body, reply any) error {
	request, err := c.newRequest(ctx, method, path, body)
	if err != nil {
		return err
	}
	response, err := c.http.Do(request)
	if err != nil {
		if response != nil {
			response.Body.Close()
		}
		return c.transportError(ctx, err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	if err != nil {
		return c.transportError(ctx, err)
	}
	if response.StatusCode/100 != 2 {
		return c.statusError(response, data)
	}
	if len(data) > maxReplyBytes {
		return fmt.Errorf("a reply is larger than %d MiB: %w", maxReplyBytes>>20, c.unexpectedReply())
	}
	if reply == nil {
		return nil
	}
	if err := json.Unmarshal(data, reply, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)); err != nil {
		return c.unexpectedReply()
	}
	return nil
}

func (c *Client) newRequest(ctx context.Context, method, path string, body any) (*retryablehttp.Request, error) {
	var payload any
	if body != nil {
		encoded, err := json.Marshal(body, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
		if err != nil {
			return nil, fmt.Errorf("encode a request: %w", err)
		}
		payload = encoded
	}
	request, err := retryablehttp.NewRequestWithContext(ctx, method, c.server+path, payload)
	if err != nil {
		return nil, fmt.Errorf("%q is not a server's address: write it like http://localhost:8888", c.server)
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", "hmem-import")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if c.key != "" {
		request.Header.Set("Authorization", "Bearer "+c.key)
	}
	return request, nil
}

// ignoreMissing turns a 404 into success, for calls that remove something.
func ignoreMissing(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// The kinds of failure that callers treat differently. Test with [errors.Is].
var (
	// ErrUnusable means that no request to this server can succeed for now: it
	// is unreachable, refuses the key, or has asked for a long pause.
	ErrUnusable = errors.New("the server cannot be used")
	// ErrBusy means a rate limit or overload that outlasted the retries.
	ErrBusy = errors.New("the server is busy")
	// ErrRefused means that the server will never take this request.
	ErrRefused = errors.New("the server refused the request")
	// ErrNotFound is a 404.
	ErrNotFound = errors.New("not found")
)

// failure is an error whose message is complete, and whose kind can be tested.
type failure struct {
	message string
	kind    error
	status  int
}

func (f *failure) Error() string { return f.message }
func (f *failure) Unwrap() error { return f.kind }

func hasStatus(err error, status int) bool {
	f, ok := errors.AsType[*failure](err)
	return ok && f.status == status
}

// isNotOffered reports whether the server lacks a route, or keeps it from this key.
func isNotOffered(err error) bool {
	f, ok := errors.AsType[*failure](err)
	return ok && slices.Contains([]int{http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}, f.status)
}

func (c *Client) transportError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return &failure{kind: ErrUnusable, message: fmt.Sprintf(
		"cannot reach the Hindsight server at %s (%s): start it, or name another with --server or HINDSIGHT_API_URL", c.server, c.clean(err.Error()))}
}

func (c *Client) unexpectedReply() error {
	return &failure{message: fmt.Sprintf(
		"%s answered, but not as a Hindsight server does: check that it is the address of the API, not of a web page or a proxy's login", c.server)}
}

func (c *Client) statusError(response *http.Response, body []byte) error {
	status := response.StatusCode
	f := &failure{status: status, message: fmt.Sprintf("%s answered %d %s", c.server, status, http.StatusText(status))}
	if detail := c.clean(detailOf(body)); detail != "" {
		f.message += " (" + detail + ")"
	}
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		f.kind = ErrUnusable
		f.message += ": the API key is wrong or missing; set HINDSIGHT_API_KEY, or see `hmem-import doctor` for where the key comes from"
	case status == http.StatusPaymentRequired:
		f.kind = ErrUnusable
	case status/100 == 3:
		f.kind = ErrUnusable
		f.message += fmt.Sprintf(": it redirects to %s, which is not followed; if you trust that address, set it as the server", c.clean(response.Header.Get("Location")))
	case retryAfter(response) > maxRetryAfter:
		f.kind = ErrUnusable
		f.message += fmt.Sprintf(": run the command again in %s", retryAfter(response).Round(time.Minute))
	case status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable:
		f.kind = ErrBusy
	case status == http.StatusNotFound:
		f.kind = ErrNotFound
	case status/100 == 4:
		f.kind = ErrRefused
	}
	return f
}

// detailOf takes the explanation from an error body, but not the "input" that a
// validation error echoes.
func detailOf(body []byte) string {
	var plain struct {
		Detail string `json:"detail"`
	}
	if json.Unmarshal(body, &plain) == nil {
		return plain.Detail
	}
	var validation struct {
		Detail []struct {
			Location []any  `json:"loc"`
			Message  string `json:"msg"`
		} `json:"detail"`
	}
	if json.Unmarshal(body, &validation) != nil || len(validation.Detail) == 0 {
		return ""
	}
	return fmt.Sprintf("%v: %s", validation.Detail[0].Location, validation.Detail[0].Message)
}

// clean makes a server's words fit to show and to store.
func (c *Client) clean(text string) string {
	if c.key != "" {
		text = strings.ReplaceAll(text, c.key, "[REDACTED]")
	}
	return c.redactor.Redact(text).OneLine().Truncate(300).String()
}
