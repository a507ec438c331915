package cli

type auditCommands struct{}
