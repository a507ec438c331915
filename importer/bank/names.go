package bank

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/internal/lazy"
	"hmem-import/transcripts/project"
)

// unknown is what the plugins put for a name that they cannot work out.
const unknown = "unknown"

func digest(text string, digits int) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:(digits+1)/2])[:digits]
}

// folderName is the last element of a path of any system.
func folderName(dir string) string {
	name := path.Base(strings.ReplaceAll(dir, `\`, "/"))
	if name == "/" || name == "." {
		return unknown
	}
	return name
}

// gitProjectName is the repository's name as Hindsight's own plugins see it.
func gitProjectName(p project.Project) string {
	switch {
	case p.CommonDir == "":
		return folderName(p.Dir)
	case filepath.Base(p.CommonDir) == ".git":
		return folderName(filepath.Dir(p.CommonDir))
	}
	return folderName(p.CommonDir)
}

var placeholder = lazy.Regexp(`\{([A-Za-z_]+)\}`)

// fill replaces each {name} in template. missing supplies names without a value.
func fill(template string, values map[string]string, missing func(placeholder string) string) string {
	if !strings.Contains(template, "{") {
		return template
	}
	return placeholder.ReplaceAllStringFunc(template, func(match string) string {
		if value, ok := values[match[1:len(match)-1]]; ok {
			return value
		}
		return missing(match)
	})
}

// dynamicBank names a bank as the Copilot and the OpenCode plugin do: either
// one fixed name, or fields joined by "::".
type dynamicBank struct {
	id      Setting
	prefix  string
	dynamic origin // has a source if fields are in use
	fields  []string
	agent   string
}

func readDynamicBank(settings *layers, agent string) dynamicBank {
	b := dynamicBank{
		id:     firstSet(settings.setting("bankId"), Setting{Value: agent}),
		prefix: get(settings, "bankIdPrefix", ""),
		agent:  cmp.Or(get(settings, "agentName", ""), agent),
	}
	if on, from := lookup(settings, "dynamicBankId", false); on {
		b.dynamic = from
		if b.fields = get[[]string](settings, "dynamicBankGranularity", nil); len(b.fields) == 0 {
			b.fields = []string{"agent", "project"}
		}
	}
	return b
}

// name fills in the draft's bank from the plugin's own fields.
func (b dynamicBank) name(d *draft, values map[string]string) {
	values["agent"], values["user"] = b.agent, cmp.Or(fromEnv("HINDSIGHT_USER_ID").Value, "anonymous")
	d.Bank, d.Reason = b.id.Value, "its default bank"
	if b.id.Source != "" {
		d.Reason = "bankId in " + b.id.Source
	}
	if b.fields != nil {
		segments := make([]string, len(b.fields))
		for i, field := range b.fields {
			segments[i] = cmp.Or(values[field], unknown)
		}
		d.Bank, d.Reason = strings.Join(segments, "::"), "dynamicBankId in "+b.dynamic.source
		d.NamedAfterProject = slices.ContainsFunc(b.fields, func(field string) bool {
			return values[field] != "" && (field == "project" || field == "gitProject")
		})
		d.perProject = d.NamedAfterProject
		if _, perSession := values["session"]; perSession && slices.Contains(b.fields, "session") {
			d.Unrecalled = "the plugin has a bank for each session (" + d.Reason + "), so no later session would recall a note: name a bank with --bank"
		}
	}
	if b.prefix != "" {
		d.Bank = b.prefix + "-" + d.Bank
	}
}

// mentionsSession reports whether a template makes sense for sessions only.
func mentionsSession(template string) bool {
	return strings.Contains(template, "{session") || strings.Contains(template, "{timestamp}")
}

// namesPackage reports whether a package name, URL or path has the given element.
func namesPackage(source, name string) bool {
	elements := strings.FieldsFunc(source, func(r rune) bool { return strings.ContainsRune(`/\:@#`, r) })
	return slices.Contains(elements, name) || slices.Contains(elements, name+".git")
}

// perAgentVariables are read by both the Copilot and the OpenCode plugin.
func perAgentVariables() map[string][]string {
	return map[string][]string{
		"hindsightApiUrl":   {"HINDSIGHT_API_URL"},
		"hindsightApiToken": {"HINDSIGHT_API_TOKEN"},
		"bankId":            {"HINDSIGHT_BANK_ID"},
		"dynamicBankId":     {"HINDSIGHT_DYNAMIC_BANK_ID"},
		"agentName":         {"HINDSIGHT_AGENT_NAME"},
		"bankMission":       {"HINDSIGHT_BANK_MISSION"},
		"apiPort":           {"HINDSIGHT_API_PORT"},
	}
}

// perAgentRoute reads the settings that those two plugins share.
func perAgentRoute(settings *layers) Route {
	return Route{
		Content:  defaultContent(),
		Missions: Missions{Retain: get(settings, "retainMission", ""), Reflect: get(settings, "bankMission", "")},
		Recall:   Filter{Types: get(settings, "recallTypes", []string{"world", "experience"})},
	}
}

func channel() string { return cmp.Or(fromEnv("HINDSIGHT_CHANNEL_ID").Value, "default") }
