// Package gemini is the agent Gemini CLI.
//
// A session is a header and a list of messages: one JSON object before release 0.39,
// and since then a JSONL log that also holds rewinds and edits of the model's context.
// Neither names a directory; the folder that holds the file does.
package gemini

import (
	"cmp"
	"os"
	"path/filepath"

	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/internal/histfile"
)

const (
	name transcripts.Agent = "gemini"
	// newestRelease is the last one whose files were studied. They carry no version.
	newestRelease = "0.72"
	folderName    = ".gemini"
)

type source struct{}

var (
	_ agent.Expirer       = source{}
	_ agent.HookFormatter = source{}
)

// New returns Gemini CLI.
func New() agent.Agent { return source{} }

func (source) Agent() transcripts.Agent { return name }

func (source) Info() agent.Info {
	return agent.Info{
		Title: "Gemini CLI", Home: home(), Store: sandboxHome(), AddressVariable: addressVariable,
		GlobalRules: filepath.Join(home(), instructionNames("")[0]),
	}
}

// userHome is what Gemini CLI takes for the user's home folder.
func userHome() string { return histfile.Absolute(cmp.Or(os.Getenv("GEMINI_CLI_HOME"), "~")) }

// home is the folder of its settings and sessions.
func home() string { return filepath.Join(userHome(), folderName) }

// sandboxHome holds the sessions that ran in the sandbox of macOS.
func sandboxHome() string { return filepath.Join(userHome(), ".cache", folderName) }
