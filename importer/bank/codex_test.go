package bank

import "testing"

func TestCodexFollowsThePluginInItsHooks(t *testing.T) {
	session := sessionOf("codex", "01a2c4c3-a0a1-73e3-b5bc-08d08d60a932")
	for _, test := range []struct{ command, settings, want string }{
		{`other-tool/codex-stop-hook.sh`, `{"bankId": "left over"}`, "[ coding-agent::ledger]"},
		{`python3 \"/home/dev/.hindsight/codex/scripts/retain.py\"`, `{}`, "[hindsight-codex codex]"},
		{`python3 \"/home/dev/.hindsight/codex/scripts/retain.py\"`, `{"dynamicBankId": true}`, "[hindsight-codex codex::ledger]"},
		{`node \"/home/dev/.hindsight/coding-agents/dist/codex-stop-hook.js\"`, `{}`, "[hindsight-coding-agents team-codex]"},
	} {
		s := newStage(t)
		s.write("/home/dev/.codex/hooks.json", `{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "`+test.command+`"}]}]}}`)
		s.write("/home/dev/.hindsight/codex.json", test.settings)
		if test.want != "[ coding-agent::ledger]" {
			s.write(codingAgentsUser, `{"apiUrl": "`+serverA+`", "bankIdTemplate": "team-{harness}"}`)
		}
		route := s.route(session)
		equal(t, test.command, []string{route.Plugin, route.Bank}, test.want)
	}
}
