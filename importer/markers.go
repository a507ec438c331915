package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hmem-import/importer/hindsight"
	"hmem-import/importer/internal/cut"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
)

// The manifest and the bank each keep all markers, and each takes those that only the
// other has. A marker is recorded, then published, and only then is anything deleted.

// addMarker has Apply record a marker. It takes effect with the next applyMarkers.
func (t *target) addMarker(marker manifest.Marker, published bool) (isNew bool) {
	stored := manifest.StoredMarker{ID: marker.ID(), Marker: marker, Published: published}
	known, found := t.markers[stored.ID]
	if !found || (published && !known.Published) {
		t.markers[stored.ID] = stored
		t.batch.Markers = append(t.batch.Markers, stored)
	}
	return !found
}

func (i *Importer) readMarkers(ctx context.Context, t *target) error {
	stored, err := i.Manifest.Markers(ctx, t.ID)
	if err != nil {
		return err
	}
	for _, s := range stored {
		t.markers[s.ID] = s
	}
	missing, err := i.Manifest.MissingMarkers(ctx, t.ID, stored)
	for _, marker := range missing {
		t.addMarker(marker, false)
		t.reread = true
	}
	t.applyMarkers()
	return err
}

func (i *Importer) fetchMarkers(ctx context.Context, t *target, remote hindsight.Bank) error {
	contents, err := remote.Markers(ctx)
	if errors.Is(err, hindsight.ErrMarkersForbidden) {
		i.Warn(fmt.Sprintf("what other machines have forgotten in %s is not known, and may be imported again, since %v", t.address(), err))
	} else if err != nil {
		return err
	}
	for _, content := range contents {
		var markers []manifest.Marker
		if json.Unmarshal([]byte(content), &markers) != nil {
			return fmt.Errorf(`%s has a directive of hmem-import that cannot be read, so what was forgotten is not known: `+
				`delete the one that was edited, and a machine that had read it stores it again`, t.address())
		}
		for _, marker := range markers {
			t.remote.markers[marker.ID()] = true
			t.reread = t.addMarker(marker, true) || t.reread
		}
	}
	return nil
}

// forgettings joins the markers that are in force.
func (t *target) forgettings() []*cut.Forgetting {
	byID := map[string]*cut.Forgetting{}
	for id, s := range t.markers {
		if s.Kind != manifest.MarksLift && s.Extends == "" {
			byID[id] = &cut.Forgetting{ID: id, Marker: s.Marker}
		}
	}
	for _, s := range t.markers {
		if f := byID[s.Extends]; f != nil {
			f.Started, f.OneDirectory = max(f.Started, s.Started), f.OneDirectory || s.OneDirectory
			f.Documents, f.Turns, f.Origins = slices.Concat(f.Documents, s.Documents), slices.Concat(f.Turns, s.Turns), slices.Concat(f.Origins, s.Origins)
		}
	}
	lifted := map[string][]*cut.Forgetting{}
	for _, s := range t.markers {
		for _, id := range s.Lifts {
			if f := byID[id]; f != nil {
				lifted[f.Session] = append(lifted[f.Session], f)
			}
			delete(byID, id)
		}
	}
	for _, f := range byID {
		// A session that is forgotten again, perhaps from a shorter copy, has all that it was known to have before.
		for _, earlier := range lifted[f.Session] {
			if f.Kind == manifest.MarksSession && earlier.Kind == f.Kind && earlier.Agent == f.Agent && earlier.Started == f.Started {
				f.Turns, f.Origins = slices.Concat(f.Turns, earlier.Turns), slices.Concat(f.Origins, earlier.Origins)
			}
		}
		// A machine that had only its documents also named what the session had copied.
		f.Turns = slices.DeleteFunc(slices.Clone(f.Turns), func(stamp uint64) bool { return int64(stamp)>>16 < f.Started })
	}
	return slices.SortedFunc(maps.Values(byID), func(a, b *cut.Forgetting) int { return strings.Compare(a.ID, b.ID) })
}

// applyMarkers brings the index and the records into line with the markers.
func (t *target) applyMarkers() {
	if len(t.markers)+len(t.inherited) == 0 {
		return
	}
	t.index.SetForgettings(slices.Concat(t.forgettings(), t.inherited))
	t.lifted = map[string]bool{}
	for _, s := range t.markers {
		if s.Kind == manifest.MarksLift {
			t.lifted[s.Session] = true
		}
	}
	if len(t.lifted) > 0 {
		t.unforget(t.wasLifted)
	}
	t.index.DropForgotten(t.documents)
}

func (t *target) wasLifted(session transcripts.Identity) bool {
	return t.lifted[manifest.MarkerName(session.ID)] || t.lifted[manifest.MarkerName(strings.TrimSuffix(session.ID, transcripts.RestSuffix))]
}

// wholeForgetting returns a marker of this bank for a whole session with that id, or nil.
func (t *target) wholeForgetting(session transcripts.Identity) *cut.Forgetting {
	for _, f := range t.index.ForgettingsOf(session) {
		if f.Kind == manifest.MarksSession && !f.Elsewhere {
			return f
		}
	}
	return nil
}

// unforget takes the chosen sessions' forgetting off the record, unless a marker upholds it.
func (t *target) unforget(chosen func(transcripts.Identity) bool) {
	for _, record := range slices.Clone(t.documents) {
		if record.Forgotten && chosen(record.Session) && t.wholeForgetting(record.Session) == nil && t.index.ForgettingOfDocument(record.Session, record.ID, nil) == nil {
			t.remove(record)
		}
	}
	before := len(t.exclusions)
	for key, exclusion := range t.exclusions {
		if key.cause == manifest.Forgotten && chosen(key.session) && t.wholeForgetting(key.session) == nil {
			delete(t.exclusions, key)
			t.batch.Lifted, t.reread = append(t.batch.Lifted, exclusion), true
		}
	}
	if len(t.exclusions) < before {
		t.index.ClearBars()
		for _, exclusion := range t.exclusions {
			t.index.Exclude(exclusion)
		}
	}
}

// unpublished lists the markers that the server lacks, as far as is known.
func (t *target) unpublished() []manifest.StoredMarker {
	var list []manifest.StoredMarker
	for id, s := range t.markers {
		if !s.Published || (t.remote != nil && !t.remote.markers[id]) {
			list = append(list, s)
		}
	}
	// A lift goes first, or its marker would be in force for a moment.
	slices.SortFunc(list, func(a, b manifest.StoredMarker) int {
		return cmp.Or(len(b.Lifts)-len(a.Lifts), strings.Compare(a.ID, b.ID))
	})
	return list
}

// publish stores on the server the markers that it lacks.
func (i *Importer) publish(ctx context.Context, t *target, remote hindsight.Bank) error {
	list := t.unpublished()
	if len(list) == 0 {
		return nil
	}
	if t.remote == nil || !t.remote.exists {
		// Another machine may yet import into a bank that does not exist. One that was deleted stays so.
		awaited := t.isRouted() && hindsight.CheckNewBank(t.Bank) == nil && slices.ContainsFunc(list, func(s manifest.StoredMarker) bool { return !s.Published })
		if awaited {
			if err := remote.Ensure(ctx, hindsight.Missions(t.route.Missions)); err != nil {
				return err
			}
		} else if exists, err := remote.Exists(ctx); !exists {
			return err
		}
	}
	// Many go into one directive, so that a project does not fill the bank's list of them.
	const fullDirective = 32 << 10
	for len(list) > 0 {
		batch, size := manifest.ImportBatch{TargetID: t.ID}, 0
		var encoded []jsontext.Value
		for ; len(list) > 0 && size < fullDirective; list = list[1:] {
			value, err := json.Marshal(list[0].Marker)
			if err != nil {
				return err
			}
			list[0].Published = true
			batch.Markers, encoded, size = append(batch.Markers, list[0]), append(encoded, value), size+len(value)
		}
		content, err := json.Marshal(encoded)
		if err == nil {
			err = remote.AddMarkers(ctx, string(content), t.repository())
		}
		if err != nil {
			return fmt.Errorf("%w; %w", err, unpublishedError(t))
		}
		if err := i.Manifest.SaveImportBatch(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

// repository returns the remote of the project that the bank is named after, as the manifest or its documents give it, or "".
func (t *target) repository() string {
	id := t.ProjectIdentity
	if t.remote != nil && t.route.NamedAfterProject {
		for document := range t.remote.documents {
			id = cmp.Or(id, project.ID(t.remote.repositoryOf(document)))
		}
	}
	if !id.IsPortable() {
		return ""
	}
	return strings.ToLower(string(id))
}

func unpublishedError(t *target) error {
	return fmt.Errorf("other machines do not know yet what was forgotten or lifted in %s: `hmem-import retry` tells the server", t.address())
}
