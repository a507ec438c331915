// Package hindsighttest is a fake Hindsight server, for the faults that the real
// one cannot produce on demand. It serves the project's own tests, and its API is
// not stable.
package hindsighttest

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
)

// Server is a fake on loopback. Its operations finish when they are first asked
// about, or when anything else of their bank is read.
type Server struct {
	URL string

	listener *httptest.Server
	mutex    sync.Mutex
	banks    map[string]*bank
	aliases  map[string]string
	log      []Request
	hooks    Hooks
	// mostOpen is the highest number of unfinished operations so far.
	mostOpen int
	overlaps int
}

// Request is one logged request.
type Request struct{ Method, Path, Authorization, Body string }

// Outcome is how an operation ends.
type Outcome int

// The outcomes of an operation.
const (
	Stores Outcome = iota
	FindsNothing
	// StoresPart completes with extraction errors.
	StoresPart
	Fails
	// Vanishes is accepted and then unknown.
	Vanishes
	// Hangs stays pending until the hook answers otherwise.
	Hangs
)

// Hooks inject faults. Each may be nil.
type Hooks struct {
	// Intercept sees each request first. It may answer by itself, or call serve
	// with the real writer or another, before or after doing something else.
	Intercept func(w http.ResponseWriter, r Request, serve func(http.ResponseWriter))
	// Outcome decides how the operation for a document ends. It must not call the server.
	Outcome func(documentID string) Outcome
}

// New starts a server. Close it when done.
func New() *Server {
	s := &Server{banks: map[string]*bank{}, aliases: map[string]string{}}
	routes := s.routes()
	s.listener = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		request := Request{Method: r.Method, Path: r.URL.Path, Authorization: r.Header.Get("Authorization"), Body: string(body)}
		s.mutex.Lock()
		s.log = append(s.log, request)
		intercept := s.hooks.Intercept
		s.mutex.Unlock()
		serve := func(w http.ResponseWriter) {
			r.Body = io.NopCloser(bytes.NewReader(body))
			s.mutex.Lock()
			defer s.mutex.Unlock()
			routes.ServeHTTP(w, r)
		}
		if intercept == nil {
			serve(w)
			return
		}
		intercept(w, request, serve)
	}))
	s.URL = s.listener.URL
	return s
}

// Close stops the server.
func (s *Server) Close() { s.listener.Close() }

// SetHooks replaces the faults.
func (s *Server) SetHooks(hooks Hooks) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.hooks = hooks
}

// Alias gives a bank a second name, which the list of banks does not show.
func (s *Server) Alias(bankID, alias string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.bank(bankID)
	s.aliases[alias] = bankID
}

// TakeRequests returns the requests since the last call.
func (s *Server) TakeRequests() []Request {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	log := s.log
	s.log = nil
	return log
}

// IsRetain reports whether the request sends a document.
func (r Request) IsRetain() bool {
	return r.Method == http.MethodPost && strings.HasSuffix(r.Path, "/memories")
}

// Documents returns a bank's documents by id, once its queued work is done.
func (s *Server) Documents(bankID string) map[string]Document {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	documents := map[string]Document{}
	if b := s.banks[bankID]; b != nil {
		s.finishOperations(b)
		for id, document := range b.documents {
			plain := *document
			plain.created, plain.updated = 0, 0
			documents[id] = plain
		}
	}
	return documents
}

// Put stores a document as somebody else would; with no text it removes one.
func (s *Server) Put(bankID string, document Document) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	b := s.bank(bankID)
	if b.store(document); document.Text == "" {
		delete(b.documents, document.ID)
	}
}

// Stats are counts since the server started.
type Stats struct {
	// Operations were accepted, and MostOpen of them were unfinished at one time.
	Operations, MostOpen int
	// Overlaps counts operations that began while their document had another.
	Overlaps int
}

// Stats counts over all banks.
func (s *Server) Stats() Stats {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	stats := Stats{MostOpen: s.mostOpen, Overlaps: s.overlaps}
	for _, b := range s.banks {
		stats.Operations += len(b.operations)
	}
	return stats
}

// Settings returns what has been set on a bank: missions and configuration.
func (s *Server) Settings(bankID string) map[string]any {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return maps.Clone(s.bank(bankID).settings)
}

func reply(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	// The client may have been killed on purpose.
	_ = json.MarshalWrite(w, value)
}
