package cli

type curateCommands struct {
	Inbox      inboxCmd      `cmd:"" help:"List, tick, reword or reject candidates, or open the inbox in your editor."`
	Review     reviewCmd     `cmd:"" help:"Review candidates full-screen, one key each."`
	Promote    promoteCmd    `cmd:"" help:"Carry out this project's ticks."`
	Promotions promotionsCmd `cmd:"" help:"List what has been promoted, and where."`
	Undo       undoCmd       `cmd:"" help:"Take back a promotion or a rejection."`
}

type inboxCmd struct {
	List    inboxListCmd    `cmd:"" default:"withargs" help:"List this project's open entries, best first."`
	Add     inboxAddCmd     `cmd:"" help:"File a candidate by hand."`
	Approve inboxApproveCmd `cmd:"" help:"Tick a destination in entries."`
	Reject  inboxRejectCmd  `cmd:"" help:"Take entries out for good."`
	Edit    inboxEditCmd    `cmd:"" help:"Open the inbox in your editor, or reword one entry."`
	Adopt   inboxAdoptCmd   `cmd:"" help:"Take in the suggestions of pi-memories."`
	Path    inboxPathCmd    `cmd:"" help:"Print where the inbox is."`
}
