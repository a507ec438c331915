//go:build e2e

package harness

import (
	"fmt"
	"hash/crc32"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/go-json-experiment/json"
)

// A CallKind is one of the reasons for which Hindsight calls its model.
type CallKind string

// The kinds of call.
const (
	Extract     CallKind = "extract"
	Consolidate CallKind = "consolidate"
	Reflect     CallKind = "reflect"
	Other       CallKind = "other"
)

// An Extraction is a way for the stand-in model to answer a chunk.
type Extraction int

// The ways to answer.
const (
	EchoFacts   Extraction = iota // a fact for each turn, or for the chunk if it has no turns
	NoFacts                       // a valid answer with nothing in it
	FailToServe                   // status 500
)

// echoModel stands in for Hindsight's models. It turns chunks into facts and facts
// into observations word for word, so that what is recalled proves what arrived.
type echoModel struct {
	mu         sync.Mutex
	counts     map[bankCall]int
	extraction map[string]Extraction
	// heard is all text that the server has sent, to be embedded or answered.
	heard []string
}

type bankCall struct {
	bank string
	kind CallKind
}

func newEchoModel() *echoModel {
	return &echoModel{counts: map[bankCall]int{}, extraction: map[string]Extraction{}}
}

func (m *echoModel) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", m.chat)
	mux.HandleFunc("POST /v1/embeddings", m.embeddings)
	return mux
}

func (m *echoModel) calls(bank string, kind CallKind) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.counts[bankCall{bank, kind}]
}

func (m *echoModel) setExtraction(bank string, mode Extraction) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.extraction[bank] = mode
}

func (m *echoModel) hear(texts ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.heard = append(m.heard, texts...)
}

// Heard reports whether the server has sent the text to a model, also to have it embedded.
func (h *Hindsight) Heard(text string) bool {
	h.model.mu.Lock()
	defer h.model.mu.Unlock()
	return slices.ContainsFunc(h.model.heard, func(sent string) bool { return strings.Contains(sent, text) })
}

// count records a call and returns the bank's way of extraction.
func (m *echoModel) count(bank string, kind CallKind) Extraction {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.counts[bankCall{bank, kind}]++
	return m.extraction[bank]
}

func (m *echoModel) chat(w http.ResponseWriter, r *http.Request) {
	request, ok := readChat(w, r)
	if !ok {
		return
	}
	for _, message := range request.Messages {
		m.hear(message.Text())
	}
	kind := kindOf(request)
	mode := m.count(request.User, kind)
	switch {
	case kind == Extract && mode == FailToServe:
		http.Error(w, `{"error": {"message": "the stand-in model was told to fail"}}`, http.StatusInternalServerError)
	case kind == Extract && mode == NoFacts:
		writeChat(w, request, say(`{"facts": []}`))
	case kind == Extract:
		writeChat(w, request, say(factsOf(request.Text("user"))))
	case kind == Consolidate:
		writeChat(w, request, say(observationsOf(request.Text("user"))))
	case kind == Reflect:
		writeChat(w, request, say(reflection(request)))
	default:
		writeChat(w, request, say(`{"action": "keep"}`)) // Similar observations are not merged.
	}
}

func kindOf(request ChatRequest) CallKind {
	switch {
	case callRequest.MatchString(request.Last().Text()):
		return Reflect
	case strings.Contains(request.Text("system"), "You keep a long-term memory."):
		return Consolidate
	case strings.Contains(request.Text("user"), "Extract facts from the following chunk."):
		return Extract
	}
	return Other
}

func factsOf(prompt string) string {
	_, chunk, _ := strings.Cut(prompt, "\nContent:\n")
	var turns []struct {
		Content string `json:"content"`
	}
	texts := []string{chunk}
	if json.Unmarshal([]byte(chunk), &turns) == nil {
		texts = nil
		for _, turn := range turns {
			texts = append(texts, turn.Content)
		}
	}
	facts := []object{}
	for _, text := range texts {
		// One line a fact keeps the consolidation prompt simple to read back.
		if line := strings.Join(strings.Fields(text), " "); line != "" {
			facts = append(facts, object{
				"what": line, "when": "N/A", "where": "N/A", "who": "N/A", "why": "N/A", "fact_type": "world",
			})
		}
	}
	return encode(object{"facts": facts})
}

var factLine = regexp.MustCompile(`(?m)^\[(F\d+)\] (.*?)(?: \((?:occurred_start|mentioned_at)=[^()]*\))?$`)

func observationsOf(prompt string) string {
	var facts []object
	for _, match := range factLine.FindAllStringSubmatch(prompt, -1) {
		facts = append(facts, object{
			"fact_id": match[1], "about": "the project", "kind": "lasting",
			"existing": []object{}, "adds": "yes", "new": []string{match[2]},
		})
	}
	return encode(object{"facts": facts})
}

// callRequest matches the words in which reflect asks for a call of one function, or of any.
var callRequest = regexp.MustCompile("(?m)^(?:Call `(\\w+)` now|Decide your next step)")

// reflection runs the searches that the server asks for, and answers with what they found.
func reflection(request ChatRequest) string {
	var found string
	for _, message := range request.Messages {
		if text := message.Text(); strings.HasPrefix(text, "Result of `") {
			found += text + "\n"
		}
	}
	answer := object{"answer": found, "answer_found": true}
	switch callRequest.FindStringSubmatch(request.Last().Text())[1] {
	case "":
		return encode(object{"call": object{"name": "done", "arguments": answer}})
	case "done":
		return encode(answer)
	}
	question, _, _ := strings.Cut(request.Text("user"), "\n")
	return encode(object{"query": question, "reason": "to answer"})
}

func (m *echoModel) embeddings(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Input []string `json:"input"`
	}
	if err := json.UnmarshalRead(r.Body, &request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	m.hear(request.Input...)
	var data []object
	for i, text := range request.Input {
		data = append(data, object{"object": "embedding", "index": i, "embedding": wordVector(text)})
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, encode(object{
		"object": "list", "model": "words", "data": data, "usage": object{"prompt_tokens": 1, "total_tokens": 1},
	}))
}

// wordVector is a unit vector of hashed word counts: texts that share words lie close.
func wordVector(text string) []float64 {
	const dimensions = 384
	vector := make([]float64, dimensions)
	vector[0] = 0.01 // A text without words still needs a direction.
	isGap := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), isGap) {
		vector[crc32.ChecksumIEEE([]byte(word))%dimensions]++
	}
	var length float64
	for _, x := range vector {
		length = math.Hypot(length, x)
	}
	for i := range vector {
		vector[i] /= length
	}
	return vector
}
