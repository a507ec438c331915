// Package logsync keeps the manifest and the decision logs in step. Start with [Log.Sync].
//
// Commands change the manifest as ever. Whatever then differs from the last record of
// its subject is a new decision (write.go), so a crash between the two costs nothing.
// A later record from elsewhere changes the manifest (replay.go), and never a user's file or a server.
package logsync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"hmem-import/curate"
	"hmem-import/decisions"
	"hmem-import/internal/safefile"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

// Log is the decision logs of one command.
type Log struct {
	// Manifest also says whether this is a dry run, which sees the decisions and writes no file.
	Manifest *manifest.Manifest
	// SyncDir is the folder that machines share, if any. A relative one is in the checkout of Here.
	SyncDir string
	Here    project.Project
	// Others are further projects that the command has met.
	Others   []project.Project
	Projects *project.Resolver
	// Redactor returns a project's rules, or the user's for the zero project.
	Redactor func(project.Project) (*redact.Redactor, error)
	// OptedOut reports whether a whole project is, and SessionOptedOut whether one session is.
	OptedOut        func(project.Project) bool
	SessionOptedOut func(transcripts.Placed) bool
	// ExcludedSessions and ExcludedPaths are as the settings give them.
	ExcludedSessions, ExcludedPaths []string
	// Warn is told of lines that cannot be read and of trouble with the shared folder, which stop no command.
	Warn func(error)
}

func (l *Log) stateDir() string { return filepath.Dir(l.Manifest.Path()) }

// OwnDir returns the folder of this machine's own log.
func (l *Log) OwnDir() string { return filepath.Join(l.stateDir(), "decisions") }

func (l *Log) receivedDir() string { return filepath.Join(l.OwnDir(), "received") }

func (l *Log) writesFiles() bool { return l.Manifest.Mode() == manifest.ReadWrite }

func (l *Log) inRepository() bool { return l.SyncDir != "" && !filepath.IsAbs(l.SyncDir) }

// SharedDir returns the folder that SyncDir means here, or "" with the reason if there is one.
func (l *Log) SharedDir() (string, error) {
	if l.inRepository() {
		if l.Here.Checkout == "" || l.Here.Gone {
			return "", nil
		}
		dir := filepath.Join(project.RealPath(l.Here.Checkout), l.SyncDir)
		for part := dir; len(part) > len(dir)-len(l.SyncDir); part = filepath.Dir(part) {
			if info, err := os.Lstat(part); err == nil && !info.IsDir() {
				return "", fmt.Errorf("%s is a link or a file, so decisions stay on this machine: make it a plain folder", part)
			}
		}
		return dir, nil
	}
	if l.SyncDir == "" {
		return "", nil
	}
	// The folder is made if need be, but not the drive or the synced folder that should hold it.
	info, err := os.Stat(l.SyncDir)
	if _, linkErr := os.Lstat(l.SyncDir); linkErr != nil {
		info, err = os.Stat(filepath.Dir(l.SyncDir))
	}
	if err != nil || !info.IsDir() {
		return "", fmt.Errorf("there is no folder %s: mount or create it. Until then your decisions are kept on this machine, and those of others wait", l.SyncDir)
	}
	return l.SyncDir, nil
}

// Write logs what has been decided. The caller holds the inbox's lock.
func (l *Log) Write(ctx context.Context) error {
	if logged, err := l.Manifest.HasLogStamp(ctx); logged || err != nil || !l.writesFiles() {
		return err
	}
	p, err := l.newPass(ctx)
	if err != nil {
		return err
	}
	return p.write(ctx)
}

// Sync logs what has been decided, takes in what the logs say, and erases withdrawn text from
// them. With share it also copies this machine's records to the shared folder, which should
// wait until opt-outs have been applied. If nothing has changed, it reads no log.
func (l *Log) Sync(ctx context.Context, share bool) error {
	dir, err := l.SharedDir()
	if err != nil {
		l.Warn(fmt.Errorf("sync.dir: %w", err))
	}
	if err := l.noteArrivals(ctx); err != nil {
		return err
	}
	place, stamp := l.stamp(dir)
	if stored, err := l.Manifest.LogStamp(ctx, place); err != nil || stored == stamp || stored == unshared+stamp && !share {
		return err
	}
	if !l.writesFiles() {
		_, err := l.syncOnce(ctx, dir, false)
		return err
	}
	unlock, err := l.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	// Only a pass that changed nothing shows that all is in step.
	for range 3 {
		_, stamp = l.stamp(dir)
		if err := l.Manifest.BeginLogStamp(ctx, place); err != nil {
			return err
		}
		p, err := l.syncOnce(ctx, dir, share)
		// No stamp covers the file that an undo from elsewhere waits for.
		if err != nil || p.failed || !p.changed && len(p.undoneElsewhere) > 0 {
			return err
		}
		if p.unshared {
			stamp = unshared + stamp
		}
		if !p.changed {
			return l.Manifest.SetLogStamp(ctx, place, stamp)
		}
	}
	return nil
}

// unshared marks a stamp that was taken while records still had to be shared.
const unshared = "unshared "

func (l *Log) lock(ctx context.Context) (unlock func(), err error) {
	if !l.writesFiles() {
		return func() {}, nil
	}
	return safefile.Lock(ctx, filepath.Join(l.stateDir(), curate.LockName))
}

// stamp names the projects that the command has met, and all else that a pass depends on.
func (l *Log) stamp(dir string) (place, stamp string) {
	rules := map[string]string{}
	for _, p := range append([]project.Project{{}, l.Here}, l.Others...) {
		if _, known := rules[p.Root]; !known {
			redactor, err := l.Redactor(p)
			if rules[p.Root] = ""; err == nil {
				rules[p.Root] = redactor.Version()
			}
			if p.IsShallow() { // what was decided under its first commit is waiting
				rules[p.Root] += " shallow"
			}
		}
	}
	own := decisions.Stamp(l.OwnDir())
	place = decisions.Hash(append(slices.Sorted(maps.Keys(rules)), dir)...)
	return place, decisions.Hash(own, decisions.Stamp(dir), fmt.Sprint(rules, l.ExcludedSessions, l.ExcludedPaths, l.OptedOut(l.Here)))
}

func (l *Log) syncOnce(ctx context.Context, dir string, share bool) (*pass, error) {
	p, err := l.newPass(ctx)
	if err != nil {
		return nil, err
	}
	if err := p.readOwn(); err != nil {
		return nil, err
	}
	p.forgetLostRecords()
	if err := p.write(ctx); err != nil {
		return nil, err
	}
	if p.changed && l.writesFiles() {
		if err := p.readOwn(); err != nil {
			return nil, err
		}
	}
	p.readShared(dir)
	p.warnOfUnread()
	if err := p.erase(); err != nil {
		return nil, err
	}
	if err := p.replay(ctx); err != nil {
		return nil, err
	}
	if err := p.keepReceived(); err != nil {
		return nil, err
	}
	if records := p.missingFromShared(); dir != "" && len(records) > 0 {
		if p.unshared = !share; share {
			p.changed = true
			p.warnIf(p.share(dir, records))
		}
	}
	return p, nil
}

// noteArrivals finds the changes of other machines that have reached the files here.
func (l *Log) noteArrivals(ctx context.Context) error {
	arrived := func() (rows []*manifest.Promotion, err error) {
		awaited, err := l.Manifest.Journal(ctx, true)
		for i := range awaited {
			if row := &awaited[i]; curate.HasArrived(row) {
				row.Arrival, rows = manifest.Arrived, append(rows, row)
			}
		}
		return rows, err
	}
	if rows, err := arrived(); len(rows) == 0 || err != nil {
		return err
	}
	unlock, err := l.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	rows, err := arrived()
	return cmp.Or(err, l.Manifest.SaveLogChanges(ctx, manifest.LogChanges{Promotions: rows}))
}

// Summary says what the logs hold.
type Summary struct {
	// Decisions counts this machine's, and Unshared those that the shared folder lacks.
	Decisions int `json:"decisions"`
	Unshared  int `json:"unshared"`
	// SyncDir is the shared folder, and Logs the number of logs in it.
	SyncDir string `json:"sync_dir"`
	Logs    int    `json:"logs"`
	// Unread gives file and line of each record that is damaged, or of a later release.
	Unread []string `json:"unread"`
	// UndoneElsewhere names the candidates that another machine has undone, and that a global file here still has.
	UndoneElsewhere []string `json:"undone_elsewhere"`
	// Problem says why decisions are not being shared.
	Problem string `json:"problem"`
}

// Summarize reads the logs, and changes nothing.
func (l *Log) Summarize(ctx context.Context) (Summary, error) {
	quiet, summary := *l, Summary{}
	var problems []error
	quiet.Warn = func(err error) { problems = append(problems, errors.Unwrap(err)) }
	p, err := quiet.newPass(ctx)
	if err == nil {
		err = p.readOwn()
	}
	if err != nil {
		return summary, err
	}
	dir, err := l.SharedDir()
	if summary.SyncDir = dir; err != nil {
		summary.SyncDir, problems = l.SyncDir, append(problems, err)
	}
	p.readShared(dir)
	for _, r := range decisions.Latest(p.own.Records()) {
		if r.Kind == decisions.KindCandidate || r.Kind == decisions.KindForget {
			summary.Decisions++
		}
	}
	if summary.SyncDir != "" {
		summary.Unshared = len(slices.DeleteFunc(p.missingFromShared(), func(r *decisions.Record) bool {
			return r.Kind != decisions.KindCandidate && r.Kind != decisions.KindForget
		}))
	}
	summary.Logs = p.shared.Logs()
	for _, r := range p.undoneElsewhere {
		if candidate := p.bySubject[r.Of]; candidate != nil {
			summary.UndoneElsewhere = append(summary.UndoneElsewhere, candidate.Local)
		}
	}
	summary.UndoneElsewhere = slices.Compact(slices.Sorted(slices.Values(summary.UndoneElsewhere)))
	for _, at := range p.unread() {
		summary.Unread = append(summary.Unread, fmt.Sprintf("%s:%d", at.Path, at.Line))
	}
	if err := errors.Join(problems...); err != nil {
		summary.Problem = err.Error()
	}
	return summary, nil
}
