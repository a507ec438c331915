package hooks

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"hmem-import/internal/safefile"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/textfile"
)

// An Action is what installing or uninstalling does to a file.
type Action string

// The actions.
const (
	Add       Action = "add"
	Update    Action = "update"
	Remove    Action = "remove"
	Unchanged Action = "unchanged"
	// Refused marks a file that is not ours to touch.
	Refused Action = "refused"
)

// A Change is one file of a plan.
type Change struct {
	Agent  transcripts.Agent `json:"agent"`
	Path   string            `json:"path"`
	Action Action            `json:"action"`
	Reason string            `json:"reason,omitempty"`

	// before and after are the file's content, nil where there is none.
	before, after []byte
	// ours says that something of ours is in the file.
	ours bool
	// empty lists what was empty in a shared file before we wrote to it.
	empty []jsontext.Pointer
}

// A Site is one agent's folder: the user's, or the one in a repository.
type Site struct {
	Agent agent.Agent
	// Repo is the top of the working tree, or empty for the user's folder.
	Repo string
}

// Name returns the agent's name.
func (s Site) Name() transcripts.Agent { return s.Agent.Agent() }

func (s Site) folder() string { return s.Agent.Hook(s.Repo).Folder }

// files have absolute paths.
func (s Site) files() []agent.HookFile {
	hook := s.Agent.Hook(s.Repo)
	for i, file := range hook.Files {
		if !filepath.IsAbs(file.Path) {
			hook.Files[i].Path = filepath.Join(hook.Folder, file.Path)
		}
	}
	return hook.Files
}

// Unsupported says why no hook can be installed on a system, if none can. Every agent's hook
// goes through a Unix shell and hides its failures, so one that cannot run would never be noticed.
func Unsupported(goos string) error {
	if goos == "windows" {
		return errors.New("the hooks need a Unix shell, and cannot run on Windows; run `hmem-import distill` yourself, or use hmem-import and your agents inside WSL")
	}
	return nil
}

// Found reports whether an agent is on PATH or has been used on this machine.
func Found(a agent.Agent) bool {
	_, err := exec.LookPath(string(a.Agent()))
	return err == nil || agent.Used(a)
}

// PlanInstall says what would put the hook and /memory-review into each site.
func (s State) PlanInstall(sites []Site) []Change {
	record, _ := s.installs() // Install reports a damaged record.
	var changes []Change
	for _, site := range sites {
		for _, file := range site.files() {
			change := site.plan(file, record.Empty[file.Path], true)
			if !slices.ContainsFunc(changes, func(c Change) bool { return c.Path == change.Path }) {
				changes = append(changes, change)
			}
		}
	}
	return changes
}

// PlanUninstall lists the files in the sites that hold something of ours, apart from
// those that another agent still needs.
func (s State) PlanUninstall(sites []Site) []Change {
	record, _ := s.installs()
	var changes []Change
	for _, site := range sites {
		for _, file := range site.files() {
			needed := slices.ContainsFunc(s.agents, func(a agent.Agent) bool {
				other := Site{a, site.Repo}
				return !slices.ContainsFunc(sites, func(s Site) bool { return s.Name() == a.Agent() }) && other.lists(file.Path) && s.isInstalled(other)
			})
			change := site.plan(file, record.Empty[file.Path], false)
			if change.ours && !needed && !slices.ContainsFunc(changes, func(c Change) bool { return c.Path == change.Path }) {
				changes = append(changes, change)
			}
		}
	}
	return changes
}

func (s Site) lists(path string) bool {
	return slices.ContainsFunc(s.files(), func(file agent.HookFile) bool { return file.Path == path })
}

// isInstalled goes by the files that no other agent has.
func (s State) isInstalled(site Site) bool {
	return slices.ContainsFunc(site.files(), func(file agent.HookFile) bool {
		return site.plan(file, nil, false).ours &&
			!slices.ContainsFunc(s.agents, func(a agent.Agent) bool { return a.Agent() != site.Name() && Site{a, site.Repo}.lists(file.Path) })
	})
}

// InstalledSince returns, for each agent that has the hook for the user or in repo, when it got it.
func (s State) InstalledSince(repo string) map[transcripts.Agent]time.Time {
	record, _ := s.installs() // Health reports a damaged record.
	since := map[transcripts.Agent]time.Time{}
	for _, a := range s.agents {
		for _, site := range []Site{{a, repo}, {a, ""}} {
			if at := record.since(site); !at.IsZero() {
				since[a.Agent()] = at
			}
		}
	}
	return since
}

// since returns when a site got the hook, or zero if it has none. A hook from a clone or an
// earlier release has no recorded time, and goes by a file that nobody else writes.
func (record *installs) since(site Site) time.Time {
	files := site.files()
	if !site.plan(files[0], nil, false).ours {
		return time.Time{}
	}
	if at, recorded := record.Since[site.folder()]; recorded {
		return at
	}
	for _, file := range files {
		if info, err := os.Stat(file.Path); err == nil && !file.Shared && site.plan(file, nil, false).ours {
			return info.ModTime()
		}
	}
	return time.Time{}
}

// Obstacle says why the hook itself, which is the first of the files, cannot be written, if it cannot.
func (s Site) Obstacle() string { return s.plan(s.files()[0], nil, true).Reason }

// plan says how to put ours into a file, or take it out.
func (s Site) plan(file agent.HookFile, empty []jsontext.Pointer, install bool) Change {
	change := Change{Agent: s.Name(), Path: file.Path, empty: empty}
	var err error
	switch change.before, err = s.read(file.Path); {
	case err != nil:
	case file.Shared:
		err = change.planEntries(expand(file), install)
	default:
		err = change.planFile(expand(file), install)
	}
	if err != nil {
		change.Action, change.Reason = Refused, err.Error()
	}
	return change
}

func (s Site) read(path string) ([]byte, error) {
	// A link that came with a clone could lead anywhere.
	if s.Repo != "" && !project.Within(project.RealPath(path), project.RealPath(s.Repo)) {
		return nil, errors.New("a link leads it out of the repository: remove the link, or install for the user")
	}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, errors.New("something that is not a file is in the way: move it away")
	}
	return os.ReadFile(path)
}

func (c *Change) planFile(want string, install bool) error {
	// Git or an editor may have changed the line endings.
	text := strings.ReplaceAll(string(textfile.Decode(c.before)), "\r\n", "\n")
	switch c.ours = strings.Contains(text, signature); {
	case c.before != nil && !c.ours:
		return errors.New("the file is not ours: rename or remove it to get ours")
	case !install:
		c.Action = Remove
	case text == want:
		c.Action = Unchanged
	case c.ours:
		c.Action, c.after = Update, []byte(want)
	default:
		c.Action, c.after = Add, []byte(want)
	}
	return nil
}

func (c *Change) planEntries(want string, install bool) error {
	file, err := parseShared(c.Path, c.before)
	ours, oursErr := parseShared(c.Path, []byte(want))
	if err := cmp.Or(err, oursErr); err != nil {
		return err
	}
	if c.ours = len(file.entries()) > 0; install && file.hasSameEntries(ours) {
		c.Action = Unchanged
		return nil
	}
	if !c.ours && c.before != nil {
		c.empty = file.emptyPlaces()
	} else if !c.ours {
		c.empty = nil
	}
	onlyOurs := remove(&file.root, "", c.empty)
	switch {
	case !install && onlyOurs && slices.Contains(c.empty, wholeFile):
		c.Action, c.after = Update, slices.Concat(file.bom, file.root.BeforeExtra, file.root.AfterExtra)
	case !install && onlyOurs && !bytes.Contains(file.bytes(), []byte("/")): // A comment is the user's.
		c.Action = Remove
	case !install:
		c.Action, c.after = Update, file.bytes()
	case c.before == nil:
		c.Action, c.after = Add, ours.bytes()
	default:
		err = merge(&file.root, &ours.root, "")
		c.Action, c.after = Update, file.bytes()
	}
	return err
}

func (c Change) apply() error {
	switch c.Action {
	case Remove:
		return removeIfThere(c.Path)
	case Add, Update:
		if err := os.MkdirAll(filepath.Dir(c.Path), 0o755); err != nil {
			return err
		}
		return safefile.ReplaceIf(c.Path, c.before, c.after, 0o644)
	}
	return nil
}

// ModelSettings name the model that `hook install` was given for one agent's sessions.
type ModelSettings struct {
	Extractor string `json:"extractor"`
	Model     string `json:"model,omitempty"`
	Thinking  string `json:"thinking,omitempty"`
	BaseURL   string `json:"base_url,omitempty"`
}

// installs is the content of installs.json. It is the user's alone, so that a hook
// that arrives with a clone cannot choose a model to spend money on.
type installs struct {
	Models map[transcripts.Agent]ModelSettings `json:"choices"`
	// Sites holds the agent of each folder that has the hook.
	Sites map[string]transcripts.Agent `json:"sites"`
	// Since holds when each of those folders got it.
	Since map[string]time.Time `json:"since,omitempty"`
	// Made are the folders that did not exist before.
	Made []string `json:"made"`
	// Empty holds, for each shared file, what was empty before, and so must stay.
	Empty map[string][]jsontext.Pointer `json:"empty,omitempty"`
}

func (s State) installs() (installs, error) {
	file := s.path("installs.json")
	record := installs{
		Models: map[transcripts.Agent]ModelSettings{}, Sites: map[string]transcripts.Agent{},
		Since: map[string]time.Time{}, Empty: map[string][]jsontext.Pointer{},
	}
	if err := readJSON(file, &record); err != nil {
		return record, fmt.Errorf("read %s: %w; delete it and run `hmem-import hook install` again", file, err)
	}
	return record, nil
}

// ModelFor returns the model chosen for an agent's sessions. It is zero if none was.
func (s State) ModelFor(name transcripts.Agent) (ModelSettings, error) {
	record, err := s.installs()
	return record.Models[name], err
}

// Install carries out [State.PlanInstall]. A zero model keeps the earlier one.
func (s State) Install(ctx context.Context, sites []Site, model ModelSettings) error {
	unlock, err := safefile.Lock(ctx, s.path("installs.lock"))
	if err != nil {
		return err
	}
	defer unlock()
	record, err := s.installs()
	if err != nil {
		return err
	}
	for _, site := range sites {
		record.Sites[site.folder()] = site.Name()
		record.Since[site.folder()] = cmp.Or(record.since(site), time.Now())
		if model != (ModelSettings{}) {
			record.Models[site.Name()] = model
		}
	}
	changes := slices.DeleteFunc(s.PlanInstall(sites), func(c Change) bool { return c.Action != Add && c.Action != Update })
	for _, change := range changes {
		if delete(record.Empty, change.Path); change.empty != nil {
			record.Empty[change.Path] = change.empty
		}
		for dir := filepath.Dir(change.Path); !exists(dir) && !slices.Contains(record.Made, dir); dir = filepath.Dir(dir) {
			record.Made = append(record.Made, dir)
		}
	}
	if err := errors.Join(writeJSON(s.path("installs.json"), record), s.linkProgram()); err != nil {
		return err
	}
	for _, change := range changes {
		if err := change.apply(); err != nil {
			return err
		}
	}
	return nil
}

func (s State) programLink() string { return s.path("hmem-import") }

func (s State) linkProgram() error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	fresh := s.programLink() + ".new"
	if err := cmp.Or(removeIfThere(fresh), os.Symlink(program, fresh)); err != nil {
		return err
	}
	return safefile.Publish(fresh, s.programLink())
}

// Uninstall carries out [State.PlanUninstall], and removes the folders that were made for
// those files if they are empty again.
func (s State) Uninstall(ctx context.Context, sites []Site) error {
	for _, change := range s.PlanUninstall(sites) {
		if err := change.apply(); err != nil {
			return err
		}
		// A folder that bears our name is ours even if the record of it is lost.
		if dir := filepath.Dir(change.Path); filepath.Base(dir) == "memory-review" || strings.HasPrefix(filepath.Base(dir), "hmem-import") {
			_ = syscall.Rmdir(dir)
		}
	}
	if !exists(s.path("installs.json")) {
		return nil
	}
	unlock, err := safefile.Lock(ctx, s.path("installs.lock"))
	if err != nil {
		return err
	}
	defer unlock()
	record, err := s.installs()
	if err != nil {
		return err
	}
	record.forget(sites)
	return writeJSON(s.path("installs.json"), record)
}

func (record *installs) forget(sites []Site) {
	for _, site := range sites {
		delete(record.Sites, site.folder())
		delete(record.Since, site.folder())
		if !slices.Contains(slices.Collect(maps.Values(record.Sites)), site.Name()) {
			delete(record.Models, site.Name())
		}
	}
	// Children come first. A folder that holds anything stays.
	slices.Sort(record.Made)
	for _, dir := range slices.Backward(record.Made) {
		_ = syscall.Rmdir(dir)
	}
	record.Made = slices.DeleteFunc(record.Made, func(dir string) bool { return !exists(dir) })
}
