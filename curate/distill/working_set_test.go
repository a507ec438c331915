package distill

import (
	"flag"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"hmem-import/curate"
	"hmem-import/curate/internal/compare"
	"hmem-import/decisions"
	"hmem-import/inbox"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

var lifetimes = flag.Int("lifetimes", 2, "seeded histories on which a step is compared with judging every candidate")

// sayings repeat and contradict each other in every way that code can tell.
var sayings = []string{
	"From now on, use pnpm.", "From now on, use npm.", "Always use yarn.", "Never use pnpm.", "Remember: always use pnpm, not npm.",
	"Always indent with tabs.", "Never indent with tabs.", "From now on, keep lines under 80 characters.", "From now on, keep lines under 100 characters.",
	"Never push to main.", "Remember: never push to main.", "In all my projects, always sign commits.", "Always sign commits.",
	"Always squash branches.", "Never edit vendor/lib by hand.", "Always write the changelog first.", "look into the ticket",
}

func TestAStepGivesWhatJudgingEveryCandidateGives(t *testing.T) {
	for seed := range uint64(*lifetimes) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w, random := newWorld(t), rand.New(rand.NewPCG(seed, 0))
			w.distiller.ModelOptions.Parallel = 1
			for range 20 {
				before := w.snapshot()
				for range random.IntN(4) {
					w.live(random)
					w.expectLogged(before)
				}
				w.checkStep(before, w.anyRequest(random), random.IntN(8) == 0, anyOf(random, sayings...))
			}
		})
	}
}

// checkStep runs a request. before is as of the last step, and text stands for a wording that a model may bring in.
func (w *world) checkStep(before map[string]judgedBy, request Request, withModel bool, text string) {
	_, err := w.distiller.Record(w.t.Context(), request)
	w.must(err)
	w.expectLogged(before)
	w.chooseModel(withModel)
	w.expectNothingLeftOut(request, text)
	w.compareWithFullStep(request, withModel)
	w.expectIndexed()
	shop, blog := w.project("shop"), w.project("blog")
	w.expectNothingOverdue(shop)
	w.expectNothingOverdue(blog)
	w.expectNothingOverdue(shop, blog)
}

func anyOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// live does one thing that a user may do between two runs.
func (w *world) live(random *rand.Rand) {
	ctx, here, saying := w.t.Context(), anyOf(random, "shop", "shop", "blog"), anyOf(random, sayings...)
	if len(w.sessions) == 0 || len(w.listed()) == 0 {
		w.session(transcripts.Pi, here, saying)
		return
	}
	s, entry := anyOf(random, w.sessions...), anyOf(random, w.listed()...)
	box := w.inbox(filepath.Base(entry.Project))
	var err error
	switch random.IntN(20) {
	case 0:
		w.write(here+"/AGENTS.md", strings.Repeat("- "+saying+"\n", random.IntN(2)))
	case 1:
		w.reject(entry.ID)
	case 2, 3:
		_, err = box.Reword(ctx, entry.ID, saying, anyOf(random, "", manifest.ScopeProject, manifest.ScopeGlobal))
	case 4:
		_, err = box.Approve(ctx, []string{entry.ID}, anyOf(random, inbox.AgentsMD, inbox.Global))
		w.must(err)
		plan, err := box.Plan(ctx, curate.PromoteRequest{IDs: []string{entry.ID}})
		w.must(err)
		_, err = box.Promote(ctx, plan)
		w.must(err)
	case 5:
		_, rest, _ := strings.Cut(w.read("state/inbox.md"), "\n## ")
		first, _, found := strings.Cut(rest, "\n## ")
		if found {
			w.write("state/inbox.md", strings.Replace(w.read("state/inbox.md"), "\n## "+first, "", 1))
		}
	case 6:
		err = w.distiller.Manifest.WithdrawSessions(ctx, []transcripts.Identity{{Agent: s.ref.Agent, ID: s.ref.ID, Dir: s.ref.Dir}})
		w.must(err)
		s.remove()
		_, err = box.Sync(ctx)
	case 7:
		s.remove()
	case 8:
		w.redactWith(anyOf(random, "tabs", "main", `\d+ characters`))
		_, err = box.Sync(ctx)
	case 9:
		s.fork().ref.Dir = w.project(here).Root
	case 10:
		s.content = transcripts.Transcript{} // a rewind
		s.add(transcripts.User, saying)
	case 11:
		s.ref.Shared, s.ref.Author = true, transcripts.Person{Key: anyOf(random, "ann", "bo")}
	case 12:
		_, err = w.distiller.Add(ctx, Suggestion{Project: w.project(here), Text: saying})
	case 13, 14:
		w.giveVerdict(entry.Text.String(), saying, anyOf(random, manifest.Duplicate, manifest.Conflict))
	case 15:
		if promoted, _ := w.distiller.Manifest.Candidates(ctx, manifest.CandidatePromoted); len(promoted) > 0 {
			_, err = box.Undo(ctx, "", promoted[0].ID)
		}
	case 16:
		w.session(transcripts.Pi, here, saying+" "+anyOf(random, sayings...))
	default:
		w.session(transcripts.Pi, here, saying, anyOf(random, sayings...))
	}
	w.must(err)
}

// anyRequest is most often a hook's.
func (w *world) anyRequest(random *rand.Rand) Request {
	w.session(transcripts.Pi, anyOf(random, "shop", "shop", "blog", "wiki"), anyOf(random, sayings...))
	request := w.request()
	switch random.IntN(10) {
	case 0:
	case 1:
		request = w.request("shop")
	default:
		last := len(request.Sessions) - 1
		request = Request{Sessions: request.Sessions[anyOf(random, last, last, random.IntN(last+1)):][:1], Alone: true, Background: true}
	}
	request.Limit = 1
	return request
}

var labelledLine = regexp.MustCompile(`(?m)^\[([mnk]\d+)\] .*?(?:USER: |\) )([^|\n]*[^|\s])`)

// arbitraryAnswer proposes, merges, rewords and opposes by a hash of the request.
func arbitraryAnswer(input string) (string, error) {
	random, lines := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(input))), 0)), labelledLine.FindAllStringSubmatch(input, -1)
	var memories []string
	for _, line := range lines {
		if random.IntN(3) == 0 {
			memories = append(memories, fmt.Sprintf(`{"rule": %q, "id": %q, "quote": %q, "ids": [%[2]q, %[4]q], "contradicts": [%q], "worth": %d}`,
				anyOf(random, sayings...), line[1], line[2], anyOf(random, lines...)[1], anyOf(random, lines...)[1], 1+random.IntN(4)))
		}
	}
	return `{"memories": [` + strings.Join(memories, ",") + `]}`, nil
}

func (w *world) chooseModel(withModel bool) *scriptedModel {
	model := w.useModel(arbitraryAnswer)
	if model.consolidate = arbitraryAnswer; !withModel {
		w.distiller.Model = nil
	}
	return model
}

// compareWithFullStep also runs the request on a copy of the manifest in which every candidate has changed.
func (w *world) compareWithFullStep(request Request, withModel bool) {
	ctx, own, dir := w.t.Context(), w.distiller.Manifest, w.t.TempDir()
	_, err := w.inbox("shop").Sync(ctx)
	w.must(err)
	for _, name := range []string{"manifest.db", "manifest.db-wal"} {
		w.must(os.WriteFile(filepath.Join(dir, name), []byte(w.read("state/"+name)), 0o600))
	}
	full, err := manifest.Open(ctx, filepath.Join(dir, "manifest.db"), manifest.ReadWrite)
	w.must(err)
	defer full.Close()
	w.must(full.SaveInbox(ctx, manifest.InboxChanges{Related: w.candidates()}))

	var models [2]*scriptedModel
	var reports [2]*Report
	var candidates [2][]manifest.Candidate
	for i, m := range []*manifest.Manifest{full, own} {
		w.distiller.Manifest, models[i] = m, w.chooseModel(withModel)
		reports[i], err = w.distiller.Distill(ctx, request)
		w.must(err)
		candidates[i] = w.candidates()
		for _, list := range [][]manifest.Candidate{candidates[i], reports[i].Ready, reports[i].Repeats} {
			for j := range list {
				list[j].Created = time.Time{}
			}
		}
		for j := range reports[i].Unlisted {
			reports[i].Unlisted[j].Created = time.Time{}
		}
	}
	if got, want := slices.Concat(models[1].prompts, models[1].consolidations), slices.Concat(models[0].prompts, models[0].consolidations); !slices.Equal(got, want) {
		w.t.Fatalf("the model was asked\n%q, want\n%q", got, want)
	}
	for i, want := range candidates[0] {
		if len(candidates[1]) != len(candidates[0]) || !reflect.DeepEqual(candidates[1][i], want) {
			w.t.Fatalf("of %d candidates, want %d\n got %+v\nwant %+v", len(candidates[1]), len(candidates[0]), candidates[1][i], want)
		}
	}
	if !reflect.DeepEqual(reports[1], reports[0]) {
		w.t.Fatalf("the report is\n%+v, want\n%+v", reports[1], reports[0])
	}
	for _, c := range reports[1].Ready {
		_, err = w.inbox("shop").Add(ctx, c.ID)
		w.must(err)
	}
}

func TestAHookLoadsOnlyTheCandidatesThatItsSessionBearsOn(t *testing.T) {
	w := newWorld(t)
	for _, word := range strings.Fields("cache router theme editor queue ledger parser client") {
		w.session(transcripts.Pi, "shop", "Never touch the "+word+".")
		w.session(transcripts.Pi, "blog", "Never rename the "+word+".")
	}
	w.session(transcripts.Pi, "shop", "From now on, use npm.")
	w.distill()
	w.distill()
	w.session(transcripts.Pi, "shop", "From now on, use pnpm.", "Never touch the cache.")
	request := w.request()
	r := w.distiller.newRun(Request{Sessions: request.Sessions[len(request.Sessions)-1:], Alone: true, Background: true})
	w.must(r.read(t.Context()))
	p, err := r.load(t.Context())
	w.must(err)
	var loaded []string
	for _, c := range p.all {
		loaded = append(loaded, c.Text.String())
	}
	if want := []string{"Never touch the cache.", "Use npm."}; !slices.Equal(loaded, want) {
		t.Errorf("loaded %q, want %q", loaded, want)
	}
}

func (w *world) giveVerdict(a, b string, relation manifest.Relation) {
	verdicts := &compare.Verdicts{}
	verdicts.Set(a, b, relation)
	w.must(verdicts.Save(w.t.Context(), w.distiller.Manifest))
}

// hookFor is the request of the hook that runs when a session ends.
func (w *world) hookFor(s *session) Request {
	at := slices.Index(w.sessions, s)
	return Request{Sessions: w.request().Sessions[at : at+1], Alone: true, Background: true}
}

// In a random history most candidates are loaded for several reasons at once. Here none is due, and one thing happens.
func TestAHookJudgesOldCandidatesAgainAfterAChangeThatBearsOnThem(t *testing.T) {
	const push, trunk, sign, other = "Never push to main.", "Always commit straight to the trunk.", "Always sign commits.", "Never skip the review."
	type scene struct {
		*world
		// said is the session that has push, in the blog, and entry is its candidate.
		said  *session
		entry manifest.Candidate
		// hook is the session whose end is checked. By default it is a new one, in the shop.
		hook      *session
		withModel bool
		before    map[string]judgedBy
	}
	say := func(s *scene, project, text string) *session { return s.session(transcripts.Pi, project, text) }
	reword := func(s *scene, text string, scope manifest.Scope) {
		_, err := s.inbox("blog").Reword(s.t.Context(), s.entry.ID, text, scope)
		s.must(err)
	}
	savePromotion := func(s *scene, id int64, state manifest.PromotionState) {
		s.must(s.distiller.Manifest.SavePromotions(s.t.Context(), &manifest.Promotion{
			ID: id, Candidate: s.entry.ID, Global: true, Destination: string(inbox.Hindsight), Action: manifest.StoreNote, Text: s.entry.Text, State: state,
		}))
	}
	promote := func(s *scene) {
		_, err := s.inbox("blog").Approve(s.t.Context(), []string{s.entry.ID}, inbox.Global)
		s.must(err)
		plan, err := s.inbox("blog").Plan(s.t.Context(), curate.PromoteRequest{})
		s.must(err)
		_, err = s.inbox("blog").Promote(s.t.Context(), plan)
		s.must(err)
	}
	withdraw := func(s *scene) {
		s.must(s.distiller.Manifest.WithdrawSessions(s.t.Context(), []transcripts.Identity{{Agent: s.said.ref.Agent, ID: s.said.ref.ID, Dir: s.said.ref.Dir}}))
		s.said.remove()
	}
	// Unlike a plain finding, a model's is not stored again when its session is read again.
	sharedFinding := func(s *scene) {
		s.said = s.session(transcripts.Pi, "blog", "hi", "your name is missing from that commit").by("ann")
		s.useModel(finds(sign, "your name is missing from that commit"))
		s.expect(s.distill().Ready, sign)
		s.distiller.Model = nil
	}
	runUnlisted := func(s *scene, projects ...string) {
		_, err := s.distiller.Distill(s.t.Context(), s.request(projects...))
		s.must(err)
		s.before = s.snapshot()
	}
	// Two projects' drafts of the text stay apart until the blog's entry is rejected.
	freeToMerge := func(s *scene, text string) {
		say(s, "shop", text)
		say(s, "wiki", text)
		runUnlisted(s)
		s.reject(s.entry.ID)
		runUnlisted(s, "blog")
		s.expectNothingOverdue(s.project("shop"))
	}
	useModel := func(s *scene) { s.withModel = true }
	for name, c := range map[string]struct{ setUp, change func(*scene) }{
		"nothing": {nil, func(s *scene) { s.hook = s.said }},
		"rules":   {nil, func(s *scene) { s.write("blog/AGENTS.md", "- "+push+"\n"); s.hook = say(s, "blog", sign) }},
		"verdict on a new wording": {nil, func(s *scene) {
			s.giveVerdict(push, trunk, manifest.Conflict)
			s.hook = say(s, "blog", trunk)
		}},
		"verdict on two old ones":                           {func(s *scene) { say(s, "blog", trunk) }, func(s *scene) { s.giveVerdict(push, trunk, manifest.Conflict) }},
		"reworded into an opposite":                         {func(s *scene) { say(s, "blog", sign) }, func(s *scene) { reword(s, "Never sign commits.", "") }},
		"opposite goes":                                     {func(s *scene) { say(s, "blog", "Always push to main.") }, withdraw},
		"opposite by verdict goes":                          {func(s *scene) { say(s, "blog", trunk); s.giveVerdict(push, trunk, manifest.Conflict) }, withdraw},
		"one of two sessions goes":                          {func(s *scene) { say(s, "blog", push) }, func(s *scene) { s.said.content = transcripts.Transcript{}; s.hook = s.said.add(transcripts.User, "hi") }},
		"another project's opposite is rejected":            {nil, func(s *scene) { freeToMerge(s, "Always push to main.") }},
		"another project's opposite by verdict is rejected": {nil, func(s *scene) { s.giveVerdict(push, trunk, manifest.Conflict); freeToMerge(s, trunk) }},
		"message is abandoned":                              {sharedFinding, func(s *scene) { s.said.content.Current = 1; s.hook = s.said.add(transcripts.User, "no, wait") }},
		"author changes":                                    {sharedFinding, func(s *scene) { s.said.ref.Author.Key, s.hook = "bo", s.said }},
		"own copy comes":                                    {sharedFinding, func(s *scene) { s.hook = s.said.fork() }},
		"own copy goes":                                     {func(s *scene) { sharedFinding(s); s.said = s.said.fork() }, withdraw},
		"promotion comes":                                   {nil, func(s *scene) { savePromotion(s, 0, manifest.Promoting) }},
		"promotion changes":                                 {func(s *scene) { savePromotion(s, 0, manifest.Promoting) }, func(s *scene) { savePromotion(s, 1, manifest.PromotionDone) }},
		"model beside a global entry":                       {func(s *scene) { reword(s, "", manifest.ScopeGlobal) }, useModel},
		"model beside a global promotion":                   {promote, useModel},
		"second finding in a message": {nil, func(s *scene) {
			found := s.entry.Evidence[0]
			found.Model, found.Wording = "scripted", s.redactor.Redact(sign)
			s.must(s.distiller.Manifest.SaveModelAnswer(s.t.Context(), manifest.ModelAnswer{Found: []manifest.Evidence{found}}))
		}},
		"words that only the log has": {
			func(s *scene) {
				s.reject(s.entry.ID)
				logged := &manifest.Logged{Subject: "a", Kind: decisions.KindCandidate, Local: s.entry.ID, State: decisions.Rejected, Words: []string{compare.WordsHash(sign)}}
				s.must(s.distiller.Manifest.SaveLogChanges(s.t.Context(), manifest.LogChanges{Logged: []*manifest.Logged{logged}}))
			},
			func(s *scene) { s.hook = say(s, "blog", sign) },
		},
		"words that only an id has": {
			func(s *scene) {
				root, text := s.entry.Project, s.redactor.Redact("Put a name to all work.")
				s.must(s.distiller.Manifest.AddCandidates(s.t.Context(), manifest.Candidate{
					ID: manifest.CandidateID(root, sign, func(string) bool { return false }), Project: root, Scope: manifest.ScopeProject,
					FirstText: text, Text: text, FoundBy: manifest.FoundInInbox, State: manifest.CandidateListed, Relation: manifest.Distinct,
				}))
			},
			func(s *scene) { s.hook = say(s, "blog", sign) },
		},
		"drafts of two projects merge": {nil, func(s *scene) {
			say(s, "blog", sign)
			say(s, "shop", "Always sign COMMITS.")
			runUnlisted(s)
			s.expectNothingOverdue(s.project("blog"))
		}},
		"rules of a project that is not its own": {
			func(s *scene) { reword(s, "", manifest.ScopeGlobal); say(s, "shop", push) },
			func(s *scene) {
				s.write("shop/AGENTS.md", "- "+push+"\n")
				runUnlisted(s)
				s.expectNothingOverdue(s.project("shop"))
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := &scene{world: newWorld(t)}
			s.distiller.ModelOptions.Parallel = 1
			s.said = s.session(transcripts.Pi, "blog", "hello", push)
			s.entry = s.expect(s.distill().Ready, push)[0]
			if c.setUp != nil {
				c.setUp(s)
			}
			for _, project := range []string{"blog", "blog", "shop"} {
				s.distill(project)
			}
			s.before = s.snapshot()
			if c.change(s); s.hook == nil {
				s.hook = say(s, "shop", other)
			}
			s.checkStep(s.before, s.hookFor(s.hook), s.withModel, other)
		})
	}
}

func TestADeletedEntryComesBackInTheWordsThatItWasJudgedBy(t *testing.T) {
	w := newWorld(t)
	w.session(transcripts.Pi, "shop", "Never push to main.")
	w.distill()
	head, _, _ := strings.Cut(w.read("state/inbox.md"), "\n## ")
	w.write("state/inbox.md", head)
	w.session(transcripts.Pi, "shop", "Never push to MAIN.")
	w.expect(w.distill().Ready, "MAIN")
	w.expect(w.listed(), "MAIN")
}
