package bank

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strings"

	"hmem-import/internal/lazy"
)

// shodocan is @shodocan/opencode-hindsight. It keeps notes, not transcripts.
type shodocan struct {
	endpoint              endpoint
	projectBank, userBank Setting
	derived               bool
	agentBanks            []agentBank // in the file's order
	aliases               map[string]string
	listed                int
}

// agentBank gives a bank to the OpenCode agents whose names match.
type agentBank struct {
	name    string
	pattern *regexp.Regexp
	bank    Setting
}

func shodocanFile(d *disk) string {
	return d.firstExisting(inHome(".config", "opencode", "hindsight.jsonc"), inHome(".config", "opencode", "hindsight.json"))
}

func loadShodocan(at site, _ trace) (plugin, error) {
	file := at.disk.read(shodocanFile(at.disk))
	var settings layers
	settings.add(layer{doc: file})
	settings.add(layer{variables: map[string][]string{
		"baseUrl":     {"HINDSIGHT_API_URL", "HINDSIGHT_BASE_URL"},
		"apiKey":      {"HINDSIGHT_API_KEY", "HINDSIGHT_API_TENANT_API_KEY"},
		"projectBank": {"HINDSIGHT_PROJECT_BANK_ID", "HINDSIGHT_BANK_ID"},
	}})

	s := &shodocan{
		endpoint:    settings.endpoint("baseUrl", "apiKey", defaultServer),
		projectBank: dereference(settings.setting("projectBank")),
		userBank:    dereference(settings.setting("userBank")),
		aliases:     map[string]string{},
		listed:      get(&settings, "maxProjectMemories", 20),
	}
	s.endpoint.secret = dereference(settings.setting("apiKey")).secret()
	if s.derived = s.projectBank.Value == ""; s.derived {
		dir := at.project.Dir
		s.projectBank = Setting{"p_" + folderName(dir) + "_" + digest(dir, 16), "the directory's path"}
	}
	if s.userBank.Value == "" {
		person := cmp.Or(at.disk.gitConfig(at.project, "user.email"), os.Getenv("USER"), os.Getenv("USERNAME"), "anonymous")
		s.userBank = Setting{get(&settings, "bankPrefix", "opencode") + "_user_" + digest(person, 16), "your git e-mail address"}
	}
	for name, value := range file.at("agentProjectBanks").members() {
		name = strings.TrimSpace(name)
		pattern, err := regexp.Compile("^" + strings.ReplaceAll(regexp.QuoteMeta(name), `\*`, ".*") + "$")
		if bank := dereference(Setting{value.String(), value.place()}); err == nil && bank.Value != "" {
			s.agentBanks = append(s.agentBanks, agentBank{name, pattern, bank})
		}
	}
	for alias, value := range file.at("runtimeProjectBanks").members() {
		if bank := dereference(Setting{Value: value.String()}); bank.Value != "" {
			s.aliases[strings.TrimSpace(alias)] = bank.Value
		}
	}
	return s, settings.err
}

var wholeReference = lazy.Regexp(`^\$(?:(\w+)|\{(\w+)\})$`)

// dereference expands a value that is nothing but $NAME or ${NAME}.
func dereference(setting Setting) Setting {
	setting.Value = strings.TrimSpace(setting.Value)
	if name := wholeReference.FindStringSubmatch(setting.Value); name != nil {
		return fromEnv(name[1] + name[2])
	}
	return setting
}

func (s *shodocan) optOut(subject) optOut { return optOut{} }

func (s *shodocan) draft(what subject) (draft, error) {
	d := draft{endpoint: &s.endpoint, personal: what.personal, aliases: s.aliases}
	d.Content = defaultContent()
	bank := s.userBank
	if !what.personal {
		bank = firstSet(s.bankOfAgent(what.persona), s.projectBank)
		d.perProject = s.derived && bank == s.projectBank
	}
	d.Bank, d.Reason = bank.Value, "from "+bank.Source
	switch {
	case what.personal:
		d.Context = "preference"
	case what.isNote():
		d.Context = "learned-pattern"
	default:
		d.finish = func(route *Route) {
			if route.Bank == bank.Value {
				route.Warnings = append(route.Warnings, fmt.Sprintf("%s shows the agent only %d memories of the bank %s, "+
					"so a bulk import can crowd out your own notes: consider --bank, or distill instead", shodocanName, s.listed, bank.Value))
			}
		}
	}
	return d, nil
}

// bankOfAgent prefers the exact name to the first pattern that matches.
func (s *shodocan) bankOfAgent(name string) (bank Setting) {
	for _, entry := range s.agentBanks {
		if entry.name == name {
			return entry.bank
		}
		if name != "" && bank.Value == "" && entry.pattern.MatchString(name) {
			bank = entry.bank
		}
	}
	return bank
}
