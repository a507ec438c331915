package bank

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/transcripts/pi"
	"hmem-import/transcripts/project"
)

// piHindsight is pi-hindsight. This file reads its settings; pi_route.go derives
// its names and routes, and pi_records.go reads what it has noted.
type piHindsight struct {
	site
	piNames
	endpoint endpoint
	base     Route
	off      optOut

	projectBank, userBank piBank
	aliases               map[string]string
	needsBank             bool
	scopes                [][]string
	userTags              []string
	excludedTags          []string
	includeShared         bool

	files piFiles
	// kept and meta are read on first use.
	kept *piRecords
	meta []piMetaFolder
}

type piBank struct {
	enabled  bool
	id       Setting
	missions Missions
}

const (
	piProjectBankID = "banks.project.bankId|banks.coding.bankId"
	piUserBankID    = "banks.user.bankId|banks.life.bankId|banks.global.bankId"
)

func piUserFile(d *disk) string {
	return d.firstExisting(
		inHome(".pi", "agent", "hindsight.json"), inHome(".pi", "agent", "hindsight.jsonc"),
		filepath.Join(pi.AgentDir(), "hindsight.json"), filepath.Join(pi.AgentDir(), "hindsight.jsonc"))
}

func piProjectFile(d *disk, dir string) string {
	return d.firstExisting(inCheckout(dir, ".pi", "hindsight.json"), inCheckout(dir, ".pi", "hindsight.jsonc"))
}

func piSettings(d *disk, dir string) *layers {
	var settings layers
	settings.add(layer{doc: d.read(piUserFile(d))})
	settings.add(layer{doc: d.read(piProjectFile(d, dir)), inCheckout: true})
	settings.add(layer{variables: map[string][]string{
		"enabled":           {"PI_HINDSIGHT_ENABLED"},
		"hindsight.baseUrl": {"HINDSIGHT_BASE_URL"},
		piProjectBankID:     {"PI_HINDSIGHT_PROJECT_BANK_ID"},
		piUserBankID:        {"PI_HINDSIGHT_USER_BANK_ID", "PI_HINDSIGHT_GLOBAL_BANK_ID"},
	}})
	return &settings
}

func loadPiHindsight(at site, found trace) (plugin, error) {
	settings := piSettings(at.disk, at.project.Dir)
	p := &piHindsight{
		site:          at,
		endpoint:      piEndpoint(settings),
		projectBank:   readPiBank(settings, true, "project", "coding"),
		userBank:      readPiBank(settings, false, "user", "life", "global"),
		userTags:      get(settings, "scope.userScopeTags", []string{"source:pi", "harness:pi"}),
		excludedTags:  get[[]string](settings, "recall.excludedTags", nil),
		includeShared: get(settings, "scope.includeSharedObservations", false),
		files:         readPiFiles(settings),
	}
	p.base = Route{
		Content:  piContent(settings),
		Entities: get[[]Entity](settings, "retain.entities", nil),
		Recall:   Filter{Types: get(settings, "recall.types", []string{"observation"})},
	}
	p.generation = cmp.Or(found.generation, installedPiGeneration(at.disk, found.folder), p.inferGeneration(settings))
	p.piNames = namesOf(at, settings, p.generation)
	p.needsBank = p.generation == piDomain && p.projectBank.id.Value == "" && get(settings, "scope.mode", "") != "isolated-bank"
	p.aliases = p.bankAliases()
	p.scopes = p.readScopes(settings)
	p.off = p.readOptOut(settings)
	return p, settings.err
}

func readPiBank(settings *layers, enabled bool, names ...string) piBank {
	key := func(field string) string {
		return "banks." + strings.Join(names, "."+field+"|banks.") + "." + field
	}
	id, from := settings.text(key("bankId"))
	bank := piBank{id: id, enabled: get(settings, key("enabled"), enabled), missions: Missions{
		Retain:       get(settings, key("retainMission"), ""),
		Reflect:      get(settings, key("reflectMission"), ""),
		Observations: get(settings, key("observationsMission"), ""),
	}}
	if !enabled { // the user's bank: it has no derived name, and its variable also switches it on
		bank.enabled = id.Value != "" && (bank.enabled || from.inEnv)
	}
	return bank
}

func (p *piHindsight) bankAliases() map[string]string {
	aliases := map[string]string{}
	if !p.needsBank {
		aliases["project"] = cmp.Or(p.projectBank.id.Value, p.derivedBank)
	}
	if p.userBank.enabled {
		aliases["user"], aliases["global"] = p.userBank.id.Value, p.userBank.id.Value
	}
	return aliases
}

func piEndpoint(settings *layers) endpoint {
	found := settings.endpoint("hindsight.baseUrl", "", defaultServer)
	key, from := lookup[any](settings, "hindsight.apiKey", nil)
	reference, _ := key.(map[string]any)
	variable, _ := reference["name"].(string)
	variable = cmp.Or(os.Getenv("HINDSIGHT_API_KEY_REF"), variable, strings.TrimPrefix(get(settings, "hindsight.apiKeyRef", ""), "env:"))
	literal, _ := key.(string)

	secret := fromEnv("HINDSIGHT_API_KEY")
	found.keyInEnv = secret.Value != ""
	if literal != "" && !found.keyInEnv && os.Getenv("HINDSIGHT_API_KEY_REF") == "" {
		found.secret, found.borrowsSecrets = Secret{NewKey(literal), from.source}, !from.inCheckout
		return found
	}
	secret = firstSet(secret, fromEnv(variable))
	found.secret, found.borrowsSecrets = secret.secret(), secret.Value != ""
	return found
}

func piContent(settings *layers) Content {
	assistant := get(settings, "retain.content.assistant", []string{"text", "toolCall"})
	results := get(settings, "retain.content.toolResult", []string{"error"})
	stripped := slices.Concat(get[[]string](settings, "retain.strip.message", nil), get[[]string](settings, "retain.strip.topLevel", nil))
	filter := func(kind string, excluded ...string) ToolFilter {
		return ToolFilter{
			Include: get[[]string](settings, "retain.toolFilter."+kind+".include", nil),
			Exclude: get(settings, "retain.toolFilter."+kind+".exclude", excluded),
		}
	}
	content := Content{
		User:           slices.Contains(get(settings, "retain.content.user", []string{"text"}), "text"),
		Assistant:      slices.Contains(assistant, "text"),
		ToolCalls:      slices.Contains(assistant, "toolCall"),
		ToolResults:    NoResults,
		Calls:          filter("toolCall"),
		Results:        filter("toolResult", "read", "grep", "find", "find_files", "ls"),
		OmitTimestamps: slices.Contains(stripped, "timestamp"),
	}
	failures, successes := slices.Contains(results, "error"), slices.Contains(results, "content") || slices.Contains(results, "summary")
	switch {
	case slices.Contains(stripped, "content"):
		return Content{ToolResults: NoResults}
	case failures && successes:
		content.ToolResults = AllResults
	case failures:
		content.ToolResults = FailedResults
	case successes:
		content.ToolResults = SuccessfulResults
	}
	return content
}

// readOptOut also heeds the file at the repository's top, which the plugin
// misses in subdirectories: whoever wrote it meant the whole repository.
func (p *piHindsight) readOptOut(settings *layers) optOut {
	switches := settings
	for _, dir := range piDirs(p.project) {
		if piProjectFile(p.disk, dir) != "" {
			switches = piSettings(p.disk, dir)
			break
		}
	}
	defer func() { settings.err = cmp.Or(settings.err, switches.err) }()
	for _, key := range []string{"enabled", "retain.enabled"} {
		if on, from := lookup(switches, key, true); !on {
			return optOut{fmt.Sprintf("opted out: %s has %s: false in %s", piHindsightName, key, from.source), !from.inCheckout, key == "enabled"}
		}
	}
	if !p.projectBank.enabled && !p.userBank.enabled {
		_, from := lookup(settings, "banks.project.enabled|banks.coding.enabled", true)
		return optOut{fmt.Sprintf("opted out: %s has no bank enabled in %s", piHindsightName, from.source), !from.inCheckout, true}
	}
	return optOut{}
}

func (p *piHindsight) optOut(what subject) optOut {
	if reason := p.sessionMeta(what).optOut; reason != "" {
		return optOut{reason: reason}
	}
	return p.off
}

func findPiPlugins(at site) ([]trace, error) {
	var traces []trace
	var broken error
	for _, dir := range distinct([]string{inCheckout(at.project.Dir, ".pi"), pi.AgentDir()}) {
		settings := at.disk.read(filepath.Join(dir, "settings.json"))
		broken = cmp.Or(broken, at.disk.relevantError(settings))
		for _, entry := range slices.Concat(settings.at("packages").elements(), settings.at("extensions").elements()) {
			source := cmp.Or(entry.String(), entry.at("source").String())
			switch {
			case strings.HasPrefix(source, "!"), strings.HasPrefix(source, "-"): // switched off
			case isCodingAgents(source):
				traces = append(traces, trace{name: codingAgentsName, evidence: entry.place()})
			case namesPackage(source, piHindsightName):
				traces = append(traces, trace{name: piHindsightName, evidence: entry.place(), folder: piPackageFolder(dir, source)})
			}
		}
		if folder := filepath.Join(dir, "extensions", piHindsightName); at.disk.exists(folder) {
			traces = append(traces, trace{name: piHindsightName, evidence: folder, folder: folder})
		}
	}
	files := []string{piProjectFile(at.disk, at.project.Dir), piUserFile(at.disk)}
	for _, dir := range piDirs(at.project) {
		files = append(files, piProjectFile(at.disk, dir), inCheckout(dir, ".pi", "hindsight"))
	}
	if evidence := cmp.Or(at.disk.firstExisting(files...), fromEnv("PI_HINDSIGHT_PROJECT_BANK_ID").Source); evidence != "" {
		traces = append(traces, trace{name: piHindsightName, evidence: evidence})
	}
	return traces, broken
}

// piPackageFolder returns where Pi puts the package that source names.
func piPackageFolder(settingsDir, source string) string {
	if name, ok := strings.CutPrefix(source, "npm:"); ok {
		if version := strings.LastIndex(name, "@"); version > 0 {
			name = name[:version]
		}
		return filepath.Join(settingsDir, "npm", "node_modules", name)
	}
	if _, repository, ok := strings.Cut(source, "github.com"); ok {
		repository, _, _ = strings.Cut(strings.TrimLeft(repository, ":/"), "@")
		return filepath.Join(settingsDir, "git", "github.com", strings.TrimSuffix(repository, ".git"))
	}
	folder, _, _ := strings.Cut(project.ExpandHome(source), "/extensions/index")
	if filepath.IsAbs(folder) {
		return folder
	}
	return filepath.Join(settingsDir, folder)
}
