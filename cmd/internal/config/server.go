package config

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"hmem-import/importer/bank"
	"hmem-import/transcripts"
)

// Server says where memories go and what is sent. What is left unset follows
// the live plugin.
type Server struct {
	URL            Address       `json:"server" help:"The Hindsight server."`
	Key            string        `json:"api_key" secret:"true" help:"Its API key. Prefer api_key_env."`
	KeyEnv         VariableName  `json:"api_key_env" help:"The variable that holds its API key."`
	Bank           string        `json:"bank" help:"One bank for all sessions and notes, as --bank."`
	UserBank       string        `json:"user_bank" help:"The bank for global notes."`
	Like           string        `json:"like" enum:"${agents}" help:"Route every session as this agent's plugin would, as --like does."`
	Plugins        Plugins       `json:"plugins"`
	TrustedServers []Address     `json:"trusted_servers" help:"Servers that may get your key and history although only a file inside a checkout names them."`
	AllowPlainHTTP bool          `json:"allow_plain_http" help:"Send keys (Hindsight's, memini's, a model's) over http to other machines."`
	Tags           []string      `json:"tags" project:"add" help:"More tags for every document."`
	Entities       []bank.Entity `json:"entities" project:"add" help:"Names that every document is linked to, each {\"text\", \"type\"}."`
	Content        Content       `json:"content"`
	Exclude        Exclude       `json:"exclude"`
}

// Plugins says which memory plugin each agent uses. It is a section, with a setting for each agent.
type Plugins map[transcripts.Agent]*string

// Chosen returns each agent's plugin, or "" where it is to be detected.
func (p Plugins) Chosen() map[transcripts.Agent]string {
	chosen := map[transcripts.Agent]string{}
	for name, plugin := range p {
		chosen[name] = *plugin
	}
	return chosen
}

func (s *Settings) pluginFields(prefix string) []field {
	var fields []field
	for _, a := range s.agents {
		tag := fmt.Sprintf(`enum:%q help:"The plugin to follow for %s, when detection is not enough."`, strings.Join(bank.PluginNames(a.Agent()), ","), a.Info().Title)
		fields = append(fields, field{key: prefix + string(a.Agent()), tag: reflect.StructTag(tag), value: reflect.ValueOf(s.Plugins[a.Agent()]).Elem()})
	}
	return fields
}

// Content says what of a conversation is sent.
type Content struct {
	Roles        []string `json:"roles" enum:"user,assistant" help:"Whose words are sent; both unless the plugin says otherwise."`
	ToolCalls    *bool    `json:"tool_calls" help:"Send each tool call's name and target; on unless the plugin says otherwise."`
	ToolResults  string   `json:"tool_results" enum:"none,errors,all" help:"Which results of tools are sent; errors unless the plugin says otherwise."`
	IncludeTools []string `json:"include_tools" help:"Send the calls and results of these tools only."`
	ExcludeTools []string `json:"exclude_tools" project:"add" help:"Never send the calls and results of these tools."`
}

// Exclude keeps sessions from being imported or distilled.
type Exclude struct {
	Paths    []FolderPattern `json:"paths" project:"add" help:"Directories, or patterns with * and **, whose sessions are neither imported nor distilled."`
	Sessions []string        `json:"sessions" project:"add" help:"Sessions that are neither imported nor distilled: ids, or parts of six or more characters."`
}

// Address is a server's URL, normalised.
type Address string

// UnmarshalText checks an address.
func (a *Address) UnmarshalText(text []byte) error {
	normalised, err := bank.NormalizeServer(string(text))
	*a = Address(normalised)
	return err
}

// VariableName names an environment variable.
type VariableName string

// UnmarshalText checks a name. The error does not quote it, since it may be the key itself.
func (n *VariableName) UnmarshalText(text []byte) error {
	name := regexp.MustCompile(`^\$?\{?([A-Za-z_]\w*)\}?$`).FindSubmatch(text)
	if name == nil {
		return errors.New("write the name of a variable, such as TEAM_MEMORY_KEY, not the key")
	}
	*n = VariableName(name[1])
	return nil
}
