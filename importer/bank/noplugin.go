package bank

import (
	"fmt"
	"strings"
)

const (
	// defaultBankPrefix is that of Hindsight's own plugin for coding agents, so
	// that installing it later finds the history in place.
	defaultBankPrefix = "coding-agent::"
	defaultUserBank   = "hmem-user"
)

func defaultBank(at site) string { return defaultBankPrefix + folderName(at.project.Root) }

func defaultDraft(at site) draft {
	d := draft{perProject: true}
	d.Bank, d.NamedAfterProject = defaultBank(at), true
	d.Reason = "no memory plugin found, so named after the repository"
	d.Content = defaultContent()
	return d
}

// useOwnUserBank places a global note where the plugin has no bank for one.
func useOwnUserBank(d *draft) {
	d.Bank, d.NamedAfterProject, d.personal = defaultUserBank, false, true
	d.Reason, d.Missions = "the default bank for global notes", Missions{}
	if d.Plugin == "" {
		return
	}
	remedy := `promote it to AGENTS.md or for one project, or name a bank that your agent reads as "user_bank" in your settings`
	if strings.HasPrefix(d.Plugin, piHindsightName) {
		remedy = "enable banks.user in its settings"
	}
	d.Unrecalled = fmt.Sprintf("%s reads no bank in every project, so it would never recall a global note: %s", d.Plugin, remedy)
}
