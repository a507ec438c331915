package llm

import (
	"context"
	"os"
	"path/filepath"
)

type pi struct{ opts Options }

func (p pi) ask(ctx context.Context, instructions, input string) (string, error) {
	return inScratchDir(func(dir string) (string, error) {
		// Pi takes --system-prompt as a path if there is such a file and as text
		// if not. A real file leaves nothing to guess.
		promptFile := filepath.Join(dir, "instructions.md")
		if err := os.WriteFile(promptFile, []byte(instructions), 0o600); err != nil {
			return "", err
		}
		// Text mode, because with --mode json a model error exits with 0.
		args := []string{
			"--print", "--no-session", "--no-tools", "--no-skills", "--no-extensions",
			"--no-prompt-templates", "--no-themes", "--no-context-files", "--offline",
			"--system-prompt", promptFile,
			"--append-system-prompt", "", // else APPEND_SYSTEM.md is added
		}
		args = withOption(args, "--model", p.opts.Model)
		args = withOption(args, "--thinking", p.opts.Thinking)
		return worker{program: p.opts.program(), args: args, dir: dir, stdin: input}.run(ctx)
	})
}

// withOption adds a flag only if it has a value.
func withOption(args []string, flag, value string) []string {
	if value == "" {
		return args
	}
	return append(args, flag, value)
}
