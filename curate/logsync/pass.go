package logsync

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"hmem-import/curate"
	"hmem-import/curate/agentsmd"
	"hmem-import/decisions"
	"hmem-import/inbox"
	"hmem-import/inbox/markdown"
	"hmem-import/manifest"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

// pass is one comparison of the manifest with the logs.
type pass struct {
	*Log
	all        []manifest.Candidate
	candidates map[string]*manifest.Candidate
	entries    map[string]*manifest.InboxEntry
	journal    []*manifest.Promotion
	rowsOf     map[string][]*manifest.Promotion // by candidate
	rows       map[string]*manifest.Promotion   // by rowID
	queued     map[string]bool                  // notes, by document
	// bySubject and byLocal hold the same: the second by the id of the candidate or row.
	bySubject, byLocal map[string]*manifest.Logged

	own, shared, received *decisions.Folder
	// records are those of these folders that may be used, this machine's first.
	records []*decisions.Record
	isOwn   map[string]bool // by id
	latest  map[string]*decisions.Record
	// undoneElsewhere are promotions to this machine's global files that another has undone.
	undoneElsewhere []*decisions.Record

	byRoot map[string]*projectInfo
	byID   map[string]*projectInfo

	// changed says that something was written, failed that something could not be, and unshared that it waits.
	changed, failed, unshared bool
}

func (l *Log) newPass(ctx context.Context) (*pass, error) {
	p := &pass{
		Log: l, candidates: map[string]*manifest.Candidate{}, entries: map[string]*manifest.InboxEntry{},
		rowsOf: map[string][]*manifest.Promotion{}, rows: map[string]*manifest.Promotion{},
		bySubject: map[string]*manifest.Logged{}, byLocal: map[string]*manifest.Logged{},
		byRoot: map[string]*projectInfo{}, byID: map[string]*projectInfo{}, shared: &decisions.Folder{},
	}
	// These reads are short, and the driver pays for each row that can be cancelled.
	ctx = context.WithoutCancel(ctx)
	var err error
	if p.all, err = l.Manifest.AllBareCandidates(ctx); err != nil {
		return nil, err
	}
	if p.queued, err = l.Manifest.QueuedNotes(ctx); err != nil {
		return nil, err
	}
	entries, entriesErr := l.Manifest.InboxEntries(ctx)
	journal, journalErr := l.Manifest.Journal(ctx, false)
	logged, loggedErr := l.Manifest.Logged(ctx)
	for i := range p.all {
		p.candidates[p.all[i].ID] = &p.all[i]
	}
	for i := range entries {
		p.entries[entries[i].Candidate] = &entries[i]
	}
	for i := range journal {
		p.addRow(&journal[i])
	}
	for i := range logged {
		p.addLogged(&logged[i])
	}
	return p, cmp.Or(entriesErr, journalErr, loggedErr)
}

func rowID(row *manifest.Promotion) string { return strconv.FormatInt(row.ID, 10) }

func (p *pass) addRow(row *manifest.Promotion) {
	p.journal, p.rows[rowID(row)], p.rowsOf[row.Candidate] = append(p.journal, row), row, append(p.rowsOf[row.Candidate], row)
}

func (p *pass) addLogged(l *manifest.Logged) {
	if p.bySubject[l.Subject] = l; l.Kind == decisions.KindCandidate || l.Kind == decisions.KindPromotion {
		p.byLocal[l.Local] = l
	}
}

func (p *pass) warnIf(err error) {
	if err != nil {
		p.failed = true
		p.Warn(fmt.Errorf("sync.dir: %w", err))
	}
}

func (p *pass) readOwn() (err error) {
	if p.own, err = decisions.Read(p.OwnDir()); err == nil {
		err = errors.Join(p.own.Skipped...)
	}
	if err != nil {
		return fmt.Errorf("read the decision log: %w", err)
	}
	p.records, p.isOwn = p.own.Records(), map[string]bool{}
	for _, r := range p.records {
		p.isOwn[r.ID] = true
	}
	return nil
}

func (p *pass) readOrWarn(dir string) *decisions.Folder {
	folder, err := decisions.Read(dir)
	p.warnIf(errors.Join(append(folder.Skipped, err)...))
	return folder
}

// readShared adds the shared folder's records. Those in a repository are this project's, and no other's.
func (p *pass) readShared(dir string) {
	if dir != "" {
		p.shared = p.readOrWarn(dir)
	}
	p.received = p.readOrWarn(p.receivedDir())
	ours := decisions.Latest(p.records)
	for _, r := range p.shared.Records() {
		if r.Local = (decisions.Local{}); p.inRepository() {
			if r.Project = p.projectAt(p.Here.Root).id(); !p.suitsRepository(r) || p.isPrivate(r.Subject, ours) || p.isPrivate(r.Of, ours) {
				continue
			}
		}
		p.records = append(p.records, r)
	}
	p.records = append(p.records, p.received.Records()...)
	p.latest = decisions.Latest(p.records)
	// Each machine may have a global file of its own. Its receipt stands for as long as it has the line.
	for subject, r := range ours {
		if r.Global && r.Local.File != "" && r.State == decisions.Promoted && p.latest[subject].State == decisions.Undone && showsInFile(r) {
			p.latest[subject], p.undoneElsewhere = r, append(p.undoneElsewhere, r)
		}
	}
}

// showsInFile reports whether the file still has the change that this machine's promotion made.
func showsInFile(r *decisions.Record) bool {
	data := curate.ReadPlainFile(r.Local.File)
	switch manifest.PromotionAction(r.Action) {
	case manifest.AddRule, manifest.ReplaceRule:
		return agentsmd.HasRule(data, r.Wording.Text)
	case manifest.RemoveRule, manifest.TrimRule:
		return data != nil && !agentsmd.HasRule(data, r.Wording.Replaced)
	default:
		return false
	}
}

func (p *pass) unread() []decisions.Unread { return append(p.own.Unread(), p.shared.Unread()...) }

// warnOfUnread names the first such line of each file.
func (p *pass) warnOfUnread() {
	for _, at := range slices.CompactFunc(p.unread(), func(a, b decisions.Unread) bool { return a.Path == b.Path && a.Later == b.Later }) {
		trouble := "this line is damaged, so a decision may be missing: restore the file from a backup, or delete the line and decide again"
		if at.Later {
			trouble = "a later release wrote this decision, so it does not count here: upgrade hmem-import"
		}
		p.Warn(fmt.Errorf("%s:%d: %s", markdown.Printable(agentsmd.ShortPath(at.Path)), at.Line, trouble))
	}
}

// suitsRepository reports whether a record says nothing but what this project's team may know.
func (p *pass) suitsRepository(r *decisions.Record) bool {
	if r.Kind == decisions.KindErase {
		return true
	}
	files := []string{r.File, r.Document}
	for _, rule := range r.Wording.Rules {
		files = append(files, rule.File)
	}
	proj := p.projectOf(r)
	return !r.Global && proj != nil && proj.Root == p.Here.Root && !slices.ContainsFunc(files, isInHome) &&
		(r.Kind == decisions.KindCandidate || r.Kind == decisions.KindPromotion && r.File != "" && r.Destination == string(inbox.AgentsMD))
}

// isPrivate reports whether a subject is known here as one that a repository has no say in.
func (p *pass) isPrivate(subject string, ours map[string]*decisions.Record) bool {
	if r := ours[subject]; r != nil && !p.suitsRepository(r) {
		return true
	}
	l := p.bySubject[subject]
	if l == nil {
		return false
	}
	if row := p.rows[l.Local]; row != nil {
		return row.Global || row.Project != p.Here.Root || row.Action == manifest.StoreNote
	}
	c := p.candidates[l.Local]
	return c != nil && (c.Project != p.Here.Root || p.isGlobal(c))
}

// missingFromShared returns this machine's records that count, and that the shared folder should have.
func (p *pass) missingFromShared() []*decisions.Record {
	there := map[string]bool{}
	for _, r := range p.shared.Records() {
		there[r.ID], there[r.Subject] = true, true
	}
	var missing []*decisions.Record
	rejectedThere := map[string]bool{}
	for _, r := range p.own.Records() {
		if there[r.ID] || p.latest[r.Subject] != r {
			rejectedThere[r.Subject] = rejectedThere[r.Subject] || there[r.ID] && r.Global
			continue
		}
		if p.inRepository() && r.Global && (r.State == decisions.Rejected || rejectedThere[r.Subject]) {
			r = withoutText(r)
		}
		if p.inRepository() && (!p.suitsRepository(r) || r.Kind != decisions.KindCandidate && !there[r.Of] && !p.isSharedCandidate(r)) {
			continue
		}
		shared := *r
		if shared.Local = (decisions.Local{}); p.inRepository() {
			shared.Project = ""
		}
		missing = append(missing, &shared)
	}
	return missing
}

// withoutText returns what a team may know of a global rule that was found in its project:
// by hashes alone, that the words are rejected, or no longer so.
func withoutText(r *decisions.Record) *decisions.Record {
	if r.Kind != decisions.KindCandidate || len(r.Sources) == 0 {
		return r
	}
	bare := &decisions.Record{Format: r.Format, Kind: r.Kind, Subject: r.Subject, Version: r.Version, Project: r.Project, Words: r.Words, Candidate: r.Candidate, Local: r.Local}
	if r.State != decisions.Rejected {
		bare.State = decisions.Open
	}
	return bare
}

func (p *pass) isSharedCandidate(r *decisions.Record) bool {
	candidate := p.latest[r.Of]
	return candidate != nil && p.suitsRepository(candidate)
}

func (p *pass) share(dir string, records []*decisions.Record) error {
	fileMode, dirMode := os.FileMode(0o600), os.FileMode(0o700)
	if p.inRepository() {
		fileMode, dirMode = 0o644, 0o755
	}
	name, err := decisions.FileName(p.stateDir())
	if p.inRepository() {
		name = decisions.Hash(rand.Text()) + ".jsonl" // one name on two branches would stop a checkout or a merge
	}
	if err == nil {
		err = os.MkdirAll(dir, dirMode)
	}
	if err == nil {
		err = decisions.Append(filepath.Join(dir, name), records, fileMode)
	}
	if err != nil {
		return fmt.Errorf("your decisions are kept on this machine, and a later command shares them: %w", err)
	}
	return nil
}

// projectInfo is a project on this machine. The zero project stands for the user.
type projectInfo struct {
	project.Project
	// redactor is nil while its settings cannot be read, and its decisions then wait.
	redactor *redact.Redactor
	optedOut bool
}

func (proj *projectInfo) id() string { return string(proj.ID()) }

func (proj *projectInfo) usable() bool { return proj != nil && proj.redactor != nil && !proj.optedOut }

func (p *pass) projectAt(root string) *projectInfo {
	if p.byRoot[root] == nil {
		proj := &projectInfo{}
		if root == p.Here.Root {
			proj.Project = p.Here
		} else if root != "" {
			proj.Project = p.Projects.Resolve(root)
			proj.Root = root
		}
		proj.redactor, _ = p.Redactor(proj.Project) // the command that uses the project reports its settings
		proj.optedOut = root != "" && p.OptedOut(proj.Project)
		p.byRoot[root] = proj
	}
	return p.byRoot[root]
}

// projectOf returns a record's project, or nil if this machine has not met it.
func (p *pass) projectOf(r *decisions.Record) *projectInfo {
	if r.Project == "" {
		return p.projectAt("")
	}
	key := r.Project + "\x00" + r.Local.Root
	if proj, known := p.byID[key]; known {
		return proj
	}
	roots := []string{p.Here.Root}
	if local := p.Projects.Resolve(r.Local.Root); r.Local.Root != "" && !local.Gone {
		roots = append(roots, local.Root)
	}
	for _, other := range p.Others {
		roots = append(roots, other.Root)
	}
	for _, c := range p.Projects.Records().Checkouts {
		if string(c.ID) == r.Project && exists(c.Path) {
			roots = append(roots, c.Root)
		}
	}
	inManifest := map[string]bool{}
	for i := range p.all {
		inManifest[p.all[i].Project] = true
	}
	// A fork stands in for its upstream only if that is not here.
	p.byID[key] = nil
	for _, root := range append(roots, slices.Sorted(maps.Keys(inManifest))...) {
		if proj := p.projectAt(root); proj.HasHad(project.ID(r.Project)) {
			p.byID[key] = proj
			break
		} else if p.byID[key] == nil && proj.Is(project.ID(r.Project)) {
			p.byID[key] = proj
		}
	}
	return p.byID[key]
}

const homePrefix = "~/"

func isInHome(file string) bool { return strings.HasPrefix(file, homePrefix) }

// portable names a file as every machine can find it, or returns "".
func (p *pass) portable(proj *projectInfo, path string, global bool) string {
	below := func(dir string) string {
		if rel, err := filepath.Rel(dir, path); dir != "" && err == nil && filepath.IsLocal(rel) {
			return filepath.ToSlash(rel)
		}
		return ""
	}
	if !global && proj.Root != "" {
		// It may be in another worktree or clone.
		if owner := p.Projects.Resolve(filepath.Dir(path)); owner.Root == proj.Root && owner.Checkout != "" {
			return below(project.RealPath(owner.Checkout))
		}
		if rel := below(proj.Root); rel != "" {
			return rel
		}
	}
	if rel := below(project.RealPath(project.ExpandHome("~"))); rel != "" {
		return homePrefix + rel
	}
	return ""
}

// local is the reverse of portable. It returns "" for a name that leads anywhere else.
func (proj *projectInfo) local(file string) string {
	top := cmp.Or(proj.Checkout, proj.Root)
	if isInHome(file) {
		top, file = project.ExpandHome("~"), file[len(homePrefix):]
	}
	rel, err := filepath.Localize(file)
	if top == "" || err != nil || file == "." || slices.Contains(strings.Split(strings.ToLower(file), "/"), ".git") || (&redact.Redactor{}).RedactID(file).OneLine().String() != file {
		return ""
	}
	return filepath.Join(project.RealPath(top), rel)
}
