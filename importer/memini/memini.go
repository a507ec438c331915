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
		"cwd_basename":         filepath.Base(p.Root),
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
