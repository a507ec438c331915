package importer_test

import (
	"context"
	"database/sql"
	"net/http"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"hmem-import/importer"
	"hmem-import/importer/bank"
	"hmem-import/importer/hindsight/hindsighttest"
	"hmem-import/transcripts"
)

// twoMachines share a server and a clock, which has milliseconds as agents' clocks do.
func twoMachines(t tester) (a, b *world) {
	a = newWorld(t)
	*a.clock = a.clock.Add(123e6)
	return a, a.another()
}

func (w *world) another() *world {
	other := &world{t: w.t, server: w.server, clock: w.clock, wait: w.wait}
	other.loseManifest()
	return other
}

// receive copies a session from another machine, in place of an earlier copy.
func (w *world) receive(s *session) *session {
	received := *s
	received.Records = slices.Clone(s.Records)
	w.sessions = append(slices.DeleteFunc(w.sessions, func(own *session) bool { return own.id == s.id }), &received)
	return &received
}

// importAround plans an import, lets meanwhile happen, and then delivers.
func (w *world) importAround(meanwhile func(), ids ...string) (plan *importer.Plan) {
	w.t.Helper()
	w.with(func(ctx context.Context, i *importer.Importer) {
		var err error
		plan, err = i.Plan(ctx, w.selection(ids...), importer.Options{})
		w.must(err)
		defer plan.Close()
		meanwhile()
		w.must(i.Apply(ctx, plan, importer.ApplyOptions{}))
	})
	return plan
}

// landLast is importAround in the worst case: meanwhile happens after each last look at a document.
func (w *world) landLast(meanwhile func(), ids ...string) {
	w.t.Helper()
	defer w.server.SetHooks(hindsighttest.Hooks{})
	w.importAround(func() {
		meanwhile()
		var looked sync.Map
		w.server.SetHooks(hindsighttest.Hooks{Intercept: func(reply http.ResponseWriter, r hindsighttest.Request, serve func(http.ResponseWriter)) {
			if r.Method == http.MethodGet && strings.HasSuffix(path.Dir(r.Path), "/documents") {
				if _, again := looked.LoadOrStore(r.Path, true); !again {
					reply.WriteHeader(http.StatusNotFound)
					return
				}
			}
			serve(reply)
		}})
	}, ids...)
}

func (w *world) forgetSession(id string) *importer.Plan {
	w.t.Helper()
	plan, err := w.tryForgetSession(id)
	w.must(err)
	return plan
}

func (w *world) tryForgetSession(id string) (*importer.Plan, error) {
	w.t.Helper()
	route, err := w.route(transcripts.Placed{})
	w.must(err)
	w.alsoIn = map[transcripts.Identity]bank.Route{{Agent: transcripts.Pi}: route}
	defer func() { w.alsoIn = nil }()
	return w.tryForget(importer.ForgetOptions{Wanted: ofSession(id), WholeSessions: true}, id)
}

func (w *world) lift(id string) (lifted []importer.Lifted) {
	w.t.Helper()
	w.with(func(ctx context.Context, i *importer.Importer) {
		var err error
		lifted, err = i.Lift(ctx, w.selection(id), func(_ importer.Address, s transcripts.Identity) bool { return s.ID == id })
		w.must(err)
	})
	return lifted
}

// findings is a verify that repairs nothing.
func (w *world) findings() string {
	w.t.Helper()
	var findings []string
	w.with(func(ctx context.Context, i *importer.Importer) {
		result, err := i.Verify(ctx, w.selection(), importer.RepairOptions{Wanted: everything})
		w.must(err)
		defer result.Close()
		for _, finding := range result.Findings {
			if finding.Fixable {
				findings = append(findings, finding.Session+":"+string(finding.Kind))
			}
		}
	})
	return strings.Join(findings, " ")
}

// expectAtRest checks that no command on any of the machines has anything left to do.
func expectAtRest(machines ...*world) {
	machines[0].t.Helper()
	machines[0].changes()
	for _, w := range machines {
		w.importAll()
		if found := w.findings(); found != "" {
			w.t.Fatalf("verify found %q", found)
		}
		w.verifyAndFix()
		w.retry()
		w.expectChanges("")
	}
}

func (w *world) editManifest(statements string) {
	db, err := sql.Open("sqlite3", filepath.Join(w.state, "manifest.db"))
	w.must(err)
	defer db.Close()
	_, err = db.Exec(statements)
	w.must(err)
}

// afterOperations calls then after each request about an operation.
func afterOperations(then func()) intercept {
	return func(reply http.ResponseWriter, r hindsighttest.Request, serve func(http.ResponseWriter)) {
		if serve(reply); strings.Contains(r.Path, "/operations/") {
			then()
		}
	}
}

// refuse answers the chosen requests as if the key were wrong.
func refuse(chosen func(hindsighttest.Request) bool) hindsighttest.Hooks {
	return hindsighttest.Hooks{Intercept: func(reply http.ResponseWriter, r hindsighttest.Request, serve func(http.ResponseWriter)) {
		if chosen(r) {
			reply.WriteHeader(http.StatusUnauthorized)
		} else {
			serve(reply)
		}
	}}
}
