package config

import (
	"errors"
	"path/filepath"
	"strings"

	"hmem-import/curate/agentsmd"
)

// Promotion holds the inbox and promote settings.
type Promotion struct {
	Inbox   Path    `json:"inbox" help:"The inbox file, or a folder for it, in place of inbox.md in the state folder."`
	Promote Promote `json:"promote"`
}

// Promote says how rules are written into instruction files.
type Promote struct {
	File    RuleFile    `json:"file" project:"allow" help:"The Markdown file, relative to the project's root, that takes its rules, in place of the one that its agents load there."`
	Heading RuleHeading `json:"heading" project:"allow" help:"The heading under which promoted rules go."`
	Budget  int         `json:"budget_bytes" project:"allow" min:"0" help:"The most bytes of instruction files that one agent should load; 0 is no limit."`
}

func defaultPromotion() Promotion {
	return Promotion{Promote: Promote{Heading: agentsmd.DefaultHeading}}
}

// RuleFile is a Markdown file inside whichever project is at hand.
type RuleFile string

// UnmarshalText keeps a cloned project from steering rules into a script, or out of the checkout.
func (f *RuleFile) UnmarshalText(text []byte) error {
	path := string(text)
	if path != "" && (!filepath.IsLocal(path) || strings.HasPrefix(path, "~") || !strings.EqualFold(filepath.Ext(path), ".md")) {
		return errors.New("must be a .md file inside the project, such as services/api/AGENTS.md")
	}
	*f = RuleFile(path)
	return nil
}

// RuleHeading is the text of a Markdown heading.
type RuleHeading string

// UnmarshalText takes one line, with or without its "##".
func (h *RuleHeading) UnmarshalText(text []byte) error {
	heading := strings.Trim(string(text), "# \t")
	if heading == "" || strings.ContainsFunc(heading, func(r rune) bool { return r < ' ' }) {
		return errors.New("must be one line of text, such as \"Conventions\"")
	}
	*h = RuleHeading(heading)
	return nil
}
