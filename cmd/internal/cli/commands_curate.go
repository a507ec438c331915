package cli

type curateCommands struct{}
