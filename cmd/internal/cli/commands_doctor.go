package cli

type doctorCommands struct {
	Recall recallCmd `cmd:"" help:"Search the bank as the agent's memory plugin would."`
	Doctor doctorCmd `cmd:"" help:"Show the settings with their sources, and check the set-up."`
}
