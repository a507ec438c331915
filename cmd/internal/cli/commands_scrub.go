package cli

type scrubCommands struct {
	Scrub scrubCmd `cmd:"" help:"Find recalled memory that was saved into a transcript, and remove it."`
}
