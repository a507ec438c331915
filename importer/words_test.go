package importer_test

import (
	"slices"
	"testing"

	"hmem-import/importer"
	"hmem-import/transcripts"
)

func TestAnswersReadLaterAreSentAlone(t *testing.T) {
	w := newWorld(t)
	s := w.start("s", "add dates", "done", "thanks", "welcome")
	w.importAll()
	w.server.TakeRequests()

	at, old := s.Records[0].Time, s.Records
	s.Transcript = transcripts.Transcript{}
	for _, record := range slices.Concat(old[:1], []transcripts.Record{
		{Kind: transcripts.Assistant, Time: at, Text: "which?", InDialog: true},
		{Kind: transcripts.User, Time: at, Text: "date-fns", InDialog: true},
	}, old[1:3], []transcripts.Record{{Kind: transcripts.User, Time: old[2].Time, Text: "not npm", InDialog: true}}, old[3:]) {
		s.Append(record)
	}
	w.importAll()
	w.expectChanges("retain")
	w.expectStored("add dates|done|thanks|welcome", "which?|date-fns|not npm")

	w.say(s, "more")
	w.importAll()
	w.expectStored("add dates|done|thanks|welcome|more", "which?|date-fns|not npm")
}

func TestANewAuthorSendsNothingAgainUnlessForced(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*transcripts.Record)
		forced string
	}{
		"a template's arguments": {func(r *transcripts.Record) { r.Identity, r.Text, r.Trimmed = r.Text, "cart", true }, "cart|done"},
		"a directive":            {func(r *transcripts.Record) { r.Identity, r.Text, r.Trimmed = r.Text, "", true }, "done"},
		"a program's prompt":     {func(r *transcripts.Record) { r.Scripted = true }, "review cart|done"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			s := w.start("s", "review cart", "done")
			w.importAll()
			w.server.TakeRequests()

			test.change(&s.Records[0])
			w.run(importer.Options{ShowContent: true})
			w.expectChanges("")
			w.expectStored("review cart|done")

			w.run(importer.Options{Force: true})
			w.expectStored(test.forced)
		})
	}
}

func TestAnEditStillScrubsATrimmedPrompt(t *testing.T) {
	w := newWorld(t)
	s := w.start("s", "review the private cart", "done")
	w.importAll()
	s.edit(0, "")
	s.Records[0].Trimmed = true
	w.importAll()
	w.expectStored("done")
}
