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
	"net/url"
	"strings"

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
