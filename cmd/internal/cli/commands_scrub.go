package cli

type scrubCommands struct{}
