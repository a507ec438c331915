package importer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"hmem-import/importer/internal/cut"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
)

// ForgetOptions say what to forget.
type ForgetOptions struct {
	// Wanted chooses documents, also of sessions that have left the history.
	Wanted Filter
	// WholeSessions also keeps out whatever those sessions, and the selected ones,
	// go on to say, and takes their messages out of forks.
	WholeSessions bool
	// WholeProjects says that the user named no session or document. One that is
	// found on the server is then deleted only if it is shown to be theirs.
	WholeProjects bool
}

// Forget plans to delete documents for good: their records stay, and go on
// owning their messages, so that no import sends them again. Markers tell other machines.
func (i *Importer) Forget(ctx context.Context, selection Selection, options ForgetOptions) (*Plan, error) {
	f := &forgetter{planner: i.newPlanner(selection, Options{}), ForgetOptions: options}
	f.plan.marks = true
	return f.run(ctx, f.route, f.addRecorded, f.openTargets, f.askServers, f.barSessions, f.forgetDocuments, f.markDocuments, f.reredactForks)
}

// Knows reports whether a session has a document in the plan, or is forgotten already.
func (p *Plan) Knows(session string) bool {
	name := manifest.MarkerName(session)
	return slices.ContainsFunc(p.Documents, func(d *Document) bool { return d.Session == session }) || slices.ContainsFunc(p.targets, func(t *target) bool {
		return slices.ContainsFunc(t.forgettings(), func(f *cut.Forgetting) bool { return f.Kind == manifest.MarksSession && f.Session == name })
	})
}

// ForgetsNothing reports whether a plan to forget has found neither a document nor a session.
func (p *Plan) ForgetsNothing() bool { return p.Deletions() == 0 && !p.forgetsSessions }

type forgetter struct {
	*planner
	ForgetOptions
	// sessions are the selected ones. They are no jobs, since nothing of them is cut.
	sessions []*job
}

func (f *forgetter) addRecorded(ctx context.Context) error {
	f.sessions, f.jobs = f.jobs, nil
	f.plan.forgetsSessions = f.WholeSessions && len(f.sessions) > 0
	if err := f.addRecordedTargets(ctx, func(t manifest.Target, d *manifest.Document) bool {
		return !d.IsNote() && d.State != manifest.DocumentDeleted && f.Wanted(addressOf(t), d)
	}); err != nil {
		return err
	}
	return f.addTargetsOfLostRecords(ctx)
}

// addTargetsOfLostRecords adds the banks that a manifest which was lost had sent wanted sessions to.
// A new one knows only that, by checkpoints without options.
func (f *forgetter) addTargetsOfLostRecords(ctx context.Context) error {
	known, err := f.Manifest.Targets(ctx)
	if err != nil {
		return err
	}
	imports, err := f.Manifest.Imports(ctx)
	if err != nil {
		return err
	}
	var ids []int64
	for _, t := range known {
		if slices.ContainsFunc(imports, func(i manifest.Import) bool {
			return i.TargetID == t.ID && i.Options == "" && f.Wanted(addressOf(t), &manifest.Document{Session: i.Session, Project: i.Project})
		}) {
			ids = append(ids, t.ID)
		}
	}
	return f.addTargets(ctx, ids)
}

// askServers finds the documents that this manifest has never seen. With a server
// that is down the wish is still recorded, and a retry carries it out.
func (f *forgetter) askServers(ctx context.Context) error {
	for _, t := range f.plan.targets {
		if t.inUse = true; f.Contact != Never {
			t.unreachable = f.fetchRemoteState(ctx, t)
		}
		if t.unreachable != nil {
			f.plan.fail(t.unreachable)
		}
	}
	f.claimAdopted()
	return ctx.Err()
}

// claimAdopted ties documents found on the server to the selected sessions, or else
// to the repository that they came from, if their bank is named after it.
func (f *forgetter) claimAdopted() {
	for _, j := range f.sessions {
		for _, record := range j.target.index.DocumentsOf(j.placed.Identity()) {
			record.Session, record.Project = j.placed.Identity(), j.placed.Project.Root
		}
	}
	for _, t := range f.plan.targets {
		if own := f.projectAt(t.origin.Dir); t.remote != nil && (t.route.NamedAfterProject || t.route.ProjectsOwn) {
			f.claimByRepository(t, own)
		} else if f.WholeProjects {
			f.warnOfUnclaimed(t, own)
		}
	}
}

// warnOfUnclaimed counts what stays in a shared bank, where it may be a teammate's.
func (f *forgetter) warnOfUnclaimed(t *target, own project.Project) {
	left := count(t.documents, func(record *manifest.Document) bool {
		return record.Project == "" && record.State != manifest.DocumentDeleted &&
			(f.Wanted(t.address(), record) || (t.remote != nil && t.remote.originOf(record.ID, own) == thisRepository))
	})
	if left > 0 {
		f.Warn(fmt.Sprintf("%d of the documents in %s are of no session on this machine, so they stay: "+
			"`hmem-import verify --all-projects` lists them, and --document deletes one", left, t.address()))
	}
}

func (f *forgetter) claimByRepository(t *target, own project.Project) {
	var undecided []string
	for _, record := range t.documents {
		if _, stored := t.remote.documents[record.ID]; !stored || record.Project != "" {
			continue
		}
		switch t.remote.originOf(record.ID, own) {
		case thisRepository:
			record.Project = own.Root
		case otherRepository:
			f.Warn(fmt.Sprintf("%s also has documents of the repository %s, which stay", t.address(), t.remote.repositoryOf(record.ID)))
		default:
			undecided = append(undecided, record.ID)
		}
	}
	if len(undecided) > 0 && f.WholeProjects {
		f.plan.fail(fmt.Errorf("nothing shows that these documents in %s came from %s, so they stay. If they did, name them with --document:\n  %s",
			t.address(), own.Root, strings.Join(undecided, "\n  ")))
	}
}

func (f *forgetter) barSessions(ctx context.Context) error {
	if !f.WholeSessions {
		return nil
	}
	for _, j := range f.sessions {
		j.cause = manifest.Forgotten
	}
	read := map[*job]bool{}
	err := f.barMessagesOf(ctx, f.sessions, func(j *job, session *transcripts.Session) {
		read[j] = true
		// A marker that the server was not asked about may have been lifted.
		if known := j.target.index.ForgettingOf(session); known != nil && j.target.remote != nil {
			j.target.extendMarker(known, f.markerOf(session))
		} else {
			j.target.startMarker(f.markerOf(session))
		}
		j.target.index.DropCopiesOf(session)
	})
	for _, j := range f.sessions {
		if !read[j] && j.target.wholeForgetting(j.placed.Identity()) == nil {
			// Its id is enough. The first import that can read it adds its messages.
			marker := f.markerOf(&transcripts.Session{Placed: *j.placed})
			j.target.startMarker(marker)
		}
	}
	for _, t := range f.plan.targets {
		t.applyMarkers()
	}
	return err
}

func (f *forgetter) forgetDocuments(ctx context.Context) error {
	for _, t := range f.plan.targets {
		for _, record := range t.documents {
			if record.State == manifest.DocumentDeleted || !f.Wanted(t.address(), record) || (f.WholeProjects && record.Project == "") {
				continue
			}
			d := describe(t, record)
			record.Forgotten = true
			d.queue(true)
			d.Status, d.Detail, d.cost = StatusChanged, "to be deleted", Estimate{}
			f.sessionless = append(f.sessionless, d)
			if f.WholeSessions {
				placed, _ := f.sessionOf(record)
				placed.Fingerprint = t.exclusions[exclusionKey{placed.Identity(), manifest.Forgotten}].Fingerprint
				t.extendExclusion(placed, manifest.Forgotten, nil)
			}
		}
	}
	if !f.WholeSessions {
		return nil
	}
	return f.releaseCopies(ctx)
}

// markDocuments adds the markers for the documents that are to be deleted.
func (f *forgetter) markDocuments(context.Context) error {
	for _, t := range f.plan.targets {
		bySession := map[transcripts.Identity][]*manifest.Document{}
		for _, d := range f.sessionless {
			if d.target == t && !d.record.IsNote() {
				bySession[d.record.Session] = append(bySession[d.record.Session], d.record)
			}
		}
		for session, records := range bySession {
			marker := manifest.MarkDocuments(records, t.documents)
			if !f.WholeSessions {
				t.startMarker(marker)
				continue
			}
			marker.Kind, marker.Turns, marker.Ambiguous = manifest.MarksSession, append(marker.Turns, marker.Ambiguous...), nil
			known := t.forgettingOf(records[0])
			if _, atHand := f.sessionOf(records[0]); known == nil || known.Kind != manifest.MarksSession || (t.remote == nil && !atHand) {
				marker.OneDirectory = slices.ContainsFunc(t.documents, func(d *manifest.Document) bool { return !d.Forgotten && d.Session.ID == session.ID })
				t.startMarker(marker)
				continue
			}
			if !slices.ContainsFunc(records, func(d *manifest.Document) bool { return t.index.ForgettingOfDocument(d.Session, d.ID, d.Turns) == nil }) {
				marker.Documents = nil
			}
			t.extendMarker(known, marker)
		}
		t.applyMarkers()
	}
	return nil
}

// releaseCopies gives back the messages that a forgotten fork had sent for a parent
// that is still there, so that the parent's next import sends them.
func (f *forgetter) releaseCopies(ctx context.Context) error {
	isCopy := func(d *Document, turn manifest.Turn) bool { return !d.target.index.Bars(d.record, turn, nil) }
	if !slices.ContainsFunc(f.sessionless, func(d *Document) bool {
		return slices.ContainsFunc(d.record.Turns, func(turn manifest.Turn) bool { return isCopy(d, turn) })
	}) {
		return nil
	}
	forgotten := map[transcripts.Identity]bool{}
	for _, d := range f.sessionless {
		forgotten[d.record.Session] = true
	}
	for _, j := range f.sessions {
		forgotten[j.placed.Identity()] = true
	}
	survivors := slices.DeleteFunc(slices.Clone(f.Relatives), func(p transcripts.Placed) bool { return forgotten[p.Identity()] })
	theirs, theirTimes := map[transcripts.Key]bool{}, map[uint64]bool{}
	for loaded := range f.Loader.Each(ctx, survivors) {
		if loaded.Err == nil {
			for _, key := range loaded.Session.OwnKeys() {
				theirs[key] = true
			}
			for _, stamp := range f.markerOf(loaded.Session).Turns {
				theirTimes[stamp] = true
			}
		}
	}
	for _, d := range f.sessionless {
		kept := slices.DeleteFunc(slices.Clone(d.record.Turns), func(turn manifest.Turn) bool {
			return (theirs[turn.Key] || (turn.TurnID == manifest.TurnID{} && theirTimes[turn.Stamp])) && isCopy(d, turn)
		})
		d.target.reread = d.target.reread || len(kept) < len(d.record.Turns)
		d.record.Turns = kept
		d.target.index.Reset(d.record)
	}
	return ctx.Err()
}

// reredactForks takes the forgotten messages out of the documents of other sessions.
func (f *forgetter) reredactForks(ctx context.Context) error {
	for _, t := range f.plan.targets {
		// Only a fork's own session shows for certain what it has copied.
		t.reread = t.reread || len(t.batch.Markers) > 0
		for _, record := range t.documents {
			if !t.index.MustScrub(record, nil) {
				continue
			}
			switch _, err := f.reredact(ctx, t, record, nil); {
			case err == nil:
			case !errors.Is(err, errChangedMeanwhile):
				return err
			case t.forgettingOf(record) == nil: // otherwise the machine that forgot it is deleting it
				f.plan.fail(err)
			}
		}
	}
	return nil
}
