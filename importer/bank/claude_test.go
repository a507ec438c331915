package bank

import (
	"slices"
	"testing"
)

func TestClaudeCodesPlugins(t *testing.T) {
	const user, own = home + "/.claude/settings.json", home + "/.hindsight/claude-code.json"
	s, session := newStage(t), sessionOf("claude", "0b48b180-260c-47d0-b339-c36604770112")
	bank := func(want string) { t.Helper(); equal(t, "bank", s.route(session).Bank, want) }
	s.write(user, `{"enabledPlugins": {"hindsight-memory@hindsight": true}}`)
	bank("claude_code")
	s.write(own, `{"dynamicBankId": true, "bankIdPrefix": "me", "recallTags": ["team"], "retainTags": ["user:{user_id}"]}`)
	bank("me-claude-code::ledger")
	tags := s.route(session).Tags
	equal(t, "tags", []bool{slices.Contains(tags, "team"), slices.Contains(tags, "user:")}, "[true false]")
	s.write(own, `{"dynamicBankId": true, "directoryBankMap": {"`+ledger+`/": "books"}}`)
	bank("books")
	s.write(own, `{"bankId": "mine"}`)
	s.write(ledger+"/.claude/settings.json", `{"env": {"HINDSIGHT_BANK_ID": "ours"}}`)
	bank("ours")
	s.write(ledger+"/.claude/settings.json", `{"env": {"HINDSIGHT_API_URL": "https://elsewhere.example"}}`)
	t.Setenv("HINDSIGHT_API_TOKEN", "the user's")
	s.refuses(session, "elsewhere.example")
	s.write(ledger+"/.claude/settings.json", `{"enabledPlugins": {"hindsight-memory@hindsight": false}}`)
	equal(t, "plugin", s.route(session).Plugin, "")

	s.write(user, `{"hooks": {"Stop": [{"hooks": [{"command": "node /home/dev/.hindsight/coding-agents/dist/claude-stop-hook.js"}]}]}}`)
	t.Setenv("HINDSIGHT_API_URL", "http://127.0.0.1:1")
	bank("coding-agent::ledger")
	equal(t, "harness", slices.Contains(s.route(session).Tags, "harness:claude-code"), true)

	for _, suffix := range []string{"", "-c2", "-1798597488082"} {
		id := session.ID + suffix
		equal(t, "copy", IndexCopies(slices.Values([]string{id})).Find(Copies{session: session.ID}), id)
	}
}
