package bank

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"hmem-import/transcripts/project"
)

// openCode is Hindsight's own plugin for OpenCode, @vectorize-io/opencode-hindsight.
type openCode struct {
	project  project.Project
	endpoint endpoint
	bank     dynamicBank
	base     Route
}

func openCodeFile() string { return inHome(".hindsight", "opencode.json") }

func loadOpenCode(at site, found trace) (plugin, error) {
	variables := perAgentVariables()
	variables["bankIdPrefix"] = []string{"HINDSIGHT_BANK_ID_PREFIX"}
	variables["retainTags"] = []string{"HINDSIGHT_RETAIN_TAGS"}
	variables["recallTags"] = []string{"HINDSIGHT_RECALL_TAGS"}
	variables["recallTagsMatch"] = []string{"HINDSIGHT_RECALL_TAGS_MATCH"}
	options := found.options
	options.expand = func(text string) string { return substitute(at.disk, filepath.Dir(options.doc.path), text) }

	var settings layers
	settings.add(layer{doc: at.disk.read(openCodeFile())})
	settings.add(options)
	settings.add(layer{variables: variables})

	o := &openCode{
		project:  at.project,
		endpoint: settings.endpoint("hindsightApiUrl", "hindsightApiToken", cloudServer),
		bank:     readDynamicBank(&settings, "opencode"),
		base:     perAgentRoute(&settings),
	}
	if options.doc.value != nil && substitution.Match(options.doc.raw()) {
		o.endpoint.borrowsSecrets = true
	}
	// What lacks the recall tags would never be found.
	if o.base.Recall.Tags = get[[]string](&settings, "recallTags", nil); len(o.base.Recall.Tags) > 0 {
		o.base.Recall.TagsMatch = get(&settings, "recallTagsMatch", "")
		if !slices.Contains([]string{"all", "any_strict", "all_strict"}, o.base.Recall.TagsMatch) {
			o.base.Recall.TagsMatch = "any"
		}
	}
	o.base.Tags = distinct(get[[]string](&settings, "retainTags", nil), o.base.Recall.Tags)
	return o, settings.err
}

var substitution = regexp.MustCompile(`\{(env|file):([^}"]+)\}`)

// substitute expands {env:NAME} and {file:PATH} in JSON text, as OpenCode does.
func substitute(d *disk, dir, text string) string {
	return substitution.ReplaceAllStringFunc(text, func(match string) string {
		parts := substitution.FindStringSubmatch(match)
		value := os.Getenv(parts[2])
		if parts[1] == "file" {
			path := project.ExpandHome(parts[2])
			if !filepath.IsAbs(path) {
				path = filepath.Join(dir, path)
			}
			content, _ := d.readStart(path) // as with an unset variable, the setting is then empty
			value = strings.TrimSpace(string(content))
		}
		quoted, _ := jsontext.AppendQuote(nil, value) // invalid UTF-8 is replaced
		return string(quoted[1 : len(quoted)-1])
	})
}

func (o *openCode) optOut(subject) optOut { return optOut{} }

func (o *openCode) draft(what subject) (draft, error) {
	d := draft{Route: o.base, endpoint: &o.endpoint}
	o.bank.name(&d, map[string]string{
		"project":    folderName(o.project.Dir),
		"gitProject": gitProjectName(o.project),
		"channel":    channel(),
	})
	d.Scopes = [][]string{distinct([]string{whereTag(o.project, what)}, o.base.Recall.Tags)}
	return d, nil
}

func channel() string { return cmp.Or(fromEnv("HINDSIGHT_CHANNEL_ID").Value, "default") }
