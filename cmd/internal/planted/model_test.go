package planted

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"

	"hmem-import/curate/distill/distilltest"
)

// distillWith runs distill against a scripted model, and returns all that was sent to it.
func distillWith(s *Scene, script distilltest.Script) string {
	var sent strings.Builder
	var lock sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Messages []struct{ Content string } }
		if err := json.UnmarshalRead(r.Body, &request, json.MatchCaseInsensitiveNames(true)); err != nil {
			s.tb.Error(err)
			return
		}
		input := request.Messages[len(request.Messages)-1].Content
		lock.Lock()
		defer lock.Unlock()
		sent.WriteString(input)
		reply := map[string]any{"choices": []map[string]any{{"finish_reason": "stop", "message": map[string]any{"role": "assistant", "content": script.Answer(input)}}}}
		if err := json.MarshalWrite(w, reply); err != nil {
			s.tb.Error(err)
		}
	}))
	defer server.Close()
	s.Run("distill", "--extractor", "openai", "--base-url", server.URL+"/v1", "--model", "scripted", "--yes")
	return sent.String()
}

func TestRewordingsAreKnownOnceAModelHasJudgedThem(t *testing.T) {
	s := NewScene(t)
	s.Write("AGENTS.md", "- Use pnpm, not npm.\n- Keep answers short.\n## Python\n- Tabs are best.\n- Indent with four spaces.\n")
	s.Commit(Day(0))
	s.Say("pi", Day(1), "fix the cart", "why did you run npm install again?")
	s.Say("pi", Day(2), "fix the search", "that made a package-lock, wrong tool", "explain things at length, I want the detail")
	for _, r := range audit(s) {
		wantKinds(t, r)
	}
	wantText(t, distillWith(s, distilltest.Script{
		Finds: map[string]string{"run npm install again": "Never run npm install.", "wrong tool": "Do not create a package-lock.", "at length": "Explain in detail."},
		Groups: []distilltest.Group{
			{Items: []string{"Use pnpm", "Never run npm", "package-lock"}, Worth: 5},
			{Items: []string{"Explain in detail"}, Contradicts: []string{"Keep answers"}, Worth: 4},
			{Items: []string{"Tabs are best"}, Contradicts: []string{"four spaces"}},
		},
	}), "under: Python) Tabs are best.")
	rules := audit(s)
	for i, want := range []string{"repeated", "conflict", "conflict", "conflict"} {
		wantKinds(t, rules[i], want)
	}
	wantText(t, s.Run("why", "Never run npm install"), "Use pnpm, not npm.", "2 of 2 since: not working", "wrong tool")
	if _, hints, _ := s.Try("audit"); strings.Contains(hints, "No model") {
		t.Errorf("a model has seen everything, yet: %s", hints)
	}
	s.Run("audit", "--check")
}

func TestSilenceThatNoModelHasReadFixesNothing(t *testing.T) {
	s := NewScene(t)
	script := distilltest.Script{Finds: map[string]string{"rewrote the history": "Never force-push."}}
	s.Write("AGENTS.md", "- Never force-push.\n- Sign every commit.\n")
	s.Commit(Day(5))
	for day := range 5 {
		s.Say("pi", Day(day), "fix the cart", "you rewrote the history of the branch")
	}
	distillWith(s, script)
	for day := range 5 {
		s.Say("pi", Day(10+day), "fix the search", "now fix the login form")
	}
	_, hints, _ := s.Try("audit")
	if wantText(t, hints, "No model has read 5 sessions"); audit(s)[0].Verdict != "too early to say" {
		t.Errorf("unread: %+v", audit(s)[0])
	}
	if distillWith(s, script); audit(s)[0].Verdict != "looks fixed" {
		t.Errorf("read: %+v", audit(s)[0])
	}
}
