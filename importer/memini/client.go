package memini

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/hashicorp/go-retryablehttp"

	"hmem-import/internal/safehttp"
	"hmem-import/transcripts/redact"
)

const (
	defaultServer = "http://localhost:8080"
	maxReplyBytes = 1 << 20
)

// Client talks to one server.
type Client struct {
	server, key string
	// home is the user's personal namespace, if the environment names one.
	home     string
	http     *retryablehttp.Client
	redactor *redact.Redactor
}

// Configured reports whether the environment shows that the user runs memini.
func Configured() bool {
	names := []string{"BASE_URL", "API_KEY", "HOME", "NAMESPACE", "NAMESPACE_PREFIX"}
	return slices.ContainsFunc(names, func(name string) bool { return variable(name) != "" })
}

func variable(name string) string { return strings.TrimSpace(os.Getenv("MEMINI_" + name)) }

// FromEnvironment returns a client for MEMINI_BASE_URL. It opens no connection.
// redactor cleans what the server says in its errors.
func FromEnvironment(redactor *redact.Redactor, allowPlainHTTP bool) (*Client, error) {
	c := &Client{
		home: variable("HOME"), key: variable("API_KEY"), redactor: redactor, http: newHTTPClient(),
		server: strings.TrimRight(cmp.Or(variable("BASE_URL"), defaultServer), "/"),
	}
	address, err := url.Parse(c.server)
	if err != nil || (address.Scheme != "http" && address.Scheme != "https") || address.Hostname() == "" || address.User != nil || address.RawQuery != "" {
		return nil, errors.New("MEMINI_BASE_URL is not a server's address: write it like " + defaultServer + ", with the key in MEMINI_API_KEY")
	}
	if err := safehttp.CheckKey(c.server, c.key, allowPlainHTTP); err != nil {
		return nil, fmt.Errorf("$MEMINI_API_KEY: %w", err)
	}
	required := slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(variable("REQUIRE_HTTPS")))
	if required && safehttp.CheckKey(c.server, c.key, false) != nil {
		return nil, errors.New("MEMINI_REQUIRE_HTTPS is set: give MEMINI_BASE_URL an https address")
	}
	return c, nil
}

// newHTTPClient retries only briefly: a person is waiting, and the entry stays
// ticked for the next run.
func newHTTPClient() *retryablehttp.Client {
	client := safehttp.NewClient()
	client.RetryMax, client.RetryWaitMin, client.RetryWaitMax = 2, 200*time.Millisecond, 2*time.Second
	client.Backoff = func(least, most time.Duration, attempt int, response *http.Response) time.Duration {
		return min(most, retryablehttp.DefaultBackoff(least, most, attempt, response))
	}
	client.HTTPClient.Timeout = 30 * time.Second
	return client
}

var errNotFound = errors.New("not found")

func (c *Client) call(ctx context.Context, method, path, namespace string, body, reply any) error {
	var payload any
	if body != nil {
		encoded, err := json.Marshal(body, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
		if err != nil {
			return err
		}
		payload = encoded
	}
	request, err := retryablehttp.NewRequestWithContext(ctx, method, c.server+path, payload)
	if err != nil {
		return err
	}
	headers := map[string]string{"Content-Type": "application/json", "X-Memini-Namespace": namespace, "X-Memini-Home": c.home}
	if c.key != "" {
		headers["Authorization"] = "Bearer " + c.key
	}
	for name, value := range headers {
		if value != "" {
			request.Header.Set(name, value)
		}
	}
	response, err := c.http.Do(request)
	if err != nil {
		return fmt.Errorf("%w; start the server, or correct MEMINI_BASE_URL", err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	switch {
	case err != nil:
		return fmt.Errorf("read the reply of %s: %w", c.server, err)
	case response.StatusCode/100 != 2:
		return c.statusError(response.StatusCode, data)
	case len(data) > maxReplyBytes:
		return fmt.Errorf("a reply is larger than %d MiB: %w", maxReplyBytes>>20, c.unexpectedReply())
	case reply != nil && json.Unmarshal(data, reply, jsontext.AllowInvalidUTF8(true)) != nil:
		return c.unexpectedReply()
	case reply == nil && strings.Contains(response.Header.Get("Content-Type"), "html"):
		return c.unexpectedReply() // a login page in front of the server
	}
	return nil
}

func (c *Client) statusError(status int, data []byte) error {
	var reply struct {
		Error string `json:"error"`
	}
	// Without JSON the status says all there is.
	_ = json.Unmarshal(data, &reply)
	what := fmt.Sprintf("%s answered %d (%s)", c.server, status, c.quote(cmp.Or(reply.Error, http.StatusText(status))))
	switch {
	case status == http.StatusNotFound:
		return fmt.Errorf("%w: %s", errNotFound, what)
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("%w: %s; check MEMINI_API_KEY", ErrRefused, what)
	case status/100 == 3:
		return fmt.Errorf("%w: %s; set MEMINI_BASE_URL to the address that it redirects to", ErrRefused, what)
	case status/100 == 4:
		return fmt.Errorf("%w: %s", ErrRefused, what)
	}
	return errors.New(what + "; try again later")
}

// quote makes the server's words safe to show.
func (c *Client) quote(text string) redact.Text {
	if c.key != "" {
		text = strings.ReplaceAll(text, c.key, "[REDACTED]")
	}
	return c.redactor.Redact(text).OneLine().Truncate(200)
}

func (c *Client) unexpectedReply() error {
	return fmt.Errorf("%s did not answer as memini does; check MEMINI_BASE_URL", c.server)
}
