package hooks

import (
	_ "embed"
	"strings"

	"hmem-import/internal/lazy"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
)

var (
	//go:embed assets/review.md
	reviewPrompt string
	//go:embed assets/call.ts
	callModule string
)

// signature marks a file as ours to replace and remove.
const signature = "Written by hmem-import hook install"

// findProgram is a shell expression for this program: the one on PATH, which is the
// one the user runs, or else the one that installed the hook. The installed files thus
// hold no path, and suit any machine and any later version. It spells defaults with :=
// because an agent that expands ${NAME:-default} in its settings garbles nested ones.
const findProgram = `"$(command -v hmem-import || printf %s "${HMEM_HOME:=${XDG_DATA_HOME:=$HOME/.local/share}/hmem-import}/hook/hmem-import")"`

// importOfCall is replaced by the module itself, so that each plugin is a single file.
var importOfCall = lazy.Regexp(`(?m)^import .* from "\./call\.ts";\n`)

// ReviewPrompt returns the instructions of /memory-review.
func ReviewPrompt() string {
	return strings.NewReplacer(
		"{{program}}", findProgram,
		"{{marker}}", transcripts.OwnPromptMarker,
		"{{continues}}", transcripts.ReviewContinues,
		"{{finished}}", transcripts.ReviewFinished,
	).Replace(reviewPrompt)
}

// expand fills in what [agent.HookFile] lists.
func expand(file agent.HookFile) string {
	text := importOfCall.ReplaceAllLiteralString(file.Content, strings.ReplaceAll(callModule, "\nexport ", "\n"))
	program := findProgram
	if !strings.HasSuffix(file.Path, ".md") {
		program = strings.ReplaceAll(program, `"`, `\"`) // It stands inside a string.
	}
	return strings.NewReplacer(
		"{{review}}\n", ReviewPrompt(),
		"{{signature}}", signature+", which replaces it. Delete this remark to keep your own version.",
		"{{program}}", program,
		"{{marker}}", transcripts.OwnPromptMarker,
	).Replace(text)
}
