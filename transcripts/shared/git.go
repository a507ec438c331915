package shared

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"hmem-import/transcripts/project"
)

// repository reads a clone through git.
//
// Only the listing of refs sees the clone's own git directory. Objects are read through an
// empty one that borrows them, so no setting of the clone applies: there is no remote to
// fetch a missing object from, and no program to run.
type repository struct {
	project.Project
	// refs maps names to commits. HEAD is that of the checkout.
	refs map[string]string
	// shallow has the commits whose parents the clone lacks.
	shallow []string
	sha256  bool
	// hasCode is set if it has a branch that is not Entire's.
	hasCode bool
}

const head = "HEAD"

func openRepository(ctx context.Context, p project.Project) (*repository, error) {
	r := &repository{Project: p, refs: map[string]string{}}
	if p.CommonDir == "" {
		return r, nil
	}
	gitDir := p.CommonDir
	if _, err := os.Stat(filepath.Join(p.Checkout, ".git")); p.Checkout != "" && err == nil {
		gitDir = filepath.Join(p.Checkout, ".git") // a linked worktree has its own HEAD
	}
	listed, err := output(gitCommand(ctx, gitDir, "for-each-ref", "--format=%(objectname) %(refname)",
		"refs/heads", "refs/remotes", checkpointRefs), "")
	if err != nil {
		return nil, fmt.Errorf("list the branches of %s: %w", p.Root, err)
	}
	// A repository without commits has no HEAD.
	if commit, err := output(gitCommand(ctx, gitDir, "rev-parse", "--quiet", "--verify", head), ""); err == nil {
		listed += strings.TrimSpace(commit) + " " + head
	}
	for line := range strings.Lines(listed) {
		commit, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch r.sha256 = len(commit) == 64; {
		case name == head, strings.HasSuffix(name, "/"+checkpointBranch), strings.HasPrefix(name, checkpointRefs):
			r.refs[name] = commit
		case !strings.HasSuffix(name, "/"+head):
			r.hasCode = true
		}
	}
	shallow, _ := os.ReadFile(filepath.Join(p.CommonDir, "shallow")) // most clones have none
	r.shallow = strings.Fields(string(shallow))
	return r, nil
}

func gitCommand(ctx context.Context, gitDir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", append([]string{"--no-pager", "--git-dir", gitDir}, args...)...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "GIT_") })
	// Before 2.45 git knows only the list of allowed protocols, which outranks every setting.
	cmd.Env = append(cmd.Env, "GIT_ALLOW_PROTOCOL=", "GIT_NO_LAZY_FETCH=1", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_LITERAL_PATHSPECS=1")
	return cmd
}

// command returns git on the clone's objects alone. Call done once it has ended.
func (r *repository) command(ctx context.Context, args ...string) (cmd *exec.Cmd, done func(), err error) {
	empty, err := os.MkdirTemp("", "hmem-git-")
	if err != nil {
		return nil, nil, err
	}
	done = func() { _ = os.RemoveAll(empty) } // it holds nothing of the clone
	// Git's own limits would let it take several hundred megabytes.
	config := "[core]\nbare = true\npackedGitWindowSize = 4m\npackedGitLimit = 24m\ndeltaBaseCacheLimit = 24m\n"
	if r.sha256 {
		config += "repositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256\n"
	}
	err = errors.Join(os.Mkdir(filepath.Join(empty, "refs"), 0o700),
		os.WriteFile(filepath.Join(empty, head), []byte("ref: refs/heads/none\n"), 0o600),
		os.WriteFile(filepath.Join(empty, "config"), []byte(config), 0o600))
	if err != nil {
		done()
		return nil, nil, err
	}
	cmd = gitCommand(ctx, empty, args...)
	cmd.Dir = empty
	cmd.Env = append(cmd.Env, "GIT_OBJECT_DIRECTORY="+filepath.Join(r.CommonDir, "objects"), "GIT_SHALLOW_FILE="+filepath.Join(r.CommonDir, "shallow"))
	return cmd, done, nil
}

// run gives git one line of input for each of lines, and returns what it printed.
func (r *repository) run(ctx context.Context, lines []string, args ...string) (string, error) {
	cmd, done, err := r.command(ctx, args...)
	if err != nil {
		return "", err
	}
	defer done()
	return output(cmd, strings.Join(append(lines, ""), "\n"))
}

var errNoGit = errors.New("git is not installed, and is needed to read Entire's checkpoints and who wrote a session")

// maxOutput bounds a listing: a few small trees that contain each other can name billions of files.
const maxOutput = 256 << 20

func output(cmd *exec.Cmd, input string) (string, error) {
	var complaint bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &complaint
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if errors.Is(err, exec.ErrNotFound) {
		return "", errNoGit
	} else if err != nil {
		return "", err
	}
	var printed strings.Builder
	if _, err = io.Copy(&printed, io.LimitReader(pipe, maxOutput)); printed.Len() == maxOutput {
		err = errors.New("git lists more than 256 MiB of names")
	}
	pipe.Close()
	if failure := cmd.Wait(); err == nil && failure != nil {
		err = fmt.Errorf("git: %w: %s", failure, label(complaint.String(), 300))
	}
	return printed.String(), err
}

// object is what git says of a name. Its id is empty if the clone lacks it.
type object struct {
	id   string
	size int64
}

func parseObject(line string) object {
	fields := strings.Fields(line)
	if len(fields) != 3 {
		return object{}
	}
	size, _ := strconv.ParseInt(fields[2], 10, 64) // git prints a number
	return object{id: fields[0], size: size}
}

// lookUp describes each of the named objects, without reading them.
func (r *repository) lookUp(ctx context.Context, names []string) (map[string]object, error) {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	printed, err := r.run(ctx, names, "cat-file", "--batch-check", "--buffer")
	objects := make(map[string]object, len(names))
	for i, line := range strings.SplitN(printed, "\n", len(names)) {
		objects[names[i]] = parseObject(line)
	}
	return objects, err
}

// blobReader reads objects one after another from one git process.
type blobReader struct {
	cmd  *exec.Cmd
	in   io.WriteCloser
	pipe io.ReadCloser
	out  *bufio.Reader
	done func()
}

func (r *repository) blobs(ctx context.Context) (*blobReader, error) {
	cmd, done, err := r.command(ctx, "cat-file", "--batch")
	if err != nil {
		return nil, err
	}
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err = errors.Join(inErr, outErr); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		done()
		return nil, err
	}
	return &blobReader{cmd: cmd, in: in, pipe: out, out: bufio.NewReader(out), done: done}, nil
}

// appendTo adds a blob and a line break to data. The caller has checked its size.
func (b *blobReader) appendTo(data []byte, blob object) ([]byte, error) {
	_, _ = io.WriteString(b.in, blob.id+"\n") // if git has ended, the reading fails too
	line, err := b.out.ReadString('\n')
	if err == nil && parseObject(line) == blob {
		start := len(data)
		data = slices.Grow(data, int(blob.size)+1)[:start+int(blob.size)+1]
		if _, err = io.ReadFull(b.out, data[start:]); err == nil {
			return data, nil
		}
	}
	return nil, fmt.Errorf("git cannot read the object %s: check the clone with `git fsck`", blob.id)
}

// Close ends the process.
func (b *blobReader) Close() {
	b.in.Close()
	b.pipe.Close()
	_ = b.cmd.Wait() // each read has had its own error
	b.done()
}

// A change is a regular file that a commit or a tree adds or alters.
type change struct{ path, blob string }

// parseChange reads a line of git's raw format. Links and submodules are no change.
func parseChange(line string) (change, bool) {
	details, path, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
	// A colon for each parent, then their modes and the new one, their blobs and the new one, and a status.
	fields, parents := strings.Fields(details), len(details)-len(strings.TrimLeft(details, ":"))
	if parents == 0 || len(fields) != 2*parents+3 || !strings.HasPrefix(fields[parents], "100") {
		return change{}, false
	}
	if unquoted, err := strconv.Unquote(path); err == nil {
		path = unquoted
	}
	return change{path: path, blob: fields[2*parents+1]}, true
}

// log calls yield with each change on the way to the tips, oldest first. The author is nil
// where a shallow clone ends, since that commit seems to add all that came before it.
func (r *repository) log(ctx context.Context, people *people, tips, paths []string, yield func(*author, change)) error {
	printed, err := r.run(ctx, tips, slices.Concat(r.mailmap(), []string{
		"log", "--stdin", "--reverse", "--author-date-order", "--root", "-c", "--raw", "--no-abbrev", "--no-renames", "--format=%x00%H%x00%at%x00%aN%x00%aE", "--",
	}, paths)...)
	var by *author
	for line := range strings.Lines(printed) {
		if fields := strings.Split(strings.TrimSuffix(line, "\n"), "\x00"); len(fields) == 5 {
			seconds, _ := strconv.ParseInt(fields[2], 10, 64) // a commit without a date is the oldest
			if by = nil; !slices.Contains(r.shallow, fields[1]) {
				by = &author{alias: people.add(fields[3], fields[4]), at: seconds}
			}
		} else if c, ok := parseChange(line); ok {
			yield(by, c)
		}
	}
	return err
}

// committed returns the paths that HEAD has, with options for git ls-tree.
func (r *repository) committed(ctx context.Context, options ...string) ([]string, error) {
	if r == nil || r.refs[head] == "" {
		return nil, nil
	}
	printed, err := r.run(ctx, nil, slices.Concat([]string{"ls-tree", "-r", "-z", "--name-only"}, options, []string{r.refs[head]})...)
	return strings.Split(printed, "\x00"), err
}

// mailmap returns the arguments that make git use the project's .mailmap.
func (r *repository) mailmap() []string {
	path := filepath.Join(r.Checkout, ".mailmap")
	if info, err := os.Lstat(path); r.Checkout != "" && err == nil && info.Mode().IsRegular() {
		return []string{"-c", "mailmap.file=" + path}
	}
	return []string{"-c", "mailmap.blob=" + r.refs[head] + ":.mailmap"}
}
