// Package memini stores approved rules in a memini server.
//
// [FromEnvironment] reads the variables that memini's own plugins read. Only the
// server knows which namespace a project is pinned to, so every write starts
// with [Client.Namespace]. Each call is safe to repeat.
//
// The client follows memini's published API description. It is tested against
// package meminitest, a fake built from the same description, not against the
// server itself.
package memini

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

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

// Memory is a rule to store.
type Memory struct {
	// ID is ours. Storing it again replaces the memory.
	ID   string
	Text redact.Text
	Tier Tier
	// Personal puts it in the user's home namespace, which every project reads.
	Personal bool
}

// Stored says where a memory is.
type Stored struct {
	// ID is another memory's if the server already had these very words.
	ID        string `json:"id"`
	Namespace string `json:"namespace"`
}

// ErrRefused means that the server answered, and did not do what was asked.
var ErrRefused = errors.New("refused")

// ErrNoHome means that a personal memory has nowhere to go.
var ErrNoHome = errors.New("a global rule needs a personal namespace; set MEMINI_HOME")

// Namespace asks the server which namespace a project's memories belong in.
func (c *Client) Namespace(ctx context.Context, p project.Project) (string, error) {
	facts := map[string]string{
		"cwd_basename":         filepath.Base(p.Root),
		"remote_url":           remoteURL(p),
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
	}
	err := c.call(ctx, http.MethodPost, "/v1/handshake", "", map[string]any{"project": facts}, &reply)
	switch {
	case errors.Is(err, errNotFound):
		return "", fmt.Errorf("%s has no handshake, so the namespace cannot be known; check MEMINI_BASE_URL, or upgrade memini", c.server)
	case err == nil && reply.Namespace == "":
		return "", c.unexpectedReply()
	}
	return reply.Namespace, err
}

// remoteURL returns the origin without the credentials that it may hold.
func remoteURL(p project.Project) string {
	origin := p.GitConfig("remote.origin.url")
	if scheme, _, found := strings.Cut(origin, "://"); found && p.Remote != "" {
		return scheme + "://" + p.Remote
	}
	if user, _, found := strings.Cut(origin, "@"); found && user != "git" {
		return "ssh://" + p.Remote
	}
	return origin
}

// Store upserts a memory through a project's namespace. One that had been
// superseded is in use again afterwards.
func (c *Client) Store(ctx context.Context, namespace string, m Memory) (Stored, error) {
	request := map[string]any{
		"id": m.ID, "content": m.Text, "tier": m.Tier, "level": "explicit", "tags": []string{"source:hmem-import"},
	}
	home := namespace
	if m.Personal {
		if home = c.Home; home == "" {
			return Stored{}, ErrNoHome
		}
		request["visibility"] = "personal"
	}
	for attempt := 1; ; attempt++ {
		reply := struct {
			Stored
			Kept         bool   `json:"stored"`
			Reason       string `json:"reason"`
			SupersededBy string `json:"superseded_by"`
		}{Stored: Stored{Namespace: home}, Kept: true}
		switch err := c.call(ctx, http.MethodPost, "/v1/memories", namespace, request, &reply); {
		case err != nil:
			return Stored{}, err
		case !reply.Kept:
			return Stored{}, fmt.Errorf("%w: the server chose not to store it (%s); reword it to say more", ErrRefused, c.quote(reply.Reason))
		case reply.ID == "" || (reply.SupersededBy != "" && (attempt > 1 || reply.ID != m.ID)):
			return Stored{}, c.unexpectedReply()
		case reply.SupersededBy == "":
			return reply.Stored, nil
		}
		// The API has no call that lifts a supersession.
		if _, err := c.Delete(ctx, reply.Namespace, m.ID); err != nil {
			return Stored{}, err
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
