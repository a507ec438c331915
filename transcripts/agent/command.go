package agent

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"hmem-import/transcripts/agent/internal/process"
	"hmem-import/transcripts/textfile"
)

// MaxAnswerBytes bounds what a runaway model can make us hold in memory.
const MaxAnswerBytes = 4 << 20

// ErrLongAnswer is an answer above [MaxAnswerBytes].
var ErrLongAnswer = fmt.Errorf("the answer is longer than %d MiB", MaxAnswerBytes>>20)

// A Command is one run of an agent's program.
type Command struct {
	Program string
	Args    []string
	Env     []string // added to our own
	Unset   string   // our own variables with this prefix are left out
	Dir     string
	Stdin   string
}

// InScratchDir gives an agent an empty private folder, so that it finds no
// project's instructions, hooks or plugins, and removes it afterwards.
func InScratchDir(run func(dir string) (string, error)) (string, error) {
	dir, err := os.MkdirTemp("", "hmem-worker-")
	if err != nil {
		return "", fmt.Errorf("make a folder for the worker: %w", err)
	}
	answer, err := run(dir)
	return answer, errors.Join(err, os.RemoveAll(dir))
}

// Cmd prepares the program's process, which is killed when ctx ends.
func (c Command) Cmd(ctx context.Context) (*exec.Cmd, error) {
	path, err := FindProgram(c.Program)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, path, c.Args...)
	cmd.Dir = c.Dir
	inherited := slices.DeleteFunc(cmd.Environ(), func(variable string) bool { return c.Unset != "" && strings.HasPrefix(variable, c.Unset) })
	// The first variable stops our own hook, the second that of pi-memories.
	cmd.Env = slices.Concat(inherited, []string{"HMEM_WORKER=1", "PI_MEMORIES_CHILD=1", "NO_COLOR=1"}, c.Env)
	process.KillWithChildren(cmd)
	cmd.WaitDelay = 2 * time.Second
	return cmd, nil
}

// Run returns the program's standard output, on failure too.
func (c Command) Run(ctx context.Context) (string, error) {
	cmd, err := c.Cmd(ctx)
	if err != nil {
		return "", err
	}
	var stdout, stderr cappedBuffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(c.Stdin), &stdout, &stderr
	err = cmd.Run()
	if errors.Is(err, exec.ErrWaitDelay) {
		// The agent has answered and left a child holding its output open.
		_ = cmd.Cancel()
		err = nil
	}
	switch {
	case err != nil:
		return stdout.kept.String(), Classify(0, fmt.Errorf("%w: %s", err, LastLines(stderr.kept.String())))
	case stdout.overflowed:
		return "", ErrLongAnswer
	}
	return stdout.kept.String(), nil
}

// FindProgram returns an absolute path, since the program runs in another folder.
func FindProgram(name string) (string, error) {
	path, err := exec.LookPath(name)
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%w: %s was not found; install it, or set distill.command to its path", ErrUnusable, name)
	}
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrUnusable, err)
	}
	if isBatchFile(runtime.GOOS, path) {
		return "", fmt.Errorf("%w: %s is a batch file, which would garble the arguments that turn the agent's tools off; "+
			"set distill.command to the agent's .exe, use --extractor openai, or work inside WSL", ErrUnusable, path)
	}
	return filepath.Abs(path)
}

// isBatchFile recognizes the launchers that npm installs on Windows. cmd.exe reads their
// arguments again, ends them at a line break, and runs what follows an "&".
func isBatchFile(goos, path string) bool {
	return goos == "windows" && slices.Contains([]string{".cmd", ".bat"}, strings.ToLower(filepath.Ext(path)))
}

// WithOption adds a flag only if it has a value.
func WithOption(args []string, flag, value string) []string {
	if value == "" {
		return args
	}
	return append(args, flag, value)
}

// ReadSettings lays one of an agent's files over settings, if the file exists.
func ReadSettings(path string, settings any) error {
	file, err := textfile.ReadJSONC(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return file.Unmarshal(settings)
}

// cappedBuffer keeps the start of a stream and discards the rest, so that the
// writer is never blocked.
type cappedBuffer struct {
	kept       bytes.Buffer
	overflowed bool
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	room := MaxAnswerBytes - b.kept.Len()
	b.overflowed = b.overflowed || len(p) > room
	b.kept.Write(p[:min(len(p), room)])
	return len(p), nil
}

// LastLines returns the end of a program's complaint, on one line. Lines are
// kept whole, because the caller can only redact a secret that is not cut.
func LastLines(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	tail := strings.Join(lines[max(0, len(lines)-6):], " ")
	return cmp.Or(strings.Join(strings.Fields(tail), " "), "no message")
}
