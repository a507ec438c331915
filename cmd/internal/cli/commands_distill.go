package cli

type distillCommands struct {
	Distill distillCmd `cmd:"" aliases:"distil" help:"Add what is worth remembering to the inbox."`
}
