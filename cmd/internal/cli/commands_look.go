package cli

type lookCommands struct {
	Sessions sessionsCmd `cmd:"" help:"List this project's sessions, and the places searched."`
	Show     showCmd     `cmd:"" help:"Print one conversation as it would be imported."`
	Status   statusCmd   `cmd:"" help:"Show what is new, what waits, what is stuck, and the next step."`
}
