package cli

type importCommands struct {
	ProjectSessions projectSessionsCmd `cmd:"" help:"Import this project's sessions into Hindsight."`
	Current         currentCmd         `cmd:"" help:"Import this project's most recently active session."`
	File            fileCmd            `cmd:"" help:"Import transcripts, exports, databases or folders."`
	Retry           retryCmd           `cmd:"" help:"Send again what is pending, failed or empty."`
	Verify          verifyCmd          `cmd:"" help:"Compare the manifest, the histories and the server."`
	Forget          forgetCmd          `cmd:"" help:"Delete imported documents from the server, for good."`
}
