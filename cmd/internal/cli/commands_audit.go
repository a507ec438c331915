package cli

type auditCommands struct {
	Audit auditCmd `cmd:"" help:"Show which rules are not working, unseen, stale or in conflict."`
	Why   whyCmd   `cmd:"" help:"Tell where a rule came from."`
}
