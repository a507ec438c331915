package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json"
)

// sink stands in for Hindsight where only our side is measured. It reports every
// document as stored at once, and keeps none.
type sink struct {
	*httptest.Server
	requests, documents atomic.Int64
}

func newSink() *sink {
	s := new(sink)
	s.Server = httptest.NewServer(s)
	return s
}

func (s *sink) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.requests.Add(1)
	w.Header().Set("Content-Type", "application/json")
	switch {
	case r.Method == http.MethodPost && path.Base(r.URL.Path) == "memories":
		var retain struct {
			OperationID string `json:"operation_id"`
		}
		if err := json.UnmarshalRead(r.Body, &retain); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		s.documents.Add(1)
		fmt.Fprintf(w, `{"success":true,"operation_id":%q}`, retain.OperationID)
	case strings.Contains(r.URL.Path, "/operations/"):
		fmt.Fprint(w, `{"status":"completed","result_metadata":{"unit_ids_count":1}}`)
	default:
		_, _ = io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, `{"api_version":"1.2.0","banks":[],"items":[],"total":0,"memory_unit_count":1}`)
	}
}
