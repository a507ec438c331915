package logsync

import (
	"context"

	"github.com/go-json-experiment/json"

	"hmem-import/decisions"
	"hmem-import/manifest"
)

// A forget, and the lifting of one, is a [manifest.Marker]. Markers never change and
// merge by union, and the importer works out what follows from them.

func markerSubject(b *manifest.BankMarker) string {
	return decisions.Hash("forget", b.Server, b.Bank, b.Marker.ID())
}

func (w *writer) addForgets(ctx context.Context) error {
	markers, err := w.Manifest.AllMarkers(ctx)
	if err != nil || len(markers) == 0 {
		return err
	}
	targets, err := w.Manifest.Targets(ctx)
	if err != nil {
		return err
	}
	// A bank's name may give its project away.
	namedAfter := map[[2]string]string{}
	for _, t := range targets {
		namedAfter[[2]string{t.Server, t.Bank}] = t.Project
	}
	for i := range markers {
		b := &markers[i]
		r, proj := &decisions.Record{Kind: decisions.KindForget, Subject: markerSubject(b)}, w.projectAt(namedAfter[[2]string{b.Server, b.Bank}])
		if last := w.bySubject[r.Subject]; last != nil && last.Digest != "" || proj.optedOut {
			continue
		}
		if r.Marker, err = json.Marshal(b); err != nil {
			return err
		}
		r.Project = proj.id()
		w.add(r, "", r.Subject)
	}
	return nil
}

func (x *replayer) replayForgets(ctx context.Context, records []*decisions.Record) error {
	var markers []manifest.BankMarker
	for _, r := range records {
		var b manifest.BankMarker
		// One that a later release wrote may mean more than this one can tell.
		if json.Unmarshal(r.Marker, &b, json.RejectUnknownMembers(true)) != nil || markerSubject(&b) != r.Subject {
			continue
		}
		// A lift may answer a forget on a server that this machine has never used.
		b.Elsewhere = !x.isOwn[r.ID] || b.Marker.Kind == manifest.MarksLift
		markers = append(markers, b)
		x.remember(r, "").Digest = r.Subject
	}
	if len(markers) == 0 {
		return nil
	}
	if err := x.Manifest.KeepWritesInMemory(ctx); err != nil {
		return err
	}
	return x.Manifest.AddMarkers(ctx, markers)
}
