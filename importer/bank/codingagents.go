package bank

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/transcripts/project"
)

// codingAgents is hindsight-coding-agents, Hindsight's one plugin for all agents.
type codingAgents struct {
	base draft
	// values fill the placeholders that depend on the directory alone.
	values   map[string]string
	tags     []string
	metadata map[string]string
	// scopes is a mode's name or a list of scopes.
	scopes any
	off    optOut
}

var codingAgentsVariables = map[string][]string{
	"serverMode":        {"HINDSIGHT_SERVER_MODE"},
	"apiUrl":            {"HINDSIGHT_API_URL"},
	"apiToken":          {"HINDSIGHT_API_TOKEN"},
	"apiPort":           {"HINDSIGHT_API_PORT"},
	"bankId":            {"HINDSIGHT_BANK_ID"},
	"dynamicBankId":     {"HINDSIGHT_DYNAMIC_BANK_ID"},
	"bankIdTemplate":    {"HINDSIGHT_BANK_ID_TEMPLATE"},
	"resolveWorktrees":  {"HINDSIGHT_RESOLVE_WORKTREES"},
	"optInOnly":         {"HINDSIGHT_OPT_IN_ONLY"},
	"optInPaths":        {"HINDSIGHT_OPT_IN_PATHS"},
	"disabled":          {"HINDSIGHT_DISABLED"},
	"retainSessions":    {"HINDSIGHT_RETAIN_SESSIONS"},
	"observationScopes": {"HINDSIGHT_OBSERVATION_SCOPES"},
	"manageBankConfig":  {"HINDSIGHT_MANAGE_BANK_CONFIG"},
	"retainTags":        {"HINDSIGHT_RETAIN_TAGS"},
}

func codingAgentsFile(d *disk) document {
	return d.read(envDir("HINDSIGHT_CONFIG", inHome(".hindsight", "coding-agent.json")))
}

func loadCodingAgents(at site) (plugin, error) {
	file, harness := codingAgentsFile(at.disk), at.harnesses[0]
	if i := slices.IndexFunc(at.harnesses, func(name string) bool { return file.at("harnesses", name).value != nil }); i >= 0 {
		harness = at.harnesses[i]
	}
	section := file.at("harnesses", harness)
	var settings layers
	settings.add(layer{variables: codingAgentsVariables}) // here the file beats the environment
	settings.add(layer{doc: file})
	settings.add(layer{doc: section})

	dirs := codingAgentsDirs(at, get(&settings, "resolveWorktrees", true))
	c := &codingAgents{values: map[string]string{
		"harness":    harness,
		"project":    folderName(dirs[0]),
		"gitProject": hubName(at.project),
		"channel":    channel(),
		"user":       cmp.Or(fromEnv("HINDSIGHT_USER_ID").Value, "anonymous"),
	}}
	mapped := c.nameBank(&settings, longestPrefix(firstPresent(section.at("mapPathToBank"), file.at("mapPathToBank")), dirs))
	notOptedIn := checkOptIn(&settings, dirs, mapped)
	switchedOff := switchOf(&settings)

	byPath := firstPresent(section.at("paths"), file.at("paths"))
	settings.add(layer{doc: longestPrefix(byPath, dirs)})
	bankSection := firstPresent(section.at("banks", c.base.Bank), file.at("banks", c.base.Bank))
	settings.add(layer{doc: bankSection})
	if alias := bankSection.at("bank"); alias.String() != "" {
		c.base.Bank, c.base.Reason, c.base.NamedAfterProject = alias.String(), "renamed in "+alias.place(), false
	}
	reason := cmp.Or(switchOf(&settings), switchInOtherSpelling(at, byPath, dirs))
	c.off = optOut{cmp.Or(notOptedIn, reason), notOptedIn == "" && reason == switchedOff, notOptedIn != "" || get(&settings, "disabled", false)}
	c.metadata = get[map[string]string](&settings, "retainMetadata", nil)
	c.base.KeepBankConfig = !get(&settings, "manageBankConfig", true)
	c.base.Recall = codingAgentsFilter(&settings)
	c.tags, c.scopes = get[[]string](&settings, "retainTags", nil), get[any](&settings, "observationScopes", "shared")
	c.base.endpoint = codingAgentsEndpoint(&settings)
	c.base.Content = defaultContent()
	return c, settings.err
}

// codingAgentsDirs returns the directory that the plugin is given, then the main checkout.
func codingAgentsDirs(at site, resolveWorktrees bool) []string {
	dirs := []string{at.project.Dir}
	if at.seesCheckout && at.project.Checkout != "" {
		dirs[0] = at.project.Checkout
	}
	if resolveWorktrees && at.project.CommonDir != "" {
		dirs = append(dirs, at.project.Root)
	}
	return dirs
}

// hubName is gitProjectName, but names a ".bare" layout after its folder, as
// releases after 0.4.1 do.
func hubName(p project.Project) string {
	if filepath.Dir(p.CommonDir) == p.Root {
		return folderName(p.Root)
	}
	return gitProjectName(p)
}

// nameBank reports whether the directory's entry in mapPathToBank gave the name.
func (c *codingAgents) nameBank(settings *layers, entry document) (mapped bool) {
	d := &c.base
	if entry.String() != "" {
		d.Bank, d.Reason, d.perProject = entry.String(), "mapPathToBank in "+entry.place(), true
		return true
	}
	id := settings.setting("bankId")
	if dynamic, from := lookup(settings, "dynamicBankId", id.Value == ""); !dynamic {
		d.Bank, d.Reason = cmp.Or(id.Value, "coding"), "the fixed bank of "+cmp.Or(id.Source, from.source)
		return false
	}
	template := settings.setting("bankIdTemplate")
	d.Reason = "bankIdTemplate in " + template.Source
	if template.Value == "" {
		template.Value, d.Reason = DefaultPrefix+"{gitProject}", "named after the repository"
	}
	if !get(settings, "resolveWorktrees", true) {
		template.Value = strings.ReplaceAll(template.Value, "{gitProject}", "{project}")
	}
	d.Bank = fill(template.Value, c.values, func(string) string { return unknown })
	d.perProject = strings.Contains(template.Value, "{gitProject}") || strings.Contains(template.Value, "{project}")
	d.NamedAfterProject = d.perProject
	return false
}

func firstPresent(preferred, other document) document {
	if preferred.value != nil {
		return preferred
	}
	return other
}

// longestPrefix returns the member whose name is the longest path above the
// first of dirs that has one.
func longestPrefix(byPath document, dirs []string) (best document) {
	for _, dir := range dirs {
		longest := 0
		for name, member := range byPath.members() {
			if prefix := filepath.Clean(project.ExpandHome(name)); project.Within(dir, prefix) && len(prefix) > longest {
				best, longest = member, len(prefix)
			}
		}
		if longest > 0 {
			break
		}
	}
	return best
}

// switchInOtherSpelling returns the opt-out of an entry that names the directory in a
// spelling which the plugin misses. Whoever wrote it still meant this folder.
func switchInOtherSpelling(at site, byPath document, dirs []string) string {
	for name, member := range byPath.members() {
		isLiteral := slices.ContainsFunc(dirs, func(dir string) bool { return project.Within(dir, project.ExpandHome(name)) })
		if isLiteral || !at.disk.covers(strings.Replace(name, "$HOME", "~", 1), at.project) {
			continue
		}
		var settings layers
		settings.add(layer{doc: member})
		if reason := switchOf(&settings); reason != "" {
			return reason
		}
	}
	return ""
}

func checkOptIn(settings *layers, dirs []string, mapped bool) string {
	only, from := lookup(settings, "optInOnly", false)
	if !only || mapped {
		return ""
	}
	for _, path := range get[[]string](settings, "optInPaths", nil) {
		if slices.ContainsFunc(dirs, func(dir string) bool { return project.Within(dir, project.ExpandHome(path)) }) {
			return ""
		}
	}
	return fmt.Sprintf(notOptedInReason+"%s has optInOnly (%s), and optInPaths lacks this directory", codingAgentsName, from.source)
}

// switchOf returns why the settings allow no sessions, or "".
func switchOf(settings *layers) string {
	if disabled, from := lookup(settings, "disabled", false); disabled {
		return fmt.Sprintf("opted out: %s is disabled in %s", codingAgentsName, from.source)
	}
	if retain, from := lookup(settings, "retainSessions", true); !retain {
		return fmt.Sprintf("opted out: %s has retainSessions off in %s", codingAgentsName, from.source)
	}
	return ""
}

// closedDefaultBank returns the plugin's opt-out for the bank that we use when
// an agent has no plugin, since it is the very same bank.
func closedDefaultBank(at site, bank string) string {
	var settings layers
	settings.add(layer{doc: codingAgentsFile(at.disk).at("banks", bank)})
	if reason := switchOf(&settings); settings.err == nil {
		return reason
	}
	return unreadableOptOut + settings.err.Error()
}

// codingAgentsFilter lays recallOptions over the default, in which null means all types.
func codingAgentsFilter(settings *layers) Filter {
	filter := get(settings, "recallOptions", Filter{})
	if _, named := get[map[string]any](settings, "recallOptions", nil)["types"]; !named {
		filter.Types = get(settings, "recallTypes", []string{"observation"})
	}
	return filter
}

func codingAgentsEndpoint(settings *layers) *endpoint {
	found := settings.endpoint("apiUrl", "apiToken", cloudServer)
	switch mode := settings.setting("serverMode"); {
	case mode.Value == "daemon":
		found.server = Setting{daemonServer(get(settings, "apiPort", daemonPort)), mode.Source}
	case mode.Value == "cloud" && found.server.Source == "":
		found.server.Source = mode.Source // the user chose it when installing
	}
	return &found
}

func (c *codingAgents) optOut(subject) optOut { return c.off }

func (c *codingAgents) draft(what subject) (draft, error) {
	d := c.base
	own := []string{"source:upload"}
	if !what.isNote() {
		own, d.Strategy = []string{"source:chat", "harness:" + what.harness}, "conversation"
	}
	d.finish = func(route *Route) {
		route.Tags = distinct(c.fillTags(route.Bank, what), own)
		route.Scopes = explicitScopes(c.scopes, route.Tags)
		route.Metadata = map[string]string{}
		for name, template := range c.metadata {
			if value := c.fill(template, route.Bank, what); value != "" {
				route.Metadata[name] = value
			}
		}
	}
	return d, nil
}

// fill gives "" for a template that has no meaning for a note.
func (c *codingAgents) fill(template, bank string, what subject) string {
	if what.isNote() && mentionsSession(template) {
		return ""
	}
	perSession := map[string]string{"{bankId}": bank, "{sessionId}": what.session, "{timestamp}": what.timestamp("2006-01-02T15:04:05.000Z")}
	return fill(template, c.values, func(name string) string { return cmp.Or(perSession[name], unknown) })
}

func (c *codingAgents) fillTags(bank string, what subject) []string {
	var tags []string
	for _, template := range c.tags {
		if tag := strings.TrimSpace(c.fill(template, bank, what)); !strings.HasPrefix(tag, "source:") && !strings.HasPrefix(tag, "harness:") {
			tags = append(tags, tag)
		}
	}
	return tags
}

// explicitScopes spells out a mode over the plugin's own tags. Left to the
// server, it would apply to our further tags too, and multiply the scopes.
func explicitScopes(setting any, tags []string) any {
	const maxCombined = 8
	var scopes [][]string
	switch setting {
	case "combined":
		scopes = [][]string{tags}
	case "per_tag":
		scopes = slices.Collect(slices.Chunk(tags, 1))
	case "per_source":
		scopes = [][]string{{}}
		for _, tag := range tags {
			if strings.HasPrefix(tag, "source:") {
				scopes = append(scopes, []string{tag})
			}
		}
	case "all_combinations":
		for _, tag := range tags[:min(len(tags), maxCombined)] {
			for _, smaller := range slices.Concat([][]string{nil}, scopes) {
				scopes = append(scopes, slices.Concat(smaller, []string{tag}))
			}
		}
	default:
		scopes = stringMatrix(setting)
	}
	if len(scopes) == 0 {
		return "shared"
	}
	return scopes
}

func stringMatrix(value any) [][]string {
	rows, _ := value.([]any)
	var matrix [][]string
	for _, row := range rows {
		if cells, ok := row.([]any); ok {
			texts := []string{}
			for _, cell := range cells {
				if text, _ := cell.(string); strings.TrimSpace(text) != "" {
					texts = append(texts, text)
				}
			}
			matrix = append(matrix, texts)
		}
	}
	return matrix
}

func isCodingAgents(source string) bool {
	return namesPackage(source, codingAgentsName) || (namesPackage(source, "coding-agents") && strings.Contains(source, "hindsight"))
}
