// Package memini stores approved rules in a memini server.
//
// [FromEnvironment] reads the variables that memini's own plugins read. Only the
// server knows which namespace a project is pinned to, so every write starts
// with [Client.Handshake]. Each call is safe to repeat.
//
// The client follows memini's published API description and source. It is tested
// against package meminitest, a fake built from the same, and has not been run
// against the server itself.
package memini

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/hashicorp/go-retryablehttp"

	"hmem-import/internal/safehttp"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

// Tier is one of memini's durable tiers. A memory without one may expire in days.
type Tier string

// The durable tiers.
const (
	Procedural Tier = "procedural" // how to do things
	Semantic   Tier = "semantic"   // what is so
)

// keptImportance is above the 0.75 under which the server demotes, and then
// deletes, a memory that goes unrecalled for a few weeks.
const keptImportance = 0.8

// Memory is a rule to store.
type Memory struct {
	// ID is ours: see [MemoryID]. Storing it again replaces the memory.
	ID   string
	Text redact.Text
	Tier Tier
	// Personal puts it in the user's home namespace, which every project reads.
	Personal bool
}

// MemoryID returns a rule's id in a namespace. Ids are unique across the whole
// server, and two users can approve the same rule.
func MemoryID(rule, namespace string) string {
	sum := sha256.Sum256([]byte(namespace))
	return fmt.Sprintf("hmem-%s-%x", rule, sum[:4])
}

// Namespaces are where a project's memories belong, and the user's. Home may be empty.
type Namespaces struct{ Project, Home string }

// Of returns the namespace of a personal memory, or of a project's.
func (n Namespaces) Of(personal bool) string {
	if personal {
		return n.Home
	}
	return n.Project
}

// ErrRefused means that the server answered, and did not do what was asked.
var ErrRefused = errors.New("refused")

// ErrNoHome means that a personal memory has nowhere to go.
var ErrNoHome = errors.New("a global rule needs a personal namespace; set MEMINI_HOME, or use a key that is bound to one")

// MayHaveHome is false if not even the server could know of a personal namespace.
func (c *Client) MayHaveHome() bool { return c.home != "" || c.key != "" }

// Handshake asks the server which namespaces apply in a project.
func (c *Client) Handshake(ctx context.Context, p project.Project) (Namespaces, error) {
	facts := map[string]string{
		"cwd_basename":         filepath.Base(p.Clone().Root),
		"remote_url":           p.OriginURL(),
		"agent":                os.Getenv("MEMINI_AGENT"),
		"env_namespace":        os.Getenv("MEMINI_NAMESPACE"),
		"env_namespace_prefix": os.Getenv("MEMINI_NAMESPACE_PREFIX"),
	}
	if p.Checkout != "" {
		facts["toplevel_path"], facts["toplevel_basename"] = p.Checkout, filepath.Base(p.Checkout)
	}
	for name, value := range facts {
		if facts[name] = strings.TrimSpace(value); facts[name] == "" {
			delete(facts, name)
		}
	}
	var reply struct {
		Namespace string `json:"namespace"`
		Identity  struct {
			// Home is what the key is bound to, which beats MEMINI_HOME.
			Home string `json:"home"`
		} `json:"identity"`
	}
	err := c.call(ctx, http.MethodPost, "/v1/handshake", "", map[string]any{"project": facts}, &reply)
	switch {
	case errors.Is(err, errNotFound):
		err = fmt.Errorf("%s has no handshake, so the namespace cannot be known; check MEMINI_BASE_URL, or upgrade memini", c.server)
	case err == nil && reply.Namespace == "":
		err = c.unexpectedReply()
	}
	return Namespaces{Project: reply.Namespace, Home: cmp.Or(reply.Identity.Home, c.home)}, err
}

// Store upserts a memory, and returns its namespace. One that had been superseded
// is in use again afterwards.
func (c *Client) Store(ctx context.Context, in Namespaces, m Memory) (namespace string, err error) {
	request := map[string]any{
		"id": m.ID, "content": m.Text, "tier": m.Tier, "level": "explicit", "importance": keptImportance, "tags": []string{"source:hmem-import"},
	}
	if m.Personal {
		if in.Home == "" {
			return "", fmt.Errorf("%w: %w", ErrRefused, ErrNoHome)
		}
		request["visibility"] = "personal"
	}
	for attempt := 1; ; attempt++ {
		reply := struct {
			ID        string `json:"id"`
			Namespace string `json:"namespace"`
			Kept      bool   `json:"stored"`
			Reason    string `json:"reason"`
			// Either hides a memory from recall, and an upsert keeps the second.
			SupersededBy string `json:"superseded_by"`
			ValidTo      string `json:"valid_to"`
		}{Namespace: in.Of(m.Personal), Kept: true}
		err := c.call(ctx, http.MethodPost, "/v1/memories", in.Project, request, &reply)
		switch hidden := reply.SupersededBy != "" || reply.ValidTo != ""; {
		case err != nil:
			return "", err
		case !reply.Kept:
			return "", fmt.Errorf("%w: the server chose not to store it (%s)", ErrRefused, c.quote(reply.Reason))
		case reply.ID != m.ID || (hidden && attempt > 1):
			return "", c.unexpectedReply()
		case !hidden:
			return reply.Namespace, nil
		}
		// The API has no call that lifts a supersession.
		if _, err := c.Delete(ctx, reply.Namespace, m.ID); err != nil {
			return "", err
		}
	}
}

// Supersede puts a memory out of use in favour of another, and keeps its history.
func (c *Client) Supersede(ctx context.Context, namespace, id, by string) error {
	err := c.call(ctx, http.MethodPost, memoryPath(id)+"/supersede", namespace, map[string]string{"by": by}, nil)
	if errors.Is(err, errNotFound) {
		return nil
	}
	return err
}

// Delete removes a memory, and reports whether it was there.
func (c *Client) Delete(ctx context.Context, namespace, id string) (found bool, err error) {
	if err = c.call(ctx, http.MethodDelete, memoryPath(id), namespace, nil, nil); errors.Is(err, errNotFound) {
		return false, nil
	}
	return err == nil, err
}

func memoryPath(id string) string { return "/v1/memories/" + url.PathEscape(id) }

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
