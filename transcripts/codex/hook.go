package codex

import (
	_ "embed"
	"path/filepath"
	"strings"

	"hmem-import/transcripts/agent"
)

var (
	// hooksFile names /bin/sh because Codex runs a hook in the user's shell, which may be fish.
	//
	//go:embed assets/hooks.json
	hooksFile string
	//go:embed assets/SKILL.md
	reviewSkill string
	//go:embed assets/openai.yaml
	reviewPolicy string
)

// Hook keeps the skill out of .agents/skills, where other agents would load it too.
func (codex) Hook(repo string) agent.Hook {
	hook := agent.Hook{
		Folder: Home(),
		Files: []agent.HookFile{
			{Path: "hooks.json", Content: hooksFile, Shared: true},
			{Path: "skills/memory-review/SKILL.md", Content: reviewSkill},
			{Path: "skills/memory-review/agents/openai.yaml", Content: reviewPolicy},
		},
		Note: "Codex runs these hooks only once you trust them, which it asks at its next start. There the review is $memory-review.",
	}
	if repo != "" {
		hook.Folder = filepath.Join(repo, ".codex")
	}
	return hook
}

func (codex) ParseHook(payload agent.Payload) ([]agent.Event, error) {
	switch {
	case payload.Reason == "": // only SessionEnd gives one
		return payload.Events(""), nil
	case payload.TranscriptPath == "": // --ephemeral saves nothing
		return nil, nil
	}
	return payload.Events(agent.Quit), nil
}

func (codex) FormatNotice(line string) string {
	return agent.JSONLine(map[string]any{"systemMessage": strings.ReplaceAll(line, "/memory-review", "$memory-review")})
}

func (codex) FormatCandidates(text string) string {
	return agent.JSONLine(map[string]any{"hookSpecificOutput": map[string]any{"hookEventName": "UserPromptSubmit", "additionalContext": text}})
}
