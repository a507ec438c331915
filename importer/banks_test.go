package importer_test

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hmem-import/importer"
	"hmem-import/importer/bank"
	"hmem-import/importer/hindsight/hindsighttest"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

// checkout makes a repository named "shop". Its remotes are an origin and, after a space, an upstream.
func checkout(t *testing.T, remotes string) string {
	t.Helper()
	dir, config := filepath.Join(t.TempDir(), "shop"), ""
	for i, remote := range strings.Fields(remotes) {
		config += "[remote \"" + []string{"origin", "upstream"}[i] + "\"]\nurl = https://git.example/" + remote + "\n"
	}
	if err := os.MkdirAll(dir+"/.git", 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(dir+"/.git/config", []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestForgettingAProjectDeletesOnlyWhatIsShownToBeItsOwn(t *testing.T) {
	for _, c := range []struct {
		name, first, second string
		left                []string
		undecided           bool
	}{
		{"another repository", "a/shop", "b/shop", []string{"first"}, false},
		{"only the first has a remote", "a/shop", "", []string{"first"}, false},
		{"only the second has a remote", "", "b/shop", []string{"first"}, true},
		{"neither has a remote", "", "", []string{"first"}, true},
		{"each is a remote of the other", "a/shop b/shop", "b/shop a/shop", []string{"first"}, true},
		{"another clone", "a/shop", "a/shop.git", nil, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t)
			w.start("a", "first").dir = checkout(t, c.first)
			w.start("b", "second").dir = checkout(t, c.second)
			w.reroute = func(_ transcripts.Placed, r *bank.Route) { r.NamedAfterProject = false }
			w.importAll()
			w.loseManifest()
			w.sessions, w.reroute = w.sessions[1:], nil
			for range 2 { // the second time, the manifest has adopted the documents
				plan := w.forget(importer.ForgetOptions{Wanted: everything, WholeSessions: true, WholeProjects: true})
				w.expectStored(c.left...)
				if undecided := len(plan.Errors) > 0; undecided != c.undecided {
					t.Errorf("errors: %v", plan.Errors)
				}
			}
		})
	}
}

func TestAFreshManifestDoesNotImportIntoAnotherRepositorysBank(t *testing.T) {
	for _, remote := range []string{"b/shop", ""} {
		w := newWorld(t)
		w.start("a", "first").dir = checkout(t, "a/shop")
		w.importAll()
		w.loseManifest()
		w.sessions = nil
		w.start("b", "second").dir = checkout(t, remote)
		for range 2 {
			expectMention(t, w.importAll().Errors, "git.example/a/shop")
			w.expectStored("first")
		}
	}
}

func (w *world) routeTo(name string) {
	w.reroute = func(_ transcripts.Placed, r *bank.Route) { r.Bank = name }
}

func TestAnAliasIsTheBankThatItNames(t *testing.T) {
	w := newWorld(t)
	w.server.Alias(testBank, "alias")
	w.routeTo("alias")
	w.start("a", "one")
	w.importAll()
	if settings := w.server.Settings(testBank); len(settings) > 0 {
		t.Errorf("an existing bank was given %v", settings)
	}
	w.expectFindings("")
	w.expectStored("one")
}

func TestWhatWasForgottenStaysOutOfEveryBank(t *testing.T) {
	accept := importer.Options{AcceptMove: func(importer.Move) (bool, error) { return true, nil }}
	for _, whole := range []bool{true, false} {
		w := newWorld(t)
		parent := w.start("a", "one", "two")
		w.routeTo("old")
		w.importAll()
		w.forget(importer.ForgetOptions{Wanted: everything, WholeSessions: whole})
		w.routeTo(testBank)
		w.say(w.fork(parent, "b", 1), "three")
		w.run(accept)
		w.expectStored("three")

		w.with(func(ctx context.Context, i *importer.Importer) {
			_, err := i.Lift(ctx, w.selection(), func(importer.Address, transcripts.Identity) bool { return true })
			w.must(err)
		})
		w.run(accept)
		w.expectMessages("one", "three", "two")
	}
}

func TestAMovedSessionSurvivesBeingForgottenInItsOldBank(t *testing.T) {
	accept := importer.Options{AcceptMove: func(importer.Move) (bool, error) { return true, nil }}
	w := newWorld(t)
	s := w.start("a", "one")
	w.routeTo("old")
	w.importAll()
	w.routeTo(testBank)
	w.run(accept)
	w.routeTo("old")
	w.forget(importer.ForgetOptions{Wanted: inBank("old"), WholeSessions: true})
	w.routeTo(testBank)
	w.say(s, "two")
	w.run(accept)
	w.expectStored("one|two")
}

func inBank(name string) importer.Filter {
	return func(in importer.Address, _ *manifest.Document) bool { return in.Bank == name }
}

func TestANameThatTheServerReservesIsRefusedUnlessTheBankExists(t *testing.T) {
	w := newWorld(t)
	w.start("a", "one")
	w.routeTo("_shop")
	w.with(func(ctx context.Context, i *importer.Importer) {
		selection := w.selection()
		selection.Contact = importer.Never
		plan, err := i.Plan(ctx, selection, importer.Options{})
		w.must(err)
		plan.Close()
	})
	expectMention(t, w.warnings, `starts with "_"`)
	plan := w.importAll()
	expectMention(t, plan.Errors, `starts with "_"`)
	if len(plan.Documents) > 0 || slices.ContainsFunc(w.server.TakeRequests(), hindsighttest.Request.IsRetain) {
		t.Error("a document was queued")
	}
	w.server.Put("_shop", hindsighttest.Document{ID: "theirs", Text: "text"})
	w.expectStatuses(w.importAll(), "stored")
}

func TestForksWaitWhileTheirForgottenParentCannotBeRead(t *testing.T) {
	w := newWorld(t)
	parent := w.start("a", "one", "two")
	w.forget(importer.ForgetOptions{Wanted: everything, WholeSessions: true})
	w.say(parent, "said since")
	w.say(w.fork(w.fork(parent, "b", 2), "c", 2), "their own")
	parent.readErr = os.ErrPermission
	expectMention(t, w.importAll("b", "c").Errors, "forks of session a wait")
	w.expectStored()
	parent.readErr = nil
	w.importAll()
	w.expectStored("their own")
}

func TestANoteIsRefusedWhereItCouldNotBeStoredOrRecalled(t *testing.T) {
	observations := bank.Filter{Types: []string{"observation"}}
	for _, c := range []struct {
		route        bank.Route
		config, want string
	}{
		{bank.Route{Bank: "_new"}, `{}`, `starts with "_"`},
		{bank.Route{Bank: testBank, KeepBankConfig: true}, `{}`, "manageBankConfig"},
		{bank.Route{Bank: testBank, KeepBankConfig: true}, `{"retain_strategies": {"hmem-verbatim": {"retain_extraction_mode": "chunks"}}}`, "<nil>"},
		{bank.Route{Bank: testBank, Recall: observations}, `{"enable_observations": false}`, "makes none"},
		{bank.Route{Bank: testBank, Recall: observations}, `{"enable_observations": true}`, "<nil>"},
	} {
		w := newWorld(t)
		w.server.Put(testBank, hindsighttest.Document{ID: "theirs", Text: "text"})
		w.server.SetHooks(hindsighttest.Hooks{Intercept: editReplies(`"config":{}`, `"config":`+c.config)})
		c.route.Server = w.server.URL
		w.with(func(ctx context.Context, i *importer.Importer) {
			expectMention(t, i.CheckNoteBank(ctx, c.route, "/src/shop"), c.want)
		})
	}
}

func TestAPluginsMetadataCannotRewordOurs(t *testing.T) {
	w := newWorld(t)
	w.start("a", "one")
	w.reroute = func(_ transcripts.Placed, r *bank.Route) {
		r.Metadata = map[string]string{"team": "billing", "session": "x", "repository": "shop"}
	}
	w.importAll()
	w.expectStored("one")
	for _, document := range w.server.Documents(testBank) {
		expectMention(t, document.Metadata, "map[session:a team:billing]")
	}
}

func TestASharedBankKeepsWhatAnotherMachineSent(t *testing.T) {
	w := newWorld(t)
	w.reroute = func(_ transcripts.Placed, r *bank.Route) { r.NamedAfterProject = false }
	w.start("a", "a teammate's").dir = checkout(t, "a/shop")
	w.start("b", "mine").dir = checkout(t, "a/shop")
	w.importAll()
	w.loseManifest()
	w.sessions = w.sessions[1:]
	w.forget(importer.ForgetOptions{Wanted: everything, WholeSessions: true, WholeProjects: true})
	w.expectStored("a teammate's")
	expectMention(t, w.warnings, "1 of the documents")
}

func TestStrategiesThatCannotBeReadAreNotReplaced(t *testing.T) {
	w := newWorld(t)
	w.server.Put(testBank, hindsighttest.Document{ID: "theirs", Text: "text"})
	w.server.SetHooks(hindsighttest.Hooks{Intercept: func(out http.ResponseWriter, r hindsighttest.Request, serve func(http.ResponseWriter)) {
		if r.Method == http.MethodGet && strings.HasSuffix(r.Path, "/config") {
			out.WriteHeader(http.StatusBadRequest)
			return
		}
		serve(out)
	}})
	w.with(func(ctx context.Context, i *importer.Importer) {
		note := importer.Note{ID: "c-1", Text: new(redact.Redactor).Redact("Use pnpm.")}
		d, err := i.SendNote(ctx, bank.Route{Server: w.server.URL, Bank: testBank}, note)
		w.must(err)
		expectMention(t, d.Detail, "word for word")
	})
	if settings := w.server.Settings(testBank); len(settings) > 0 {
		t.Errorf("the bank was given %v", settings)
	}
}
