// Package app holds the use cases. Each takes plain options and returns a typed
// report; none prints, or knows of flags or terminals.
//
// A report's JSON tags are the output of --json. While it runs, a use case reaches the user
// only through App.Notify, App.Progress and a function in its options for each question.
// One that did part of its work returns its report together with a [PartialError].
package app

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"hmem-import/cmd/internal/config"
	"hmem-import/cmd/internal/hooks"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

// App is what the use cases share. Each part is built on first use, so that a
// quit hook pays for nothing it does not need.
type App struct {
	// Dir is the directory to act in; empty for the working directory.
	Dir string
	// Assign adds to the setting "assign".
	Assign map[string]string
	Stdin  io.Reader
	// Notify, if set, receives each warning and hint as it arises.
	Notify func(message string)
	// Progress, if set, follows a long step. An empty step ends the last one.
	Progress func(step string, done, total int)

	stateDir string
	hooks    hooks.State

	// mutex guards the caches, which the loader's goroutines read.
	mutex          sync.Mutex
	settingsByRoot map[checkouts]*config.Settings
	redactors      map[checkouts]*redact.Redactor

	// assigned maps recorded paths, and ids of sessions that have none, to directories.
	assigned  map[string]string
	resolver  *project.Resolver
	followed  *followed
	manifests map[manifest.Mode]*manifest.Manifest
	// met holds the projects of the histories that were read, and logWarnings what has been said of sync.dir.
	met         []project.Project
	logWarnings []string
	hinted      []string
	listings    listings
}

// Open finds the home and state folders. Call it before any use case, and Close after.
func (a *App) Open() (err error) {
	if err := config.EnsureHome(); err != nil {
		return err
	}
	if a.stateDir, err = config.StateDir(); err != nil {
		return fmt.Errorf("find the state folder: %w", err)
	}
	a.hooks = hooks.In(a.stateDir, Agents)
	return nil
}

// child returns an App that acts in dir, reads the settings afresh and notifies nobody.
func (a *App) child(dir string) *App {
	return &App{Dir: dir, Assign: a.Assign, Stdin: strings.NewReader(""), stateDir: a.stateDir, hooks: a.hooks}
}

// quiet returns an App for the same place that notifies nobody. Close it too.
func (a *App) quiet() *App {
	quiet := a.child(a.Dir)
	quiet.assigned, quiet.resolver, quiet.followed = a.assigned, a.resolver, a.followed
	return quiet
}

func (a *App) hintf(format string, args ...any) {
	if a.Notify != nil {
		a.Notify(fmt.Sprintf(format, args...))
	}
}

func (a *App) warnf(format string, args ...any) { a.hintf("warning: "+format, args...) }

func (a *App) progress(step string, done, total int) {
	if a.Progress != nil {
		a.Progress(step, done, total)
	}
}

// project returns the project of the working directory. The first call makes the
// resolver, with the user's assignments and the moves that the manifest knows of.
func (a *App) project() (project.Project, error) {
	dir, err := filepath.Abs(project.ExpandHome(a.Dir))
	if err != nil {
		return project.Project{}, err
	}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return project.Project{}, UsageErrorf("-C %s is not a directory", a.Dir)
	}
	if a.resolver == nil {
		settings, err := a.settingsFor(project.Project{})
		if err != nil {
			return project.Project{}, err
		}
		a.assigned = map[string]string{}
		maps.Copy(a.assigned, settings.Assign)
		for recorded, dir := range a.Assign {
			if a.assigned[recorded], err = filepath.Abs(project.ExpandHome(dir)); err != nil {
				return project.Project{}, err
			}
		}
		a.resolver = project.NewResolver(a.assigned)
		a.followMoves(project.DiskSpelling(dir), settings)
	}
	return a.resolver.Resolve(project.DiskSpelling(dir)), nil
}

// here returns the project of the working directory, and its settings.
func (a *App) here() (project.Project, *config.Settings, error) {
	current, err := a.project()
	if err != nil {
		return current, nil, err
	}
	settings, err := a.settingsFor(current)
	return current, settings, err
}

// settingsFor returns a project's settings; for the zero project, the user's.
func (a *App) settingsFor(p project.Project) (*config.Settings, error) {
	return cached(&a.mutex, &a.settingsByRoot, checkoutsOf(p), func(in checkouts) (*config.Settings, error) {
		return config.Load(Agents, in.main, in.own)
	})
}

// checkouts are where a project's settings files are. A linked worktree's branch
// may have an exclusion or a pattern that the main checkout lacks.
type checkouts struct{ main, own string }

func checkoutsOf(p project.Project) checkouts {
	if p.Checkout != "" && filepath.Base(p.CommonDir) != ".git" {
		return checkouts{own: p.Checkout} // a bare repository has no files of its own
	}
	return checkouts{main: p.Clone().Root, own: p.Checkout}
}

// redactorFor returns the built-in rules with the user's and the project's patterns.
func (a *App) redactorFor(p project.Project) (*redact.Redactor, error) {
	settings, err := a.settingsFor(p)
	if err != nil {
		return nil, err
	}
	return cached(&a.mutex, &a.redactors, checkoutsOf(p), func(checkouts) (*redact.Redactor, error) {
		return redact.New(config.Strings(settings.Redact.Patterns))
	})
}

// redactor returns the rules of the working directory's project.
func (a *App) redactor() (*redact.Redactor, error) {
	current, err := a.project()
	if err != nil {
		return nil, err
	}
	return a.redactorFor(current)
}

// manifest opens the manifest, once for each mode. The app closes it.
func (a *App) manifest(ctx context.Context, mode manifest.Mode) (*manifest.Manifest, error) {
	if _, err := a.project(); err != nil {
		return nil, err
	}
	opened := false
	m, err := cached(&a.mutex, &a.manifests, mode, func(mode manifest.Mode) (*manifest.Manifest, error) {
		opened = true
		return a.openFollowed(ctx, mode)
	})
	if err == nil && opened {
		err = a.syncDecisions(ctx, m, false)
	}
	return m, err
}

func (a *App) manifestPath() string { return filepath.Join(a.stateDir, "manifest.db") }

// Close shares what has been decided, and closes the manifest.
func (a *App) Close() {
	if m := a.manifests[manifest.ReadWrite]; m != nil {
		if err := a.syncDecisions(context.Background(), m, true); err != nil {
			a.warnf("%v; the next command tries again", err)
		}
	}
	for _, m := range a.manifests {
		if err := m.Close(); err != nil {
			a.warnf("close %s: %v", m.Path(), err)
		}
	}
}

func cached[K comparable, V any](mutex *sync.Mutex, cache *map[K]V, key K, build func(K) (V, error)) (V, error) {
	mutex.Lock()
	defer mutex.Unlock()
	if value, ok := (*cache)[key]; ok {
		return value, nil
	}
	value, err := build(key)
	if err != nil {
		return value, err
	}
	if *cache == nil {
		*cache = map[K]V{}
	}
	(*cache)[key] = value
	return value, nil
}

// loader reads sessions for display: redacted, but with no opt-out applied.
func (a *App) loader() transcripts.Loader {
	return transcripts.Loader{Redactor: a.redactorFor, Projects: a.resolver}
}

// UsageError is a mistake in what the user asked for.
type UsageError struct{ error }

// UsageErrorf formats a [UsageError].
func UsageErrorf(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }

// PartialError means that some sessions, documents or entries failed while the
// rest were done.
type PartialError struct{ error }

// PartialErrorf formats a [PartialError].
func PartialErrorf(format string, args ...any) error {
	return PartialError{fmt.Errorf(format, args...)}
}
