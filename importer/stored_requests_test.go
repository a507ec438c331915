package importer_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"hmem-import/importer"
	"hmem-import/importer/hindsight/hindsighttest"
)

func (w *world) expectNoStoredRequestWith(text string) {
	w.t.Helper()
	if all := w.server.StoredRequests(testBank); strings.Contains(fmt.Sprint(all), text) {
		w.t.Fatalf("the server's operations hold %q", all)
	}
}

// answer gives the status to every request whose path ends so.
func answer(status int, ending string) hindsighttest.Hooks {
	return hindsighttest.Hooks{Intercept: func(reply http.ResponseWriter, r hindsighttest.Request, serve func(http.ResponseWriter)) {
		if strings.HasSuffix(r.Path, ending) {
			reply.WriteHeader(status)
		} else {
			serve(reply)
		}
	}}
}

func TestDeletedTextLeavesTheServersOperations(t *testing.T) {
	a, b := twoMachines(t)
	s := a.start("s", "private one")
	a.start("y", "the code is zebra-42")
	a.start("z", "kept")
	a.importAll()
	b.say(b.receive(s), "private two")
	b.importAll()
	a.receive(b.start("f", "private and failed"))
	b.server.SetHooks(always(hindsighttest.Fails))
	b.importAll()
	b.server.SetHooks(hindsighttest.Hooks{})

	a.forgetSession("s")
	a.forgetSession("f")
	b.importAll()
	a.expectNoStoredRequestWith("private")
	a.patterns = []string{`zebra-\d+`}
	a.importAll()
	a.expectNoStoredRequestWith("zebra")
	expectMention(t, a.server.StoredRequests(testBank), "kept")
}

func TestAForgetIsUnfinishedUntilItsOperationsAreDeleted(t *testing.T) {
	w := newWorld(t)
	w.start("s", "private")
	w.importAll()
	w.server.SetHooks(refuse(hindsighttest.Request.DeletesStoredRequest))
	if _, err := w.tryForget(importer.ForgetOptions{Wanted: everything, WholeSessions: true}); err == nil {
		t.Fatal("the failure was not reported")
	}
	w.server.SetHooks(hindsighttest.Hooks{})
	w.retry()
	w.expectNoStoredRequestWith("private")
}

func TestOperationsThatMayNotBeDeletedAreReportedAndGoWithALaterForget(t *testing.T) {
	for _, ending := range []string{"/operations", "/delete"} {
		w := newWorld(t)
		w.start("s", "private")
		w.start("z", "other")
		w.importAll()
		w.server.SetHooks(answer(http.StatusForbidden, ending))
		w.forgetSession("s")
		w.expectStored("other")
		expectMention(t, w.warnings, "stays in its operations")
		w.server.SetHooks(hindsighttest.Hooks{})
		w.forgetSession("z")
		w.expectNoStoredRequestWith("private")
	}
}

func TestAServerWithoutDirectivesStillImportsAndForgets(t *testing.T) {
	for _, status := range []int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented} {
		w := newWorld(t)
		w.server.SetHooks(answer(status, "/directives"))
		w.start("s", "one")
		w.importAll()
		w.forgetSession("s")
		expectMention(t, w.warnings, "only through sync.dir")
		w.start("z", "two")
		w.importAll()
		w.expectStored("two")
		expectAtRest(w)
	}
}
