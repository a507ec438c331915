package hindsighttest

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
)

// Document is what the fake keeps of a retained item.
type Document struct {
	ID        string            `json:"document_id"`
	Text      string            `json:"content"`
	Context   string            `json:"context"`
	Timestamp string            `json:"timestamp"`
	Tags      []string          `json:"tags"`
	Metadata  map[string]string `json:"metadata"`
	Strategy  string            `json:"strategy"`
	Facts     int               `json:"-"`
	// Partial makes the server report a single chunk.
	Partial bool `json:"-"`

	// created and updated are values of the bank's writes.
	created, updated int
}

type bank struct {
	documents  map[string]*Document
	operations []*operation
	settings   map[string]any
	directives []Directive
	// writes stands in for the server's clock.
	writes int
}

func (b *bank) store(document Document) {
	b.writes++
	document.created, document.updated = b.writes, b.writes
	if known := b.documents[document.ID]; known != nil {
		document.created = known.created
	}
	b.documents[document.ID] = &document
}

// listDocuments gives the newest first, by the time that the request names.
func listDocuments(b *bank, r *http.Request) (int, any) {
	byCreation := r.FormValue("time_field") == "created_at"
	listed := slices.SortedFunc(maps.Values(b.documents), func(x, y *Document) int {
		if byCreation {
			return y.created - x.created
		}
		return y.updated - x.updated
	})
	return http.StatusOK, page(r, "items", listed, func(d *Document) any { return d.listed() })
}

type operation struct {
	id       string
	document Document
	status   string
	errors   int
	// childDeleted says that its text is gone.
	childDeleted bool
}

type object = map[string]any

func (s *Server) bank(id string) *bank {
	if s.banks[id] == nil {
		s.banks[id] = &bank{documents: map[string]*Document{}, settings: object{}}
	}
	return s.banks[id]
}

func (s *Server) routes() *http.ServeMux {
	const base = "/v1/default/banks"
	mux := http.NewServeMux()
	handle := func(method, path string, creates bool, handler func(*bank, *http.Request) (int, any)) {
		mux.HandleFunc(method+" "+base+"/{bank}"+path, func(w http.ResponseWriter, r *http.Request) {
			id := cmp.Or(s.aliases[r.PathValue("bank")], r.PathValue("bank"))
			if !creates && s.banks[id] == nil {
				reply(w, http.StatusNotFound, object{"detail": "Bank not found"})
				return
			}
			status, value := handler(s.bank(id), r)
			reply(w, status, value)
		})
	}
	mux.HandleFunc("GET /version", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, object{"api_version": "1.2.0"}) })
	mux.HandleFunc("GET "+base, func(w http.ResponseWriter, r *http.Request) {
		reply(w, http.StatusOK, page(r, "banks", slices.Sorted(maps.Keys(s.banks)), func(id string) any { return object{"bank_id": id} }))
	})
	handle("PUT", "", true, func(b *bank, r *http.Request) (int, any) { return decode(r, &b.settings) })
	handle("GET", "/config", false, func(b *bank, _ *http.Request) (int, any) {
		return http.StatusOK, object{"config": b.settings, "overrides": b.settings}
	})
	handle("GET", "/aliases", false, func(*bank, *http.Request) (int, any) { return http.StatusOK, object{} })
	handle("PATCH", "/config", true, configure)
	handle("POST", "/consolidate", false, func(*bank, *http.Request) (int, any) { return http.StatusOK, object{} })
	handle("POST", "/memories", true, s.retain)
	handle("POST", "/memories/recall", false, recallAll)
	handle("GET", "/operations/{id}", false, s.operationStatus)
	handle("DELETE", "/operations/{id}", false, cancel)
	handle("GET", "/operations", false, listStoredRequests)
	handle("DELETE", "/operations/{id}/delete", false, deleteStoredRequest)
	handle("GET", "/documents", false, func(b *bank, r *http.Request) (int, any) {
		s.finishOperations(b)
		return listDocuments(b, r)
	})
	handle("GET", "/directives", false, listDirectives)
	handle("POST", "/directives", false, addDirective)
	handle("GET", "/documents/{id}", false, withDocument(func(_ *bank, d *Document) any {
		whole := d.listed()
		whole["original_text"] = d.Text
		return whole
	}))
	handle("GET", "/documents/{id}/chunks", false, withDocument(func(_ *bank, d *Document) any {
		if d.Partial {
			return object{"total": 1}
		}
		return object{"total": len(d.Text)}
	}))
	handle("DELETE", "/documents/{id}", false, withDocument(func(b *bank, d *Document) any {
		delete(b.documents, d.ID)
		return object{"success": true}
	}))
	return mux
}

func decode(r *http.Request, into any) (int, any) {
	if err := json.UnmarshalRead(r.Body, into); err != nil {
		return http.StatusUnprocessableEntity, object{"detail": err.Error()}
	}
	return http.StatusOK, object{}
}

func page[T any](r *http.Request, name string, ids []T, item func(T) any) object {
	offset, _ := strconv.Atoi(r.FormValue("offset"))
	limit, _ := strconv.Atoi(r.FormValue("limit"))
	items := []any{}
	for _, id := range ids[min(offset, len(ids)):min(offset+limit, len(ids))] {
		items = append(items, item(id))
	}
	return object{name: items, "total": len(ids)}
}

func withDocument(handler func(*bank, *Document) any) func(*bank, *http.Request) (int, any) {
	return func(b *bank, r *http.Request) (int, any) {
		if document := b.documents[r.PathValue("id")]; document != nil {
			return http.StatusOK, handler(b, document)
		}
		return http.StatusNotFound, object{"detail": "Document not found"}
	}
}

func (d *Document) listed() object {
	sum := sha256.Sum256([]byte(d.Text))
	return object{
		"id": d.ID, "content_hash": hex.EncodeToString(sum[:]), "memory_unit_count": d.Facts, "tags": d.Tags, "document_metadata": d.Metadata,
		"retain_params": object{"context": d.Context}, "updated_at": time.Unix(int64(d.updated), 0).UTC(),
	}
}

func configure(b *bank, r *http.Request) (int, any) {
	var request struct {
		Updates object `json:"updates"`
	}
	status, value := decode(r, &request)
	maps.Copy(b.settings, request.Updates)
	maps.DeleteFunc(b.settings, func(_ string, value any) bool { return value == nil })
	return status, value
}

func (s *Server) retain(b *bank, r *http.Request) (int, any) {
	var request struct {
		Items       [1]Document `json:"items"`
		OperationID string      `json:"operation_id"`
	}
	if status, value := decode(r, &request); status != http.StatusOK {
		return status, value
	}
	// As on the real server, a known id is answered without a look at the content.
	if b.operation(request.OperationID) == nil {
		open := 1
		for _, other := range b.operations {
			if other.status != "pending" {
				continue
			}
			if open++; other.document.ID == request.Items[0].ID {
				s.overlaps++
			}
		}
		s.mostOpen = max(s.mostOpen, open)
		b.operations = append(b.operations, &operation{id: request.OperationID, document: request.Items[0], status: "pending"})
	}
	return http.StatusOK, object{"success": true, "operation_id": request.OperationID}
}

func (b *bank) operation(id string) *operation {
	if at := slices.IndexFunc(b.operations, func(o *operation) bool { return o.id == id }); at >= 0 {
		return b.operations[at]
	}
	return nil
}

func (s *Server) operationStatus(b *bank, r *http.Request) (int, any) {
	o := b.operation(r.PathValue("id"))
	if o == nil {
		return http.StatusOK, object{"status": "not_found"}
	}
	s.work(b, o)
	status := object{"status": o.status, "result_metadata": object{"unit_ids_count": o.document.Facts, "extraction_errors_count": o.errors}}
	if o.status == "failed" {
		status["error_message"] = "the model is out of quota"
	}
	return http.StatusOK, status
}

func cancel(b *bank, r *http.Request) (int, any) {
	o := b.operation(r.PathValue("id"))
	if o == nil || o.status != "pending" {
		return http.StatusConflict, object{"detail": "not pending"}
	}
	o.status = "cancelled"
	return http.StatusOK, object{}
}

func (s *Server) finishOperations(b *bank) {
	for _, o := range b.operations {
		s.work(b, o)
	}
}

func (s *Server) work(b *bank, o *operation) {
	if o.status != "pending" {
		return
	}
	outcome := Stores
	if s.hooks.Outcome != nil {
		outcome = s.hooks.Outcome(o.document.ID)
	}
	switch outcome {
	case Hangs:
		return
	case Fails:
		o.status = "failed"
		return
	case Vanishes:
		o.status = "not_found"
		return
	case StoresPart:
		o.document.Facts, o.document.Partial, o.errors = 1, true, 1
	case Stores:
		o.document.Facts = 1
	}
	o.status = "completed"
	b.store(o.document)
}

// recallAll answers any query with every document.
func recallAll(b *bank, _ *http.Request) (int, any) {
	results := []object{}
	for _, id := range slices.Sorted(maps.Keys(b.documents)) {
		d := b.documents[id]
		results = append(results, object{"text": d.Text, "type": "world", "document_id": id, "tags": d.Tags, "mentioned_at": d.Timestamp})
	}
	return http.StatusOK, object{"results": results}
}
