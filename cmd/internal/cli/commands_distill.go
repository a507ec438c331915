package cli

type distillCommands struct{}
