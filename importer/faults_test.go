package importer_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"hmem-import/importer"
	"hmem-import/importer/hindsight"
	"hmem-import/importer/hindsight/hindsighttest"
)

type intercept = func(http.ResponseWriter, hindsighttest.Request, func(http.ResponseWriter))

func always(outcome hindsighttest.Outcome) hindsighttest.Hooks {
	return hindsighttest.Hooks{Outcome: func(string) hindsighttest.Outcome { return outcome }}
}

func editReplies(old, replacement string) intercept {
	return func(w http.ResponseWriter, _ hindsighttest.Request, serve func(http.ResponseWriter)) {
		recorder := httptest.NewRecorder()
		serve(recorder)
		w.WriteHeader(recorder.Code)
		fmt.Fprint(w, strings.ReplaceAll(recorder.Body.String(), old, replacement))
	}
}

func TestEachOutcomeIsReportedAsItIsAndRetried(t *testing.T) {
	w := newWorld(t)
	outcomes := map[string]hindsighttest.Outcome{
		"a": hindsighttest.Stores, "b": hindsighttest.FindsNothing, "c": hindsighttest.StoresPart,
		"d": hindsighttest.Fails, "e": hindsighttest.Vanishes,
	}
	for _, id := range []string{"a", "b", "c", "d", "e"} {
		w.start(id, "text "+id)
	}
	w.server.SetHooks(hindsighttest.Hooks{Outcome: func(id string) hindsighttest.Outcome { return outcomes[strings.Split(id, ":")[2]] }})
	plan := w.importAll()
	w.expectStatuses(plan, "stored empty failed failed failed")
	expectMention(t, plan.Documents[3].Detail, "out of quota")

	w.server.SetHooks(hindsighttest.Hooks{})
	w.expectStatuses(w.retry(), "stored stored stored")
	w.expectStored("text a", "text b", "text c", "text d", "text e")
}

func TestAnEmptyDocumentIsNotPaidForOnEveryRun(t *testing.T) {
	w := newWorld(t)
	w.start("a", "hello")
	w.server.SetHooks(always(hindsighttest.FindsNothing))
	w.importAll()
	w.changes()
	w.expectStatuses(w.run(importer.Options{AllLeaves: true}), "empty")
	w.expectStatuses(w.retry(), "")
	w.expectChanges("")
}

func TestAStuckServerGetsABoundedNumberAndADeadline(t *testing.T) {
	w := newWorld(t)
	for n := range 8 {
		w.start(fmt.Sprint(n), "text")
	}
	w.wait = 200 * time.Millisecond
	w.server.SetHooks(always(hindsighttest.Hangs))
	w.expectStatuses(w.importAll(), strings.TrimSpace(strings.Repeat("pending ", 8)))

	// The first session grows while its operation is unfinished.
	w.say(w.sessions[0], "more")
	w.importAll()
	w.wait = time.Minute
	w.server.SetHooks(hindsighttest.Hooks{})
	w.importAll()
	w.expectStored("text|more", "text", "text", "text", "text", "text", "text", "text")
	if stats := w.server.Stats(); stats.MostOpen > 3 || stats.Overlaps > 0 {
		t.Errorf("%+v, want at most 3 open and no overlap", stats)
	}
}

func TestRetryReplacesAnOperationThatNeverEnds(t *testing.T) {
	w := newWorld(t)
	w.start("a", "text")
	w.server.SetHooks(always(hindsighttest.Hangs))
	w.wait = 200 * time.Millisecond
	// Each retry has a short deadline, which a busy machine can miss.
	for attempt := 0; w.server.Stats().Operations < 2; attempt++ {
		if attempt == 100 {
			t.Fatal("the operation was never replaced")
		}
		w.importAll()
		w.retry()
	}
	if overlaps := w.server.Stats().Overlaps; overlaps > 0 {
		t.Errorf("%d operations began before their forerunner was cancelled", overlaps)
	}
}

func TestRepliesToARetain(t *testing.T) {
	for name, c := range map[string]struct {
		status, times int
		body, want    string
		stops         bool
	}{
		"a passing 500":   {status: 500, times: 2, want: "stored stored"},
		"a passing 429":   {status: 429, times: 6, want: "stored stored"},
		"a lasting 500":   {status: 500, times: 99, want: "failed stored"},
		"400":             {status: 400, times: 99, want: "failed stored"},
		"413":             {status: 413, times: 99, body: "<html>too large</html>", want: "failed stored"},
		"422 that echoes": {status: 422, times: 99, body: `{"detail":[{"loc":["body"],"msg":"bad","input":"poison"}]}`, want: "failed stored"},
		"200 with HTML":   {status: 200, times: 99, body: "<html>poison</html>", want: "failed stored"},
		"401":             {status: 401, times: 99, stops: true},
		"403":             {status: 403, times: 99, stops: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.start("a", "poison")
			w.start("b", "fine")
			var answered atomic.Int32
			w.server.SetHooks(hindsighttest.Hooks{Intercept: func(out http.ResponseWriter, r hindsighttest.Request, serve func(http.ResponseWriter)) {
				if !strings.Contains(r.Body, "poison") || int(answered.Add(1)) > c.times {
					serve(out)
					return
				}
				out.WriteHeader(c.status)
				fmt.Fprint(out, c.body)
			}})
			plan, err := w.tryImport(importer.Options{})
			if errors.Is(err, hindsight.ErrUnusable) != c.stops || strings.Contains(plan.Documents[0].Detail, "poison") {
				t.Fatalf("error %v, detail %q", err, plan.Documents[0].Detail)
			}
			if !c.stops {
				w.expectStatuses(plan, c.want)
			}
			w.server.SetHooks(hindsighttest.Hooks{})
			w.importAll()
			w.expectStored("poison", "fine")
		})
	}
}

func TestARateLimitedPollIsNoFailure(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.start("a", "text")
	var polls atomic.Int32
	w.server.SetHooks(hindsighttest.Hooks{Intercept: func(out http.ResponseWriter, r hindsighttest.Request, serve func(http.ResponseWriter)) {
		if strings.Contains(r.Path, "/operations/") && polls.Add(1) <= 6 {
			out.WriteHeader(http.StatusTooManyRequests)
			return
		}
		serve(out)
	}})
	w.expectStatuses(w.importAll(), "stored")
	w.expectChanges("retain")
}

func TestALostReplyMakesOneOperation(t *testing.T) {
	w := newWorld(t)
	w.start("a", "text")
	var lost atomic.Bool
	w.server.SetHooks(hindsighttest.Hooks{Intercept: func(out http.ResponseWriter, r hindsighttest.Request, serve func(http.ResponseWriter)) {
		if r.IsRetain() && !lost.Swap(true) {
			serve(httptest.NewRecorder())
			panic(http.ErrAbortHandler)
		}
		serve(out)
	}})
	w.expectStatuses(w.importAll(), "stored")
	if n := w.server.Stats().Operations; n != 1 {
		t.Errorf("%d operations, want 1", n)
	}
}

func TestRepeatedFailuresStopTheRun(t *testing.T) {
	w := newWorld(t)
	for n := range 30 {
		w.start(fmt.Sprint(n), "text")
	}
	w.server.SetHooks(always(hindsighttest.Fails))
	_, err := w.tryImport(importer.Options{})
	expectMention(t, err, "quota")
	if n := w.server.Stats().Operations; n > 13 {
		t.Errorf("%d documents were tried", n)
	}
}

func TestAnOldServerIsRefused(t *testing.T) {
	w := newWorld(t)
	w.start("a", "text")
	w.server.SetHooks(hindsighttest.Hooks{Intercept: editReplies(`"1.2.0"`, `"0.5.4"`)})
	expectMention(t, w.importAll().Errors, "0.5.4 is older than 0.8.6")
	w.expectStored()
}

func TestMissionsAreSetOnlyOnANewBank(t *testing.T) {
	w := newWorld(t)
	w.start("a", "text")
	w.importAll()
	expectMention(t, w.server.Settings(testBank), "Keep decisions.")

	w = newWorld(t)
	w.server.Put(testBank, hindsighttest.Document{ID: "theirs", Text: "text"})
	w.start("a", "text")
	w.importAll()
	if settings := w.server.Settings(testBank); len(settings) > 0 {
		t.Errorf("an existing bank was given %v", settings)
	}
}

func TestDeferredConsolidationIsRestoredEvenByALaterRun(t *testing.T) {
	w := newWorld(t)
	w.start("a", "text")
	var retained, held atomic.Bool
	w.server.SetHooks(hindsighttest.Hooks{Intercept: func(out http.ResponseWriter, r hindsighttest.Request, serve func(http.ResponseWriter)) {
		if r.IsRetain() {
			retained.Store(true)
			held.Store(w.server.Settings(testBank)["enable_auto_consolidation"] == false)
		}
		if r.Method == http.MethodPatch && retained.Load() {
			out.WriteHeader(http.StatusUnauthorized)
			return
		}
		serve(out)
	}})
	_, err := w.try(importer.ApplyOptions{DeferConsolidation: true}, func(ctx context.Context, i *importer.Importer) (*importer.Plan, error) {
		return i.Plan(ctx, w.selection(), importer.Options{})
	})
	expectMention(t, err, "still held back")
	if !held.Load() {
		t.Error("consolidation was on during the import")
	}
	w.server.SetHooks(hindsighttest.Hooks{})
	w.server.TakeRequests()
	w.retry()
	expectMention(t, w.server.TakeRequests(), "/consolidate")
	if setting, set := w.server.Settings(testBank)["enable_auto_consolidation"]; set {
		t.Errorf("the setting was left as %v", setting)
	}
}
