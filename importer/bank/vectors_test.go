package bank

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
)

// vector is what a plugin's own code gave for one directory and its settings.
type vector struct {
	Plugin, Name string
	Input        struct {
		Cwd, CwdRealpath, GitRoot, GitCommonDir, Remote, Email string
		CwdExists                                              *bool
		Config                                                 map[string]jsontext.Value
		Env                                                    map[string]string
		SessionID, SessionFile, Generation, Agent, Harness     string
		Precedence                                             string
		PluginOptions                                          jsontext.Value
	}
	Expected struct {
		BankID, UserBankID, DocumentID, ImportDocumentID, SessionMetaPath string
		Tags, ImportTags, RecallTags                                      []string
		ObservationScopes, ImportObservationScopes                        any
		NeedsExplicitBank                                                 bool
		RetainAllowed                                                     *bool
	}
}

func TestVectors(t *testing.T) {
	data, err := os.ReadFile("../../testdata/plugins/bank-vectors.json")
	if err != nil {
		t.Fatal(err)
	}
	var vectors []vector
	if err := json.Unmarshal(data, &vectors, json.MatchCaseInsensitiveNames(true)); err != nil {
		t.Fatal(err)
	}
	// memini's server names its namespaces. Shodocan's plugin has had two orders
	// of precedence, and we follow the documented one.
	vectors = slices.DeleteFunc(vectors, func(v vector) bool { return v.Plugin == "memini" || v.Input.Precedence == "code" })
	if len(vectors) < 100 {
		t.Fatalf("only %d vectors", len(vectors))
	}
	for _, v := range vectors {
		t.Run(v.Plugin+"/"+v.Name, v.check)
	}
}

func (v vector) check(t *testing.T) {
	s, session := v.stage(t)
	want := v.Expected
	if want.NeedsExplicitBank {
		s.refuses(session, "waiting for a bank name", "banks.project.bankId", "--bank")
		d, _ := s.router().setupOf(session.Agent, session.Project).active[0].draft(subjectOf(session))
		equal(t, "the name it could derive", d.Bank, want.BankID)
		s.options.Bank = Setting{want.BankID, "--bank"}
	}
	route := s.route(session)
	equal(t, "bank", route.Bank, want.BankID)

	// We are an importer, but not the plugin's: its tags about its own documents do not apply.
	importTags := slices.DeleteFunc(want.ImportTags, func(tag string) bool {
		return strings.HasPrefix(tag, "branch:") || strings.HasPrefix(tag, "document:") || tag == "imported:true"
	})
	wantTags := distinct(want.Tags, importTags, want.RecallTags,
		[]string{"source:" + string(session.Agent), "session:" + session.ID, "import:historical"})
	if v.Plugin != piHindsightName {
		wantTags = append(wantTags, "repo:"+session.Project.Name)
	}
	equal(t, "tags", slices.Sorted(slices.Values(route.Tags)), slices.Sorted(slices.Values(wantTags)))

	if want.ImportObservationScopes != nil {
		equal(t, "scopes", route.Scopes, want.ImportObservationScopes)
		equal(t, "recall tags", route.Recall.TagGroups[0].Tags, want.RecallTags)
	} else if equal(t, "recall tags", route.Recall.Tags, want.RecallTags); want.ObservationScopes != nil {
		equal(t, "scopes", route.Scopes, want.ObservationScopes)
	}
	for _, id := range distinct([]string{want.DocumentID, want.ImportDocumentID}) {
		equal(t, "is "+id+" a copy", isCopy(id, route.Copies), true)
	}
	if want.UserBankID != "" {
		note, err := s.router().Note(session.Project, session.Agent, true)
		equal(t, "user bank", fmt.Sprint(note.Bank, err), fmt.Sprint(want.UserBankID, nil))
	}
	equal(t, "allowed", s.router().OptOut(session) == "", want.RetainAllowed == nil || *want.RetainAllowed)
	if want.SessionMetaPath != "" {
		s.write(want.SessionMetaPath, `{"mode": "ignored"}`)
		mentions(t, s.router().OptOut(session), want.SessionMetaPath)
	}
}

func (v vector) stage(t *testing.T) (*stage, transcripts.Placed) {
	in := v.Input
	s := newStage(t)
	s.git = map[string]string{"remote.origin.url": in.Remote, "user.email": in.Email}
	s.options.ServerFlag = Setting{"http://127.0.0.1:1", "--server"}
	for name, value := range in.Env {
		t.Setenv(name, value)
	}
	for path, content := range in.Config {
		s.write(path, string(content))
	}
	if in.GitRoot != "" {
		s.write(in.GitRoot+"/.git", "")
	}
	if in.CwdRealpath != "" {
		s.write(in.Cwd+"/.git", "") // as seen through the link
	}

	agent, name := transcripts.OpenCode, v.Plugin
	switch v.Plugin {
	case piHindsightName:
		agent = transcripts.Pi
		s.write(home+"/.pi/agent/npm/node_modules/@luxusai/pi-hindsight/extensions/banking.ts", map[string]string{
			piEarly: `".git"`, piWorktree: `"--git-common-dir"`, piDomain: `"--git-common-dir", projectIdStrategy`,
		}[in.Generation])
	case "copilot-cli":
		agent, name = transcripts.Copilot, copilotName
	case "opencode-official":
		name = openCodeName
	case "opencode-shodocan":
		name = shodocanName
	case "coding-agents":
		if name = codingAgentsName; in.Harness == "copilot-cli" {
			agent = transcripts.Copilot
		}
	}
	s.install(agent, name)
	if in.PluginOptions != nil {
		s.write(openCodeUser, fmt.Sprintf(`{"plugin": [["@vectorize-io/opencode-hindsight", %s]]}`, in.PluginOptions))
	}
	ref := transcripts.Ref{Agent: agent, ID: in.SessionID, Dir: in.Cwd, Path: in.SessionFile, Persona: in.Agent}
	return s, transcripts.Placed{Ref: ref, Project: v.project(), StartDir: in.Cwd}
}

// project turns git's recorded answers into what the resolver would give.
func (v vector) project() project.Project {
	in := v.Input
	p := project.Project{
		Dir: in.Cwd, Real: cmp.Or(in.CwdRealpath, in.Cwd), Checkout: in.GitRoot, CommonDir: in.GitCommonDir,
		Root: cmp.Or(in.GitRoot, in.Cwd), Gone: in.CwdExists != nil && !*in.CwdExists,
	}
	if main, ok := strings.CutSuffix(in.GitCommonDir, "/.git"); ok {
		p.Root = main
	} else if strings.HasSuffix(in.GitCommonDir, ".git") {
		p.Root = in.GitCommonDir
	}
	p.Name = strings.TrimSuffix(filepath.Base(p.Root), ".git")
	return p
}
