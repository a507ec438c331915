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
			for range 30 {
				for range random.IntN(3) {
					w.live(random)
				}
				w.compareWithFullStep(w.anyRequest(random), random.IntN(10) == 0)
			}
		})
	}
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
	switch random.IntN(16) {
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
		s.remove()
	case 7:
		s.remove()
	case 8:
		w.redactWith(anyOf(random, "tabs", "main", `\d+ characters`))
	case 9:
		s.fork().ref.Dir = w.project(here).Root
	case 10:
		s.content = transcripts.Transcript{} // a rewind
		s.add(transcripts.User, saying)
	case 11:
		s.ref.Shared, s.ref.Author = true, transcripts.Person{Key: anyOf(random, "ann", "bo")}
	case 12:
		_, err = w.distiller.Add(ctx, Suggestion{Project: w.project(here), Text: saying})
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

// compareWithFullStep also runs the request on a copy of the manifest in which every candidate has changed.
func (w *world) compareWithFullStep(request Request, withModel bool) {
	ctx, own, dir := w.t.Context(), w.distiller.Manifest, w.t.TempDir()
	if w.distiller.Model = nil; withModel {
		w.useModel(arbitraryAnswer).consolidate = arbitraryAnswer
	}
	_, err := w.inbox("shop").Sync(ctx)
	w.must(err)
	for _, name := range []string{"manifest.db", "manifest.db-wal"} {
		w.must(os.WriteFile(filepath.Join(dir, name), []byte(w.read("state/"+name)), 0o600))
	}
	full, err := manifest.Open(ctx, filepath.Join(dir, "manifest.db"), manifest.ReadWrite)
	w.must(err)
	defer full.Close()
	w.must(full.SaveInbox(ctx, manifest.InboxChanges{Related: w.candidates()}))

	var reports [2]*Report
	var candidates [2][]manifest.Candidate
	for i, m := range []*manifest.Manifest{full, own} {
		w.distiller.Manifest = m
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

func TestAHookJudgesOldCandidatesAgainAfterAChangeThatBearsOnThem(t *testing.T) {
	for name, change := range map[string]func(*world){
		"rules": func(w *world) { w.write("shop/AGENTS.md", "- Never push to main.\n") },
		"verdict": func(w *world) {
			verdicts := &compare.Verdicts{}
			verdicts.Set("Never push to main.", "Always commit straight to the trunk.", manifest.Conflict)
			w.must(verdicts.Save(w.t.Context(), w.distiller.Manifest))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.session(transcripts.Pi, "shop", "Never push to main.")
			w.distill()
			w.distill()
			change(w)
			for _, said := range []string{"Always sign commits.", "Always commit straight to the trunk."} {
				w.session(transcripts.Pi, "shop", said)
				sessions := w.request().Sessions
				w.compareWithFullStep(Request{Sessions: sessions[len(sessions)-1:], Alone: true, Background: true}, false)
			}
		})
	}
}
