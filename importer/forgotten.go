package importer

import (
	"context"
	"crypto/rand"
	"slices"

	"hmem-import/importer/internal/cut"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// What follows carries out the markers, whichever machine made them.

// learnForgotten bars the sessions at hand that markers name, for the targets that read any.
func (p *planner) learnForgotten(ctx context.Context) error {
	for _, t := range p.plan.targets {
		if p.reads(t) {
			if err := p.learnForgottenIn(ctx, t); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *planner) learnForgottenIn(ctx context.Context, t *target) error {
	var named []*job
	for n := range p.Relatives {
		placed := &p.Relatives[n]
		if !slices.ContainsFunc(t.index.ForgettingsOf(placed.Identity()), func(f *cut.Forgetting) bool { return f.Kind == manifest.MarksSession }) {
			continue
		}
		known, barred := t.exclusions[exclusionKey{placed.Identity(), manifest.Forgotten}]
		if f := t.wholeForgetting(placed.Identity()); !barred || known.Fingerprint != placed.Fingerprint || (f != nil && f.Started == 0) {
			named = append(named, &job{placed: placed, target: t})
		}
	}
	for j, loaded := range p.load(ctx, named) {
		if loaded.Err != nil {
			continue // it is reported when it is imported itself
		}
		f := t.index.ForgettingOf(loaded.Session)
		if f == nil {
			continue
		}
		key := exclusionKey{j.placed.Identity(), manifest.Forgotten}
		if _, barred := t.exclusions[key]; f.Elsewhere && !barred {
			t.borrowed[key] = true
		} else if !f.Elsewhere {
			// This copy may be the longer, and a fork on a third machine may carry the rest.
			t.extendMarker(f, p.markerOf(loaded.Session))
			t.index.DropCopiesOf(loaded.Session)
		}
		t.extendExclusion(*j.placed, manifest.Forgotten, loaded.Session.OwnKeys())
	}
	if len(named) > 0 {
		t.applyMarkers()
	}
	return ctx.Err()
}

// markerOf names what was said in the session itself, and not what it copied.
func (p *planner) markerOf(session *transcripts.Session) manifest.Marker {
	marker := manifest.NewMarker(manifest.MarksSession, session.Identity())
	marker.Started = session.Started.UnixMilli()
	marker.OneDirectory = len(session.MovedTo) > 0
	for n := range p.Relatives {
		marker.OneDirectory = marker.OneDirectory || (p.Relatives[n].ID == session.ID && p.Relatives[n].Dir != session.Dir)
	}
	origins := map[uint64]bool{0: false}
	for i := range session.Entries {
		entry := &session.Entries[i]
		if entry.Time.Before(session.Started) {
			origins[entry.Origin] = false
		} else if !entry.Text.IsEmpty() {
			marker.Turns = append(marker.Turns, cut.StampOf(entry))
			if _, seen := origins[entry.Origin]; !seen {
				origins[entry.Origin] = true
			}
		}
	}
	for origin, own := range origins {
		if own {
			marker.Origins = append(marker.Origins, origin)
		}
	}
	return marker
}

// startMarker adds a marker that differs from every earlier one.
func (t *target) startMarker(marker manifest.Marker) {
	marker.Nonce = rand.Text()[:12]
	t.addMarker(marker, false)
}

// extendMarker adds what the forgetting lacks of the marker, if anything.
func (t *target) extendMarker(f *cut.Forgetting, marker manifest.Marker) {
	marker.Kind, marker.Extends = f.Kind, f.ID
	if f.Started != 0 {
		marker.Started = 0 // a shared copy may give a later start, which would free the turns before it
	}
	marker.Turns = slices.DeleteFunc(marker.Turns, func(stamp uint64) bool { return t.index.Names(f, stamp) })
	marker.Origins = slices.DeleteFunc(marker.Origins, func(origin uint64) bool { return slices.Contains(f.Origins, origin) })
	if len(marker.Turns)+len(marker.Origins)+len(marker.Documents) > 0 || (f.Started == 0 && marker.Started != 0) {
		t.addMarker(marker, false)
	}
}

// markRemovals keeps a machine whose copy lacks the user's edits from sending again what they removed.
func (t *target) markRemovals(session *transcripts.Session) {
	marker, staying := manifest.NewMarker(manifest.MarksRemoval, session.Identity()), map[uint64]bool{}
	for i := range session.Entries {
		if entry := &session.Entries[i]; !entry.Text.IsEmpty() {
			staying[cut.StampOf(entry)] = true
		} else if entry.Edited {
			marker.Turns = append(marker.Turns, cut.StampOf(entry))
		}
	}
	if marker.Turns = slices.DeleteFunc(marker.Turns, func(stamp uint64) bool { return staying[stamp] }); len(marker.Turns) > 0 {
		t.addMarker(marker, false)
	}
}

// forgettingOf returns the marker that the whole document falls under, or nil.
func (t *target) forgettingOf(record *manifest.Document) *cut.Forgetting {
	if f := t.index.ForgettingOfDocument(record.Session, record.ID, record.Turns); f != nil {
		return f
	}
	if _, barred := t.exclusions[exclusionKey{record.Session, manifest.Forgotten}]; barred && record.Session.Dir != "" {
		return t.wholeForgetting(record.Session)
	}
	return nil
}

// mustChange reports whether the markers have a document deleted or sent again.
func (t *target) mustChange(record *manifest.Document) bool {
	if record.Forgotten {
		return record.Unfinished()
	}
	return len(t.index.Dropped(record)) > 0 || t.forgettingOf(record) != nil
}

// deleteForgotten plans to delete the forgotten documents that the server has, or may have.
func (p *planner) deleteForgotten(context.Context) error {
	for _, t := range p.plan.targets {
		if t.unreachable == nil {
			p.deleteForgottenIn(t)
		}
	}
	return nil
}

func (p *planner) deleteForgottenIn(t *target) {
	if len(t.markers) == 0 {
		return
	}
	for _, record := range t.documents {
		if f := t.forgettingOf(record); f != nil && !record.Forgotten {
			t.forgetByMarker(record, f)
		} else if f != nil && t.remote != nil {
			t.freeCopies(record, f)
		}
		if record.Forgotten && record.Unfinished() {
			d := describe(t, record)
			d.Status, d.Detail, d.cost = StatusChanged, "forgotten: to be deleted", Estimate{}
			p.sessionless, t.inUse = append(p.sessionless, d), true
		}
	}
	// What a document has just freed may be another session's to send.
	for _, j := range p.jobs {
		j.read = j.read || (j.target == t && t.reread)
	}
}

// freeCopies has a forgotten document give up what its session had copied. When it was
// forgotten, the parent may not have been at hand, nor the session's start known.
func (t *target) freeCopies(record *manifest.Document, f *cut.Forgetting) {
	forgottenByItself := slices.ContainsFunc(t.index.ForgettingsOf(record.Session), func(other *cut.Forgetting) bool { return other.Kind == manifest.MarksDocuments })
	isCopy := func(turn manifest.Turn) bool {
		return turn.HasTime() && int64(turn.Stamp)>>16 < f.Started
	}
	if f.Kind != manifest.MarksSession || forgottenByItself || !slices.ContainsFunc(record.Turns, isCopy) {
		return
	}
	record.Turns = slices.DeleteFunc(slices.Clone(record.Turns), isCopy)
	t.index.Reset(record)
	t.reread = true
	t.save(record)
}

func (t *target) forgetByMarker(record *manifest.Document, f *cut.Forgetting) {
	// It frees what it had sent for a parent, or had gained since it was forgotten.
	held := len(record.Turns)
	record.Turns = slices.DeleteFunc(slices.Clone(record.Turns), func(turn manifest.Turn) bool {
		if f.Kind == manifest.MarksSession {
			return f.Started == 0 || int64(turn.Stamp)>>16 < f.Started
		}
		return turn.HasTime() && len(f.Turns) > 0 && !t.index.Names(f, turn.Stamp)
	})
	t.index.Reset(record)
	t.reread = t.reread || len(record.Turns) < held
	record.Forgotten = true
	// An operation that failed has left no document, but has kept the text.
	mayBeThere := t.remote == nil || t.remote.has(record.ID) || record.OperationOpen || record.State == manifest.DocumentFailed
	if markPending(record, true); !mayBeThere {
		record.State, record.DeleteFirst = manifest.DocumentDeleted, false
	}
	t.save(record)
}

// resendDropped plans the documents that must give up turns, and that no session has led to.
func (p *planner) resendDropped(ctx context.Context) error {
	for _, t := range p.plan.targets {
		for _, record := range t.documents {
			if len(t.index.Dropped(record)) == 0 || record.Forgotten {
				continue
			}
			// One that this plan has changed already is left to the next.
			if t.committed[record] {
				t.unsettled = true
				continue
			}
			resent, err := p.reredact(ctx, t, record, nil)
			if err != nil {
				return err
			}
			t.inUse = t.inUse || resent
		}
	}
	return nil
}

// barForgottenElsewhere keeps what was forgotten in one bank out of the others. A
// session that this bank already holds has been moved here, and stays.
func (p *planner) barForgottenElsewhere(ctx context.Context) error {
	others, err := p.otherBanks(ctx)
	if err != nil {
		return err
	}
	rereading := false
	for _, from := range others {
		for _, t := range p.plan.targets {
			if t.address() != from.address() {
				t.inherit(from)
				rereading = true
			}
		}
	}
	if !rereading {
		return nil
	}
	for _, j := range p.active() {
		j.read = j.read || j.target.mustScrub(j.placed.Identity(), p.Loader.Barred)
	}
	return p.askServers(ctx)
}

func (t *target) inherit(from *target) {
	held := map[string]bool{}
	for _, record := range t.documents {
		if !record.Forgotten {
			held[manifest.MarkerName(record.Session.ID)] = true
		}
	}
	for _, f := range from.forgettings() {
		if f.Elsewhere = true; !held[f.Session] {
			t.inherited = append(t.inherited, f)
		}
	}
	t.applyMarkers()
	for key, exclusion := range from.exclusions {
		if key.cause != manifest.Forgotten || held[manifest.MarkerName(key.session.ID)] {
			continue
		}
		t.index.Exclude(exclusion)
		if _, known := t.exclusions[key]; !known {
			t.exclusions[key], t.borrowed[key] = exclusion, true
		}
	}
	for _, record := range from.documents {
		if _, whole := from.exclusions[exclusionKey{record.Session, manifest.Forgotten}]; !record.Forgotten || whole || held[manifest.MarkerName(record.Session.ID)] {
			continue
		}
		exclusion := manifest.Exclusion{Session: record.Session, Cause: manifest.Forgotten}
		for _, turn := range record.Turns {
			if turn.Key != (transcripts.Key{}) {
				exclusion.Keys = append(exclusion.Keys, turn.Key)
			}
		}
		t.index.Exclude(exclusion)
	}
}
