package faults

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"sync/atomic"

	"hmem-import/importer/hindsight/hindsighttest"
)

var noRoom = regexp.MustCompile(`file too large|disk I/O error|disk is full`)

// attempt runs a command, most often into a fault, and reports whether it succeeded.
func (s *soak) attempt(usesServer bool, args ...string) bool {
	return s.runIntoFault(usesServer, args...).code == 0
}

func (s *soak) runIntoFault(usesServer bool, args ...string) result {
	kinds := 5
	if usesServer {
		kinds = 9
	}
	var r result
	var fault string
	var struck bool
	switch kind := s.random.IntN(kinds); {
	case kind == 0:
		s.hasRunHere = s.hasRunHere || args[0] != "hook" // The worker looks only at the paths of its jobs.
		return result{output: s.run(args...)}
	case kind < 3:
		fault = "SIGKILL after a write"
		r, struck = s.command(args...).runInto(killAt(s.point()))
	case kind == 3:
		fault = "full disk from the start"
		r = s.command(args...).withRoom(s.random.IntN(200)).run()
		struck = r.code != 0 && noRoom.MatchString(r.output)
	case kind == 4:
		fault = "full disk after a write"
		pattern, nth := s.point()
		r, struck = s.command(args...).runInto(fillDiskAt(pattern, nth, s.random.IntN(2)*s.random.IntN(300)))
	case kind == 5:
		fault = "SIGKILL at a request"
		r, struck = s.killAtRequest(s.command(args...))
	default:
		f := pick(s, serverFaults)
		fault = "server " + f.name
		r, struck = s.failServer(f, args)
	}
	if struck {
		s.tally.add("fault: " + fault)
		s.perhapsDropManifest()
	} else if r.code != 0 {
		s.t.Fatalf("%q failed before any fault:\n%s", args, r.output)
	}
	return r
}

// point picks a change. Most are SQLite's, so those that concern Markdown get a share of their own.
func (s *soak) point() (pattern string, nth int) {
	switch s.random.IntN(3) {
	case 0:
		return `\.md`, 1 + s.random.IntN(3)
	case 1:
		return "-wal$", 1 + s.random.IntN(pick(s, []int{4, 20}))
	}
	return "", 1 + s.random.IntN(pick(s, []int{10, 40}))
}

// atRequest has the server treat the nth request from now in another way.
func (s *soak) atRequest(act func(http.ResponseWriter, func(http.ResponseWriter))) (struck *atomic.Bool) {
	nth, struck := 1+s.random.Int32N(pick(s, []int32{3, 8})), &atomic.Bool{}
	s.notef("at request %d", nth)
	var requests atomic.Int32
	s.server.SetHooks(hindsighttest.Hooks{Intercept: func(w http.ResponseWriter, _ hindsighttest.Request, serve func(http.ResponseWriter)) {
		if requests.Add(1) != nth {
			serve(w)
			return
		}
		struck.Store(true)
		act(w, serve)
	}})
	return struck
}

func (s *soak) killAtRequest(p *process) (result, bool) {
	carriedOut, started := s.oneIn(2), make(chan struct{})
	s.notef("SIGKILL, with the request carried out: %t", carriedOut)
	struck := s.atRequest(func(_ http.ResponseWriter, serve func(http.ResponseWriter)) {
		if <-started; carriedOut {
			serve(httptest.NewRecorder())
		}
		_ = p.Process.Kill() // It may have ended over another request.
	})
	defer s.server.SetHooks(hindsighttest.Hooks{})
	s.must(p.Start())
	close(started)
	return p.wait(), struck.Load()
}

// serverFault spoils one reply or, if it has none, decides how an operation ends.
type serverFault struct {
	name    string
	reply   func(w http.ResponseWriter, serve func(http.ResponseWriter))
	outcome hindsighttest.Outcome
	// code is the exit code of an import in which the fault meets one of two documents.
	code int
}

func answer(status int, body string) func(http.ResponseWriter, func(http.ResponseWriter)) {
	return func(w http.ResponseWriter, _ func(http.ResponseWriter)) { http.Error(w, body, status) }
}

var serverFaults = []serverFault{
	{name: "answers 500", reply: answer(http.StatusInternalServerError, "oops")},
	{name: "answers 429", reply: func(w http.ResponseWriter, _ func(http.ResponseWriter)) {
		w.Header().Set("Retry-After", "1")
		http.Error(w, "later", http.StatusTooManyRequests)
	}},
	{name: "answers 401", reply: answer(http.StatusUnauthorized, "bad key"), code: 1},
	{name: "answers 403", reply: answer(http.StatusForbidden, "not yours"), code: 1},
	{name: "answers 400", reply: answer(http.StatusBadRequest, "what?"), code: 3},
	{name: "answers 413", reply: answer(http.StatusRequestEntityTooLarge, "<html>Too large</html>"), code: 3},
	{name: "answers 422", reply: answer(http.StatusUnprocessableEntity, "never"), code: 3},
	{name: "answers 200 with HTML", reply: answer(http.StatusOK, "<html>Sign in</html>"), code: 3},
	{name: "acts, but its reply is lost", reply: func(_ http.ResponseWriter, serve func(http.ResponseWriter)) {
		serve(httptest.NewRecorder())
		panic(http.ErrAbortHandler)
	}},
	{name: "accepts, then fails", outcome: hindsighttest.Fails, code: 3},
	{name: "accepts, then stores a part", outcome: hindsighttest.StoresPart, code: 3},
	{name: "accepts, then forgets", outcome: hindsighttest.Vanishes, code: 3},
	{name: "accepts, then stalls", outcome: hindsighttest.Hangs, code: 3},
}

func (s *soak) failServer(f serverFault, args []string) (result, bool) {
	s.notef("the server %s", f.name)
	defer s.server.SetHooks(hindsighttest.Hooks{})
	if f.reply != nil {
		struck := s.atRequest(f.reply)
		return s.command(args...).run(), struck.Load()
	}
	stalls := f.outcome == hindsighttest.Hangs && args[0] == "project-sessions"
	if stalls {
		args = append(args, "--wait", "300ms")
	}
	s.serverForgets = s.serverForgets || f.outcome == hindsighttest.Vanishes
	var struck atomic.Bool
	s.server.SetHooks(hindsighttest.Hooks{Outcome: func(string) hindsighttest.Outcome {
		if struck.Swap(true) && !stalls {
			return hindsighttest.Stores
		}
		return f.outcome
	}})
	// On a loaded machine, the short wait can end before the first poll.
	r := s.command(args...).run()
	return r, struck.Load() || (stalls && r.code != 0)
}
