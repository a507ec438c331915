package hooks

import (
	"embed"
	"regexp"
	"strings"

	"hmem-import/transcripts"
)

//go:embed assets/*.ts assets/*.md assets/copilot.json
var assets embed.FS

// signature marks a file as ours to replace and remove.
const signature = "Written by hmem-import hook install"

// findProgram is a shell expression for this program: the one on PATH, which is the
// one the user runs, or else the one that installed the hook. The installed files thus
// hold no path, and suit any machine and any later version.
const findProgram = `"$(command -v hmem-import || printf %s "${HMEM_HOME:-${XDG_DATA_HOME:-$HOME/.local/share}/hmem-import}/hook/hmem-import")"`

// importOfCall is replaced by the module itself, so that each plugin is a single file.
var importOfCall = regexp.MustCompile(`(?m)^import .* from "\./call\.ts";\n`)

// ReviewPrompt returns the instructions of /memory-review.
func ReviewPrompt() string { return asset{source: "review.md"}.content() }

func (a asset) content() string {
	text := strings.Replace(embedded(a.source), "{{review}}\n", embedded("review.md"), 1)
	text = importOfCall.ReplaceAllLiteralString(text, strings.ReplaceAll(embedded("call.ts"), "\nexport ", "\n"))
	program := findProgram
	if !strings.HasSuffix(a.source, ".md") {
		program = strings.ReplaceAll(program, `"`, `\"`) // It stands inside a string.
	}
	return strings.NewReplacer(
		"{{signature}}", signature+", which replaces it. Delete this remark to keep your own version.",
		"{{program}}", program,
		"{{marker}}", transcripts.OwnPromptMarker,
		"{{continues}}", transcripts.ReviewContinues,
		"{{finished}}", transcripts.ReviewFinished,
	).Replace(text)
}

func embedded(name string) string {
	data, err := assets.ReadFile("assets/" + name)
	if err != nil {
		panic(err) // The names are constants.
	}
	return string(data)
}
