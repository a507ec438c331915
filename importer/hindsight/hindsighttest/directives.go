package hindsighttest

import (
	"fmt"
	"net/http"
	"slices"
)

// Directive is what the fake keeps of a directive.
type Directive struct {
	ID      string   `json:"id"`
	Name    string   `json:"name"`
	Content string   `json:"content"`
	Active  bool     `json:"is_active"`
	Tags    []string `json:"tags"`
}

// As on the real server, the same directive posted twice makes two.
func addDirective(b *bank, r *http.Request) (int, any) {
	directive := Directive{Active: true}
	if status, value := decode(r, &directive); status != http.StatusOK {
		return status, value
	}
	b.writes++
	directive.ID = fmt.Sprint("directive-", b.writes)
	b.directives = slices.Insert(b.directives, 0, directive)
	return http.StatusOK, directive
}

func listDirectives(b *bank, r *http.Request) (int, any) {
	listed := slices.DeleteFunc(slices.Clone(b.directives), func(d Directive) bool {
		tag := r.FormValue("tags")
		return (!d.Active && r.FormValue("active_only") != "false") || (tag != "" && len(d.Tags) > 0 && !slices.Contains(d.Tags, tag))
	})
	return http.StatusOK, page(r, "items", listed, func(d Directive) any { return d })
}

// Directives returns a bank's directives, newest first.
func (s *Server) Directives(bankID string) []Directive {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if b := s.banks[bankID]; b != nil {
		return slices.Clone(b.directives)
	}
	return nil
}

// SetDirectives replaces a bank's directives, as its owner could.
func (s *Server) SetDirectives(bankID string, directives []Directive) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.bank(bankID).directives = directives
}
