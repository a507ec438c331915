package pi

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/internal/histfile"
	"hmem-import/transcripts/internal/jsonl"
	"hmem-import/transcripts/internal/template"
	"hmem-import/transcripts/project"
)

// withoutSkill returns the words typed after /skill:name. Pi stores them behind
// the skill's whole text.
func withoutSkill(prompt string) string {
	for strings.HasPrefix(prompt, `<skill name="`) {
		_, typed, found := strings.Cut(prompt, "\n</skill>\n\n")
		if !found && !strings.HasSuffix(strings.TrimSpace(prompt), "</skill>") {
			break
		}
		prompt = typed
	}
	return prompt
}

// withoutTemplates makes the sessions give only the arguments of prompt templates.
func withoutTemplates(listing transcripts.Listing) transcripts.Listing {
	cache, agentDir := &template.Cache{Load: templatesIn}, AgentDir()
	for i := range listing.Refs {
		read, dir := listing.Refs[i].Read, listing.Refs[i].Dir
		listing.Refs[i].Read = func(ctx context.Context, options transcripts.ReadOptions) (*transcripts.Transcript, error) {
			transcript, err := read(ctx, options)
			if err != nil {
				return nil, err
			}
			templates := cache.In(agentDir, filepath.Join(dir, ".pi"))
			for n := 0; n < len(transcript.Records) && templates != nil; n++ {
				if record := &transcript.Records[n]; record.Kind == transcripts.User && !record.InDialog {
					record.Text, record.Trimmed = template.Typed(templates, record.Text)
				}
			}
			return transcript, nil
		}
	}
	return listing
}

// templatesIn reads a settings folder's own templates, those that it names, and those of its packages.
func templatesIn(folder string) (templates []template.Template) {
	var settings struct {
		Prompts  []string `json:"prompts"`
		Packages []any    `json:"packages"`
	}
	_ = agent.ReadSettings(filepath.Join(folder, "settings.json"), &settings) // Find warns of a broken one
	patterns := append(settings.Prompts, "prompts", "git/*/*/*/prompts", "npm/node_modules/*/prompts", "npm/node_modules/@*/*/prompts")
	for _, entry := range settings.Packages {
		if fields, ok := entry.(map[string]any); ok {
			entry = fields["source"]
		}
		if path, ok := entry.(string); ok {
			patterns = append(patterns, filepath.Join(path, "prompts"))
		}
	}
	for _, pattern := range patterns {
		if pattern = project.ExpandHome(pattern); !filepath.IsAbs(pattern) {
			pattern = filepath.Join(folder, pattern)
		}
		paths, _ := filepath.Glob(pattern)
		if paths == nil {
			paths = []string{pattern} // the folder's own name may look like a pattern
		}
		for _, path := range paths {
			templates = append(templates, template.Read(path, ".md")...)
		}
	}
	return templates
}

// answers reads the result of a tool that asks the user. Pi has none built in; these
// are the details that the question and questionnaire extensions in its package write.
func answers(details jsonl.Value) (records []transcripts.Record) {
	if !details.Get("answers").Exists() && !details.Get("wasCustom").Exists() {
		return nil
	}
	given := slices.Collect(details.Get("answers").All())
	for _, answer := range append(given, details) {
		custom, question := answer.Get("wasCustom"), answer.Get("question").Str()
		if !custom.Exists() {
			continue
		}
		for asked := range details.Get("questions").All() {
			if asked.Get("id").Is(answer.Get("id").Str()) {
				question = cmp.Or(question, asked.Get("prompt").Str())
			}
		}
		text := cmp.Or(answer.Get("answer").Str(), answer.Get("label").Str())
		options := []string{text}
		if custom.IsTrue() {
			options = nil
		}
		records = append(records, histfile.Answer(question, options, text)...)
	}
	return records
}
