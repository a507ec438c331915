// Package meminitest is a fake memini server, built from reading its API
// description and source. It serves the project's own tests, and its API is not stable.
package meminitest

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
)

// The keys that the fake accepts. BoundKey is bound to the home namespace BoundHome.
const (
	Key       = "memini-test-key"
	BoundKey  = "memini-bound-key"
	BoundHome = "personal/bound"
)

// Server is a fake on loopback. It pins every project to "pinned/<name>", which
// no client could guess.
type Server struct {
	*httptest.Server

	mutex     sync.Mutex
	memories  []memory
	handshake map[string]string
}

type memory struct {
	ID           string  `json:"id"`
	Namespace    string  `json:"namespace"`
	Content      string  `json:"content"`
	Tier         string  `json:"tier"`
	Visibility   string  `json:"visibility,omitempty"`
	SupersededBy string  `json:"superseded_by,omitempty"`
	ValidTo      string  `json:"valid_to,omitempty"`
	Importance   float64 `json:"importance"`
}

// New starts a server. Close it when done.
func New() *Server {
	s, mux := &Server{}, http.NewServeMux()
	for pattern, handle := range map[string]func(*http.Request) (int, any){
		"POST /v1/handshake": s.shakeHands, "POST /v1/memories": s.store,
		"POST /v1/memories/{id}/supersede": s.supersede, "DELETE /v1/memories/{id}": s.delete,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			s.mutex.Lock()
			defer s.mutex.Unlock()
			status, reply := failure(http.StatusUnauthorized, "invalid token "+r.Header.Get("Authorization"))
			if r.Header.Get("Authorization") == "Bearer "+Key || boundHome(r) != "" {
				status, reply = handle(r)
			}
			if w.WriteHeader(status); reply != nil {
				_ = json.MarshalWrite(w, reply) // the client reports a broken reply
			}
		})
	}
	s.Server = httptest.NewServer(mux)
	return s
}

// Live returns "namespace tier id content" for each memory that is in use.
func (s *Server) Live() []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var live []string
	for _, m := range s.memories {
		if m.SupersededBy == "" && m.ValidTo == "" {
			live = append(live, fmt.Sprintf("%s %s %s %s", m.Namespace, m.Tier, m.ID, m.Content))
		}
	}
	return live
}

// Age does what the server does in some six weeks to memories that nothing recalls.
func (s *Server) Age() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.memories = slices.DeleteFunc(s.memories, func(m memory) bool { return m.Importance < 0.75 })
}

func boundHome(r *http.Request) string {
	if r.Header.Get("Authorization") == "Bearer "+BoundKey {
		return BoundHome
	}
	return ""
}

// Handshake returns the facts of the last handshake.
func (s *Server) Handshake() map[string]string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.handshake
}

func failure(status int, message string) (int, any) {
	return status, map[string]string{"error": message}
}

func (s *Server) shakeHands(r *http.Request) (int, any) {
	var request struct {
		Project map[string]string `json:"project"`
	}
	if json.UnmarshalRead(r.Body, &request) != nil || request.Project["cwd_basename"] == "" {
		return failure(http.StatusBadRequest, "cwd_basename is required")
	}
	s.handshake = request.Project
	name := path.Base(cmp.Or(request.Project["remote_url"], request.Project["cwd_basename"]))
	return http.StatusOK, map[string]any{"namespace": "pinned/" + name, "identity": map[string]string{"home": boundHome(r)}}
}

func (s *Server) store(r *http.Request) (int, any) {
	var m memory
	err := json.UnmarshalRead(r.Body, &m)
	m.Namespace, m.Tier = r.Header.Get("X-Memini-Namespace"), cmp.Or(m.Tier, "working")
	if m.Visibility == "personal" {
		m.Namespace = cmp.Or(boundHome(r), r.Header.Get("X-Memini-Home"))
	}
	if err != nil || m.Namespace == "" {
		return failure(http.StatusBadRequest, "no namespace")
	}
	// A durable write with an id is never dropped, nor merged with an equal one.
	if i := slices.IndexFunc(s.memories, func(old memory) bool { return old.ID == m.ID }); i >= 0 {
		if s.memories[i].Namespace != m.Namespace {
			return failure(http.StatusConflict, "the id is in use in another namespace")
		}
		m.ValidTo = s.memories[i].ValidTo
		s.memories[i] = m
		return http.StatusCreated, m
	}
	s.memories = append(s.memories, m)
	return http.StatusCreated, m
}

func (s *Server) find(r *http.Request) int {
	return slices.IndexFunc(s.memories, func(m memory) bool {
		return m.ID == r.PathValue("id") && m.Namespace == r.Header.Get("X-Memini-Namespace")
	})
}

func (s *Server) supersede(r *http.Request) (int, any) {
	var request struct {
		By string `json:"by"`
	}
	i := s.find(r)
	if json.UnmarshalRead(r.Body, &request) != nil || i < 0 {
		return failure(http.StatusNotFound, "no such memory")
	}
	s.memories[i].SupersededBy, s.memories[i].ValidTo = request.By, "2026-01-01T00:00:00Z"
	return http.StatusNoContent, nil
}

func (s *Server) delete(r *http.Request) (int, any) {
	i := s.find(r)
	if i < 0 {
		return failure(http.StatusNotFound, "no such memory")
	}
	s.memories = slices.Delete(s.memories, i, i+1)
	return http.StatusNoContent, nil
}
