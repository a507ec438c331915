package hooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"hmem-import/internal/safefile"
	"hmem-import/transcripts"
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

	content string
}

// PlanInstall says what would put the hook and /memory-review into each site.
func PlanInstall(sites []Site) []Change {
	var changes []Change
	for _, site := range sites {
		for _, file := range integrations[site.Agent].files {
			change := Change{Agent: site.Agent, Path: filepath.Join(site.folder(), file.path), content: file.content()}
			change.Action, change.Reason = site.inspect(change.Path, change.content)
			changes = append(changes, change)
		}
	}
	return changes
}

// PlanUninstall lists the files of ours that are in the sites.
func PlanUninstall(sites []Site) []Change {
	var changes []Change
	for _, change := range PlanInstall(sites) {
		if change.Action == Update || change.Action == Unchanged {
			change.Action = Remove
			changes = append(changes, change)
		}
	}
	return changes
}

func (s Site) inspect(path, want string) (action Action, reason string) {
	// A link that came with a clone could lead anywhere.
	if s.Repo != "" && !project.Within(project.RealPath(path), project.RealPath(s.Repo)) {
		return Refused, "a link leads it out of the repository: remove the link, or install for the user"
	}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return Add, ""
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return Refused, "something that is not a file is in the way: move it away"
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return Refused, err.Error()
	}
	// Git or an editor may have changed the line endings.
	decoded := textfile.Decode(data)
	switch text := strings.ReplaceAll(string(decoded), "\r\n", "\n"); {
	case text == want:
		return Unchanged, ""
	case strings.Contains(text, signature):
		return Update, ""
	}
	return Refused, "the file is not ours: rename or remove it to get ours"
}

// A Choice is the model that `hook install` was given for one agent's sessions.
type Choice struct {
	Extractor string `json:"extractor"`
	Model     string `json:"model,omitempty"`
	Thinking  string `json:"thinking,omitempty"`
	BaseURL   string `json:"base_url,omitempty"`
}

// installs is the content of installs.json. It is the user's alone, so that a hook
// that arrives with a clone cannot choose a model to spend money on.
type installs struct {
	Choices map[transcripts.Agent]Choice `json:"choices"`
	// Sites holds the agent of each folder that has the hook.
	Sites map[string]transcripts.Agent `json:"sites"`
	// Made are the folders that did not exist before.
	Made []string `json:"made"`
}

func (s State) installs() (installs, error) {
	file := s.path("installs.json")
	record := installs{Choices: map[transcripts.Agent]Choice{}, Sites: map[string]transcripts.Agent{}}
	if err := readJSON(file, &record); err != nil {
		return record, fmt.Errorf("read %s: %w; delete it and run `hmem-import hook install` again", file, err)
	}
	return record, nil
}

// Choice returns the model chosen for an agent's sessions. It is zero if none was.
func (s State) Choice(agent transcripts.Agent) (Choice, error) {
	record, err := s.installs()
	return record.Choices[agent], err
}

// Install carries out [PlanInstall]. A zero choice keeps the earlier one.
func (s State) Install(ctx context.Context, sites []Site, choice Choice) error {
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
		record.Sites[site.folder()] = site.Agent
		if choice != (Choice{}) {
			record.Choices[site.Agent] = choice
		}
	}
	changes := slices.DeleteFunc(PlanInstall(sites), func(c Change) bool { return c.Action != Add && c.Action != Update })
	for _, change := range changes {
		for dir := filepath.Dir(change.Path); !exists(dir) && !slices.Contains(record.Made, dir); dir = filepath.Dir(dir) {
			record.Made = append(record.Made, dir)
		}
	}
	if err := errors.Join(writeJSON(s.path("installs.json"), record), s.linkProgram()); err != nil {
		return err
	}
	for _, change := range changes {
		if err := os.MkdirAll(filepath.Dir(change.Path), 0o755); err != nil {
			return err
		}
		if err := safefile.Replace(change.Path, []byte(change.content), 0o644); err != nil {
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

// Uninstall carries out [PlanUninstall], and removes the folders that were made for
// those files if they are empty again.
func (s State) Uninstall(ctx context.Context, sites []Site) error {
	for _, change := range PlanUninstall(sites) {
		if err := removeIfThere(change.Path); err != nil {
			return err
		}
		// A folder that bears our name is ours even if the record of it is lost.
		if dir := filepath.Dir(change.Path); slices.Contains([]string{"memory-review", "hmem-import-tui"}, filepath.Base(dir)) {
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
		if !slices.Contains(slices.Collect(maps.Values(record.Sites)), site.Agent) {
			delete(record.Choices, site.Agent)
		}
	}
	// Children come first. A folder that holds anything stays.
	slices.Sort(record.Made)
	for _, dir := range slices.Backward(record.Made) {
		_ = syscall.Rmdir(dir)
	}
	record.Made = slices.DeleteFunc(record.Made, func(dir string) bool { return !exists(dir) })
}
