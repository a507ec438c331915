package cli

type hookCommands struct{}
