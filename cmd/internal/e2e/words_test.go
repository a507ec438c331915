//go:build e2e

package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hmem-import/cmd/internal/e2e/harness"
)

func TestAnswersAndArgumentsAreTheUsersWords(t *testing.T) {
	t.Parallel()
	harness.EachAgent(t, func(t *testing.T, box *harness.Sandbox, agent *harness.Driver) {
		type object = map[string]any
		const question, answer, template = "Which date library?", "Neither, always date-fns", "Always list the risks of $ARGUMENTS first."
		options := []object{{"label": "moment", "description": "The old one"}}
		ask, open, keys, want := harness.Reply{Tool: "question"}, []string{}, []string{"Down", "Enter"}, "the cart"
		switch agent.Name {
		case "pi":
			ask.Arguments = object{"question": question, "options": options}
			open = []string{"-e", harness.Tool(t, "pi", "node_modules", "@earendil-works", "pi-coding-agent", "examples", "extensions", "question.ts")}
			box.Write(filepath.Join(agent.Folder, "prompts", "look.md"), template)
		case "copilot":
			form := object{"properties": object{"library": object{"type": "string", "enum": []string{"moment"}}}}
			ask, keys, want = harness.Reply{Tool: "ask_user", Arguments: object{"message": question, "requestedSchema": form}}, []string{"Down"}, "/look the cart"
			box.Write(filepath.Join(agent.Folder, "skills", "look", "SKILL.md"), "---\nname: look\ndescription: Review\n---\n"+template)
		case "opencode":
			ask.Arguments = object{"questions": []object{{"question": question, "header": "Dates", "options": options}}}
			box.Write(filepath.Join(agent.Folder, "commands", "look.md"), template)
		}
		agent.Model.Script(func(r harness.ChatRequest) harness.Reply {
			switch {
			case len(r.Tools) == 0:
				return harness.Reply{}
			case strings.Contains(r.Text("user"), "list the risks"):
				return harness.Reply{Text: "No risks."}
			case strings.Contains(r.Text("tool"), answer):
				return harness.Reply{Text: "Noted."}
			}
			return ask
		})

		terminal := agent.Open(open...)
		terminal.Submit("add due dates")
		terminal.WaitFor("moment")
		if agent.Name == "pi" {
			terminal.WaitFor("Enter to select") // Pi lists the options before it opens the dialog.
		}
		for _, key := range keys {
			terminal.Press(key)
		}
		terminal.Submit(answer)
		terminal.WaitFor("Noted.")
		terminal.Submit("/look the cart")
		terminal.WaitFor("No risks.")
		agent.Quit(terminal)

		var listed struct {
			Sessions []struct {
				ID string `json:"id"`
			} `json:"sessions"`
		}
		if box.Run("sessions", "--json").OK().JSON(&listed); len(listed.Sessions) != 1 {
			t.Fatalf("sessions: %+v", listed)
		}
		shown := box.Run("show", listed.Sessions[0].ID).OK().Stdout
		var typed []string
		for _, turn := range strings.Split(shown, "\nuser, ")[1:] {
			turn, _, _ = strings.Cut(turn, "\nassistant, ")
			_, text, _ := strings.Cut(turn, "\n")
			typed = append(typed, strings.TrimSpace(text))
		}
		if !slices.Equal(typed, []string{"add due dates", answer, want}) || !strings.Contains(shown, question) {
			t.Errorf("the user's words are %q in:\n%s", typed, shown)
		}
	})
}
