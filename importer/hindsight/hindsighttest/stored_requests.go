package hindsighttest

import (
	"net/http"
	"slices"
	"strings"
)

// As on the real server, an operation's text is in a child with an id of its own.
const childPrefix = "child-of-"

func (b *bank) storedRequests() []*operation {
	return slices.DeleteFunc(slices.Clone(b.operations), func(o *operation) bool { return o.childDeleted })
}

func listStoredRequests(b *bank, r *http.Request) (int, any) {
	return http.StatusOK, page(r, "operations", b.storedRequests(), func(o *operation) any {
		return object{"id": childPrefix + o.id, "items_count": 1, "document_id": o.document.ID}
	})
}

func deleteStoredRequest(b *bank, r *http.Request) (int, any) {
	switch o := b.operation(strings.TrimPrefix(r.PathValue("id"), childPrefix)); {
	case o == nil || o.childDeleted:
		return http.StatusNotFound, object{"detail": "Operation not found"}
	case o.status == "pending":
		return http.StatusConflict, object{"detail": "not ended"}
	default:
		o.childDeleted = true
		return http.StatusOK, object{}
	}
}

// DeletesStoredRequest reports whether the request deletes the record of an operation.
func (r Request) DeletesStoredRequest() bool {
	return r.Method == http.MethodDelete && strings.Contains(r.Path, "/operations/"+childPrefix)
}

// StoredRequests returns the texts that a bank still has in its records of operations.
func (s *Server) StoredRequests(bankID string) []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var texts []string
	for _, o := range s.bank(bankID).storedRequests() {
		texts = append(texts, o.document.Text)
	}
	return texts
}
