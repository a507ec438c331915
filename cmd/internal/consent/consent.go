// Package consent keeps the user's answer to whether a model may read their history.
//
// The answer lies in the state folder, where no project's file can reach it.
package consent

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hmem-import/cmd/internal/config"
	"hmem-import/internal/safefile"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/project"
)

// No is the extractor of a refusal.
const No = "none"

// A run needs a new answer once it costs this many times what was agreed, unless it is small anyway.
const (
	mostGrowth     = 3
	smallRunTokens = 25_000
)

// An Answer is what the user agreed to. It is zero until they have been asked.
type Answer struct {
	Extractor string         `json:"extractor"`
	Provider  agent.Provider `json:"destination,omitzero"`
	// Agents are those whose history may be sent.
	Agents []transcripts.Agent `json:"agents,omitempty"`
	// Teams are the projects whose shared transcripts may be sent, which are other people's words.
	Teams []project.ID `json:"teams,omitempty"`
	// Tokens is the estimate of the largest run that was agreed to.
	Tokens int `json:"tokens,omitzero"`
	// Hook says that the hook's daily cap was agreed to, so that it alone bounds the hook.
	Hook bool `json:"hook,omitzero"`
}

// IsYes reports whether a model was agreed to.
func (a Answer) IsYes() bool { return a.Extractor != "" && a.Extractor != No }

// MostTokens is the cost up to which a run needs no new answer.
func (a Answer) MostTokens() int { return max(mostGrowth*a.Tokens, smallRunTokens) }

// Exceeded says how a run would go beyond the answer, or "" if it would not.
func (a Answer) Exceeded(to agent.Provider, agents []transcripts.Agent, tokens int) string {
	if !a.Provider.SameParty(to) {
		return fmt.Sprintf("%s now uses %s, and you agreed to %s", a.Extractor, to, a.Provider)
	}
	for _, agent := range agents {
		if !slices.Contains(a.Agents, agent) {
			return fmt.Sprintf("you have not agreed to send your %s history", agent)
		}
	}
	if tokens > a.MostTokens() {
		return "this run would cost far more than you agreed to"
	}
	return ""
}

// CoversTeam reports whether the transcripts that a project shares may be sent.
func (a Answer) CoversTeam(p project.Project) bool { return slices.ContainsFunc(a.Teams, p.Is) }

// With returns the answer once next has been given. Agreeing to more takes nothing back.
func (a Answer) With(next Answer) Answer {
	if a.Extractor == next.Extractor && a.Provider.SameParty(next.Provider) {
		next.Agents = slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.Agents, next.Agents))))
		next.Teams = slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.Teams, next.Teams))))
		next.Tokens, next.Hook = max(a.Tokens, next.Tokens), a.Hook || next.Hook
	}
	return next
}

func file() (string, error) {
	dir, err := config.StateDir()
	return filepath.Join(dir, "consent.json"), err
}

// Load returns the answer that was kept.
func Load() (Answer, error) {
	path, err := file()
	if err != nil {
		return Answer{}, err
	}
	var answer Answer
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &answer)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Answer{}, fmt.Errorf("read %s: %w; `hmem-import distill --choose-model` replaces it", path, err)
	}
	return answer, nil
}

// Save keeps the answer.
func (a Answer) Save() error {
	path, err := file()
	if err != nil {
		return err
	}
	data, err := json.Marshal(a, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), safefile.PrivateDir); err != nil {
		return err
	}
	return safefile.Replace(path, append(data, '\n'), safefile.PrivateFile)
}
