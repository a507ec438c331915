package hindsight

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// Version describes a server.
type Version struct {
	Number   string         `json:"api_version"`
	Features map[string]any `json:"features"`
}

// Version asks what the server is. It needs no key.
func (c *Client) Version(ctx context.Context) (Version, error) {
	var version Version
	err := c.call(ctx, http.MethodGet, "/version", nil, &version)
	version.Number = c.clean(version.Number)
	return version, err
}

// Check refuses a server that ignores our operation ids, and so can lose or repeat work.
func (v Version) Check() error {
	var major, minor, patch int
	if _, err := fmt.Sscanf(v.Number, "%d.%d.%d", &major, &minor, &patch); err == nil && slices.Compare([]int{major, minor, patch}, []int{0, 8, 6}) < 0 {
		return fmt.Errorf("the server's version %s is older than 0.8.6, and can lose or repeat work after an interruption: upgrade Hindsight", v.Number)
	}
	return nil
}

// Warnings say what may go wrong with such a server.
func (v Version) Warnings() []string {
	if v.Features["worker"] == false {
		return []string{"the server runs no worker of its own: documents stay pending unless a separate worker is running"}
	}
	return nil
}

// CheckNewBank refuses a name that an old bank may have, but no new one.
func CheckNewBank(id string) error {
	if strings.HasPrefix(id, "_") {
		return fmt.Errorf(`the server creates no bank whose name starts with "_", as %q does: name another with --bank`, id)
	}
	return nil
}

// ErrBanksForbidden is what a key gets that is limited to its own bank.
var ErrBanksForbidden = errors.New("the key may not list the banks")

// Banks lists the ids of the server's banks, which also checks the key.
func (c *Client) Banks(ctx context.Context) ([]string, error) {
	var ids []string
	for {
		var page struct {
			Banks *[]struct {
				ID string `json:"bank_id"`
			} `json:"banks"`
			Total int `json:"total"`
		}
		err := c.call(ctx, http.MethodGet, fmt.Sprintf("/v1/default/banks?limit=%d&offset=%d", pageSize, len(ids)), nil, &page)
		switch {
		case hasStatus(err, http.StatusForbidden):
			return nil, ErrBanksForbidden
		case errors.Is(err, ErrNotFound) || (err == nil && page.Banks == nil):
			return nil, c.unexpectedReply()
		case err != nil:
			return nil, err
		}
		for _, bank := range *page.Banks {
			ids = append(ids, bank.ID)
		}
		if len(*page.Banks) == 0 || len(ids) >= page.Total {
			return ids, nil
		}
	}
}

// Exists looks for the bank in the server's list. Nothing else tells a missing
// bank from an empty one on every version.
func (b Bank) Exists(ctx context.Context) (bool, error) {
	ids, err := b.client.Banks(ctx)
	if errors.Is(err, ErrBanksForbidden) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	return b.IsAmong(ctx, ids)
}

// IsAmong is Exists for a list that is at hand. That has only true ids, so it also asks for
// the bank by name. A server without aliases answers as it does for a missing bank.
func (b Bank) IsAmong(ctx context.Context, ids []string) (bool, error) {
	if slices.Contains(ids, b.id) {
		return true, nil
	}
	err := b.client.call(ctx, http.MethodGet, b.path("aliases"), nil, nil)
	if err == nil || hasStatus(err, http.StatusForbidden) {
		return true, nil
	}
	if hasStatus(err, http.StatusMethodNotAllowed) {
		return false, nil
	}
	return false, ignoreMissing(err)
}

// Missions tell the server's model what a bank is for.
type Missions struct {
	Retain       string `json:"retain_mission,omitempty"`
	Reflect      string `json:"reflect_mission,omitempty"`
	Observations string `json:"observations_mission,omitempty"`
}

// Ensure creates the bank with the missions if it is missing. An existing bank
// is left as it is.
func (b Bank) Ensure(ctx context.Context, missions Missions) error {
	exists, err := b.Exists(ctx)
	if exists || err != nil {
		return err
	}
	return b.client.call(ctx, http.MethodPut, b.path(), missions, nil)
}

// Settings are the bank settings that bear on an import.
type Settings struct {
	ChunkSize         int                       `json:"retain_chunk_size"`
	Mode              string                    `json:"retain_extraction_mode"`
	Mission           string                    `json:"retain_mission"`
	DefaultStrategy   string                    `json:"retain_default_strategy"`
	Strategies        map[string]map[string]any `json:"retain_strategies"`
	Observations      *bool                     `json:"enable_observations"`
	AutoConsolidation *bool                     `json:"enable_auto_consolidation"`
}

// Config is a bank's effective settings, and those of them set on the bank itself.
type Config struct {
	Effective Settings `json:"config"`
	Overrides Settings `json:"overrides"`
}

// Config reads the bank's settings. A missing bank, or a server that does not
// tell, gives zero values.
func (b Bank) Config(ctx context.Context) (Config, error) {
	var config Config
	err := b.client.call(ctx, http.MethodGet, b.path("config"), nil, &config)
	if errors.Is(err, ErrRefused) || hasStatus(err, http.StatusForbidden) {
		return Config{}, nil
	}
	return config, ignoreMissing(err)
}

func (b Bank) configure(ctx context.Context, key string, value any) error {
	return b.client.call(ctx, http.MethodPatch, b.path("config"), map[string]any{"updates": map[string]any{key: value}}, nil)
}

// SetAutoConsolidation turns consolidation after each retain on or off. Nil
// returns to the server's default.
func (b Bank) SetAutoConsolidation(ctx context.Context, enabled *bool) error {
	return b.configure(ctx, "enable_auto_consolidation", enabled)
}

// Consolidate queues consolidation of the facts that have not had it.
func (b Bank) Consolidate(ctx context.Context) error {
	return b.client.call(ctx, http.MethodPost, b.path("consolidate"), struct{}{}, nil)
}

// ModeChunks stores text as it is, with no call to a model.
const ModeChunks = "chunks"

const modeKey = "retain_extraction_mode"

// IsVerbatim reports whether the bank has the retain strategy, with [ModeChunks].
func (s Settings) IsVerbatim(strategy string) bool {
	return s.Strategies[strategy][modeKey] == ModeChunks
}

// EnsureVerbatimStrategy defines a retain strategy that uses [ModeChunks]. The
// server takes an unknown strategy for its default without a word, so the
// result is read back.
func (b Bank) EnsureVerbatimStrategy(ctx context.Context, name string) error {
	// The update replaces the whole map, so the user's own strategies must be known.
	var config Config
	err := b.client.call(ctx, http.MethodGet, b.path("config"), nil, &config)
	if err == nil && !config.Effective.IsVerbatim(name) {
		strategies := map[string]map[string]any{}
		maps.Copy(strategies, config.Effective.Strategies)
		strategies[name] = map[string]any{modeKey: ModeChunks}
		if err = b.configure(ctx, "retain_strategies", strategies); err == nil {
			config, err = b.Config(ctx)
		}
	}
	if errors.Is(err, ErrUnusable) || (err == nil && config.Effective.IsVerbatim(name)) {
		return err
	}
	return errors.Join(err, fmt.Errorf(
		"bank %q does not let us store text word for word: turn on the server's bank config API, or give the bank a retain strategy %q with %s %q",
		b.id, name, modeKey, ModeChunks))
}
