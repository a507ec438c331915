package bank

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"hmem-import/internal/lazy"
	"hmem-import/transcripts/opencode"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/textfile"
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

var substitution = lazy.Regexp(`\{(env|file):([^}"]+)\}`)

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

func findOpenCodePlugins(at site) ([]trace, error) {
	var traces []trace
	var broken error
	for _, settings := range openCodeSettings(at) {
		broken = cmp.Or(broken, at.disk.relevantError(settings.doc))
		for _, entry := range slices.Concat(settings.doc.at("plugin").elements(), settings.doc.at("plugins").elements()) {
			source, options := cmp.Or(entry.String(), entry.at("package").String()), entry.at("options")
			if pair := entry.elements(); len(pair) > 0 {
				source, options = pair[0].String(), pair[len(pair)-1]
			}
			if name := openCodePluginName(at.disk, source); name != "" {
				traces = append(traces, trace{name: name, evidence: entry.place(), options: layer{doc: options, inCheckout: settings.inCheckout}})
			}
		}
	}
	return traces, broken
}

// openCodeSettings returns OpenCode's own settings, the one with the last word first.
func openCodeSettings(at site) []layer {
	var found []layer
	addFolder := func(dir string, inCheckout bool) {
		for _, name := range []string{"opencode.jsonc", "opencode.json"} {
			found = append(found, layer{doc: at.disk.read(filepath.Join(dir, name)), inCheckout: inCheckout})
		}
	}
	if content := os.Getenv("OPENCODE_CONFIG_CONTENT"); strings.Contains(content, "hindsight") {
		found = append(found, layer{doc: parseDocument(textfile.ParseJSONC("$OPENCODE_CONFIG_CONTENT", []byte(content)))})
	}
	addFolder(envDir("OPENCODE_CONFIG_DIR", ""), false)
	for dir := openCodeStart(at.project); dir != filepath.Dir(dir) && dir != inHome(); dir = filepath.Dir(dir) {
		addFolder(filepath.Join(dir, ".opencode"), true)
		addFolder(dir, true)
		if at.project.CommonDir != "" && (dir == at.project.Checkout || dir == at.project.Root) {
			break
		}
	}
	addFolder(inHome(".opencode"), false)
	found = append(found, layer{doc: at.disk.read(envDir("OPENCODE_CONFIG", ""))})
	userDir := opencode.ConfigDir()
	addFolder(userDir, false)
	return append(found, layer{doc: at.disk.read(filepath.Join(userDir, "config.json"))})
}

// openCodeStart is where the search for a project's settings begins. A deleted
// worktree had those of its repository.
func openCodeStart(p project.Project) string {
	if p.Gone && p.CommonDir != "" && !project.Within(p.Real, p.Root) {
		return p.Root
	}
	return p.Real
}

func openCodePluginName(d *disk, source string) string {
	sharedName := namesPackage(source, openCodeName) // two plugins have it, under different owners
	switch {
	case isCodingAgents(source):
		return codingAgentsName
	case sharedName && strings.Contains(strings.ToLower(source), "shodocan"):
		return shodocanName
	case sharedName && strings.Contains(source, "vectorize-io"), strings.Contains(source, "hindsight-integrations/opencode"):
		return openCodeName
	case sharedName && shodocanFile(d) != "":
		return shodocanName
	case sharedName && d.exists(openCodeFile()):
		return openCodeName
	}
	return ""
}
