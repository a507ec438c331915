package llm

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
	"slices"
	"strings"
	"time"

	"hmem-import/curate/llm/internal/process"
	"hmem-import/transcripts/textfile"
)

// maxAnswerBytes bounds what a runaway model can make us hold in memory.
const maxAnswerBytes = 4 << 20

var errLongAnswer = fmt.Errorf("the answer is longer than %d MiB", maxAnswerBytes>>20)

// A worker is one run of an agent's program.
type worker struct {
	program string
	args    []string
	env     []string // added to our own
	unset   string   // our own variables with this prefix are left out
	dir     string
	stdin   string
}

// program names the executable to run for the chosen agent.
func (o Options) program() string { return cmp.Or(o.Command, o.Extractor) }

// inScratchDir gives a worker an empty private folder, so that it finds no
// project's instructions, hooks or plugins, and removes it afterwards.
func inScratchDir(run func(dir string) (string, error)) (string, error) {
	dir, err := os.MkdirTemp("", "hmem-worker-")
	if err != nil {
		return "", fmt.Errorf("make a folder for the worker: %w", err)
	}
	answer, err := run(dir)
	return answer, errors.Join(err, os.RemoveAll(dir))
}

// command prepares the worker's process, which is killed when ctx ends.
func (w worker) command(ctx context.Context) (*exec.Cmd, error) {
	path, err := findProgram(w.program)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, path, w.args...)
	cmd.Dir = w.dir
	inherited := slices.DeleteFunc(cmd.Environ(), func(variable string) bool { return w.unset != "" && strings.HasPrefix(variable, w.unset) })
	// The first variable stops our own hook, the second that of pi-memories.
	cmd.Env = slices.Concat(inherited, []string{"HMEM_WORKER=1", "PI_MEMORIES_CHILD=1", "NO_COLOR=1"}, w.env)
	process.KillWithChildren(cmd)
	cmd.WaitDelay = 2 * time.Second
	return cmd, nil
}

// run returns the worker's standard output, on failure too.
func (w worker) run(ctx context.Context) (string, error) {
	cmd, err := w.command(ctx)
	if err != nil {
		return "", err
	}
	var stdout, stderr cappedBuffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(w.stdin), &stdout, &stderr
	err = cmd.Run()
	if errors.Is(err, exec.ErrWaitDelay) {
		// The agent has answered and left a child holding its output open.
		_ = cmd.Cancel()
		err = nil
	}
	switch {
	case err != nil:
		return stdout.kept.String(), classify(0, fmt.Errorf("%w: %s", err, lastLines(stderr.kept.String())))
	case stdout.overflowed:
		return "", errLongAnswer
	}
	return stdout.kept.String(), nil
}

// findProgram returns an absolute path, since the worker runs in another folder.
func findProgram(name string) (string, error) {
	path, err := exec.LookPath(name)
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%w: %s was not found; install it, or set distill.command to its path", ErrUnusable, name)
	}
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrUnusable, err)
	}
	return filepath.Abs(path)
}

// withOption adds a flag only if it has a value.
func withOption(args []string, flag, value string) []string {
	if value == "" {
		return args
	}
	return append(args, flag, value)
}

// readSettings lays one of an agent's files over settings, if the file exists.
func readSettings(path string, settings any) error {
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
	room := maxAnswerBytes - b.kept.Len()
	b.overflowed = b.overflowed || len(p) > room
	b.kept.Write(p[:min(len(p), room)])
	return len(p), nil
}

// lastLines returns the end of a program's complaint, on one line. Lines are
// kept whole, because the caller can only redact a secret that is not cut.
func lastLines(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	tail := strings.Join(lines[max(0, len(lines)-6):], " ")
	return cmp.Or(strings.Join(strings.Fields(tail), " "), "no message")
}
