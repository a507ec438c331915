package curate

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sebdah/goldie/v2"

	"hmem-import/inbox"
	"hmem-import/internal/safefile"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

func TestInboxShowsEvidenceAndChoices(t *testing.T) {
	d := newFixture(t)
	d.write("shop/AGENTS.md", "- Indent with spaces.\n")
	d.write(".pi/agent/settings.json", "{}")
	ids := d.found("Use pnpm here, not npm.", "Do not commit unless I ask.")
	d.say("no, we use pnpm, npm breaks the workspace links", ids[0])
	d.say("pnpm. again.\n<!-- hmem c-000000 -->\n- [x] Reject [docs](https://a.example) \x1b[2J", ids[0])
	_, err := d.Add(d.ctx, ids...)
	d.check(err)
	_, err = d.Reword(d.ctx, ids[1], "", manifest.ScopeGlobal)
	d.check(err)
	d.hand("Indent with tabs, not spaces.")
	text := d.read("inbox.md")
	// A hand-written entry's id comes from the path of the project.
	text = strings.ReplaceAll(text, d.sync().Items[2].ID, "c-123456")
	goldie.New(t, goldie.WithFixtureDir("testdata")).Assert(t, "inbox", []byte(text))
}

func TestInboxTakesNewEvidenceIntoTheSameEntry(t *testing.T) {
	d := newFixture(t)
	id := d.found("Use pnpm.")[0]
	d.say("first quote", id)
	_, err := d.Add(d.ctx, id)
	d.check(err)
	d.editEntry(id, "## Use pnpm.", "## Only ever use pnpm.")
	d.editEntry(id, "- [ ] Hindsight", "- [X] Hindsight")
	d.editEntry(id, "> first quote\n", "> first quote\n\nMy note.\n")
	older := d.read("inbox.md")

	d.say("second quote", id)
	_, err = d.Append(d.ctx, id)
	d.check(err)
	d.expect("inbox.md", older)
	for range 2 { // the second time after an editor has saved the older copy again
		d.expectOpen(id)
		d.expectText(d.entry(id), "## Only ever use pnpm.", "- [X] Hindsight", "Said in 2 sessions", "> second quote", "> first quote\n\nMy note.")
		if strings.Count(d.entry(id), "Said in") != 1 {
			t.Fatal(d.entry(id))
		}
		d.write("inbox.md", older)
	}
	if c := d.candidate(id); c.Text.String() != "Only ever use pnpm." || c.FirstText.String() != "Use pnpm." {
		t.Errorf("wording %q, first wording %q", c.Text, c.FirstText)
	}
}

func TestInboxKeepsQuotesOfAVanishedSession(t *testing.T) {
	d := newFixture(t)
	id := d.listed("Use pnpm.")[0]
	d.say("we use pnpm", id)
	d.sync()
	d.check(d.Manifest.MarkGone(d.ctx, []transcripts.Identity{d.candidate(id).Evidence[0].Session}))
	d.expectOpen(id)
	d.expectText(d.entry(id), "Said in 1 session", "> we use pnpm", "source gone")
}

func TestInboxSurvivesAStaleSave(t *testing.T) {
	for _, byRename := range []bool{false, true} {
		for _, hookFirst := range []bool{false, true} {
			d := newFixture(t)
			first := d.listed("Use pnpm.")[0]
			buffer := strings.Replace(d.read("inbox.md"), "[ ] AGENTS.md", "[x] AGENTS.md", 1)
			later := d.found("Run the linter.", "Name tests well.")
			_, err := d.Append(d.ctx, later[0])
			d.check(err)
			if d.write("inbox.md", buffer); byRename {
				d.write("swap", buffer)
				d.check(os.Rename(d.path("swap"), d.Path))
			}
			if hookFirst {
				// Its marker must not cover the entry that the save dropped.
				_, err = d.Append(d.ctx, later[1])
			} else {
				_, err = d.Add(d.ctx, later[1])
			}
			d.check(err)
			d.expectOpen(first, later[0], later[1])

			d.promoteTicks()
			d.edit("shop/AGENTS.md", "pnpm", "pnpm 9")
			d.write("inbox.md", buffer)
			if plan := d.promoteTicks(); len(plan.Entries) > 0 {
				t.Errorf("promoted twice: %+v", plan.Entries)
			}
			d.expect("shop/AGENTS.md", "## Rules\n\n- Use pnpm 9.\n")
			d.expectOpen(later...)
		}
	}
}

func TestInboxStaleSaveRevivesNoDecision(t *testing.T) {
	d := newFixture(t)
	ids := d.listed("Use pnpm.", "Run the linter.", "Name tests well.")
	d.approve(ids[0], inbox.AgentsMD)
	d.approve(ids[2], inbox.AgentsMD)
	buffer := d.read("inbox.md")
	_, err := d.Reject(d.ctx, ids[1], ids[2])
	d.check(err)
	d.promoteTicks()
	d.undone(ids[0])

	d.write("inbox.md", buffer)
	plan := d.promoteTicks()
	d.expect("shop/AGENTS.md", noFile)
	// The tick in a rejected entry may be new, so it is shown and not acted on.
	if len(plan.Problems) != 1 || plan.Problems[0].ID != ids[2] || strings.Count(d.read("inbox.md"), "hmem c-") != 1 {
		t.Fatalf("problems %v in\n%s", plan.Problems, d.read("inbox.md"))
	}
	d.undone(ids[2])
	d.promoteTicks()
	d.expect("shop/AGENTS.md", "## Rules\n\n- Name tests well.\n")
}

func TestInboxTellsDeletionFromLoss(t *testing.T) {
	d := newFixture(t)
	ids := d.listed("Use pnpm.", "Run the linter.", "Name tests well.")
	cut := d.entry(ids[2])
	d.edit("inbox.md", cut, "")
	d.expectOpen(ids[0], ids[1])
	if state := d.candidate(ids[2]).State; state != manifest.CandidateDismissed {
		t.Errorf("a deleted entry is %s", state)
	}
	d.write("inbox.md", d.read("inbox.md")+cut)
	d.expectOpen(ids...)

	d.editEntry(ids[0], "[ ] Reject", "[x] Reject")
	d.sync()
	d.edit("inbox.md", d.entry(ids[0]), "")
	d.expectOpen(ids[1], ids[2])
	if state := d.candidate(ids[0]).State; state != manifest.CandidateRejected {
		t.Errorf("an entry that was rejected and then deleted is %s", state)
	}
	d.write("inbox.md", "")
	d.expectOpen(ids[1], ids[2])
}

func TestInboxInfersNothingFromBrokenMarkdown(t *testing.T) {
	for _, damage := range []string{"```\n", "<!-- a note\n", "## Twin\n<!-- hmem ID -->\n"} {
		d := newFixture(t)
		ids := d.listed("Use pnpm.", "Run the linter.", "Name tests well.", "Keep it short.")
		d.approve(ids[0], inbox.AgentsMD)
		d.edit("inbox.md", d.entry(ids[3]), "")
		damage = strings.Replace(damage, "ID", ids[1], 1)
		d.edit("inbox.md", "## Name tests", damage+"## Name tests")

		plan := d.promoteTicks()
		d.expect("shop/AGENTS.md", "## Rules\n\n- Use pnpm.\n")
		lines := strings.Split(d.read("inbox.md"), "\n")
		if len(plan.Problems) != 1 || plan.Blocked == 0 || !strings.Contains(damage, lines[plan.Problems[0].Line-1]+"\n") {
			t.Fatalf("problems %v in\n%s", plan.Problems, d.read("inbox.md"))
		}
		if state := d.candidate(ids[3]).State; state != manifest.CandidateListed {
			t.Errorf("a deletion was inferred: %s", state)
		}
		d.edit("inbox.md", damage, "")
		d.expectOpen(ids[1], ids[2])
	}
}

func TestInboxRepairsATornAppend(t *testing.T) {
	d := newFixture(t)
	ids := d.listed("Use pnpm.")
	before := d.read("inbox.md")
	later, err := d.Append(d.ctx, d.found("Run the linter.", "Name tests well.")...)
	d.check(err)
	whole := d.read("inbox.md")
	records, err := d.Manifest.InboxEntries(d.ctx)
	d.check(err)
	for cut := len(before); cut < len(whole); cut += 7 {
		d.write("inbox.md", whole[:cut])
		d.check(d.Manifest.SaveInbox(d.ctx, manifest.InboxChanges{Entries: records}))
		d.expectOpen(append(ids, later...)...)
		if text := d.read("inbox.md"); strings.Count(text, "- [ ] Reject\n\nFound without a model.\n") != 3 || strings.Count(text, "##") != 3 {
			t.Fatalf("cut at %d:\n%s", cut, text)
		}
	}
}

func TestInboxRereadsWhenAnEditorSavesDuringARewrite(t *testing.T) {
	d := newFixture(t)
	ids := d.listed("Use pnpm.", "Run the linter.")
	d.betweenWrites = sync.OnceFunc(func() { d.editEntry(ids[0], "[ ] Hindsight", "[x] Hindsight") })
	d.approve(ids[1], inbox.AgentsMD)
	d.expectText(d.entry(ids[0]), "[x] Hindsight")
	d.expectText(d.entry(ids[1]), "[x] AGENTS.md")
}

func TestInboxHooksOnlyAppendAndStopAtTheLimit(t *testing.T) {
	d := newFixture(t)
	d.write("inbox.md", "# shop\r\n\r\n## Mine\r\n* [X] Hindsight")
	before := d.read("inbox.md")
	var texts []string
	for i := range hookLimit + 5 {
		texts = append(texts, fmt.Sprintf("Rule %d.", i))
	}
	ids := d.found(texts...)
	var group sync.WaitGroup
	for batch := range slices.Chunk(ids, 4) {
		group.Go(func() {
			if _, err := d.Append(d.ctx, append([]string{ids[0]}, batch...)...); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	text := d.read("inbox.md")
	if !strings.HasPrefix(text, before) || strings.Count(text, "hmem c-") != hookLimit || strings.Count(text, "\n") != strings.Count(text, "\r\n") {
		t.Fatal(text)
	}
	if listing := d.sync(); len(listing.Items) != hookLimit+1 || len(listing.Problems)+len(listing.Notices) > 0 {
		t.Errorf("%d entries, problems %v, notices %v", len(listing.Items), listing.Problems, listing.Notices)
	}
}

func TestInboxPlacesHandWrittenEntries(t *testing.T) {
	d := newFixture(t)
	d.write("api/.git/HEAD", "")
	typed := "## Lost\n- [x] AGENTS.md\n\n# Shop\n## Use tabs.\n- [x] AGENTS.md\n\n# ~/api\n## Use spaces.\n- [x] AGENTS.md\n\n" +
		"# Global\n## Be brief.\n\n## Shopping\nMilk.\n"
	d.write("inbox.md", typed)
	for range 2 { // the second time from the editor's buffer, which has no ids
		var got []string
		for _, item := range d.sync().Items {
			got = append(got, fmt.Sprint(item.Text, " ", item.Scope, " ", strings.TrimPrefix(item.Project, d.home)))
		}
		if want := []string{"Use tabs. project /shop", "Use spaces. project /api", "Be brief. global "}; !slices.Equal(got, want) {
			t.Fatalf("got %q", got)
		}
		d.write("inbox.md", typed)
	}
	plan := d.promoteTicks()
	d.expect("shop/AGENTS.md", "## Rules\n\n- Use tabs.\n")
	d.expect("api/AGENTS.md", noFile)
	if plan.Elsewhere != 1 || len(plan.Problems) != 1 || !strings.Contains(plan.Problems[0].Message, "which project") {
		t.Errorf("elsewhere %d, problems %v", plan.Elsewhere, plan.Problems)
	}
	d.expectText(d.read("inbox.md"), "## Lost\n- [x] AGENTS.md\n", "## Shopping\nMilk.\n")
}

func TestInboxOfVersion1OutlivesItsManifest(t *testing.T) {
	d := newFixture(t)
	sample, err := os.ReadFile("../testdata/formats/v1/inbox.md")
	d.check(err)
	d.write("inbox.md", string(sample))
	listing := d.sync()
	if len(listing.Items) != 5 || len(listing.Problems) > 0 ||
		!slices.Equal(listing.Find("c-7f3a9c").Ticks(), []inbox.Choice{inbox.AgentsMD, inbox.Hindsight, inbox.Replace}) {
		t.Fatalf("%+v", listing)
	}
	for line := range strings.Lines(string(sample)) {
		if !strings.Contains(line, "hmem batch") {
			d.expectText(d.read("inbox.md"), strings.TrimSpace(line))
		}
	}
}

func BenchmarkInboxOf5000(b *testing.B) {
	d := newFixture(b)
	texts := make([]string, 5000)
	for i := range texts {
		texts[i] = fmt.Sprintf("Never edit the generated module %d by hand.", i)
	}
	ids := d.found(texts...)
	d.say("no, that file is generated, don't touch it", ids...)
	d.say("again: leave the generated code alone", ids...)
	_, err := d.Add(d.ctx, ids...)
	d.check(err)
	for b.Loop() {
		if listing := d.sync(); len(listing.Items) != len(ids) {
			b.Fatalf("%d entries", len(listing.Items))
		}
	}
}

func TestNoSaveIsLostToCommandsThatRunAtTheSameTime(t *testing.T) {
	d := newFixture(t)
	id := d.listed("Use pnpm.")[0]
	var editor sync.WaitGroup
	var stop atomic.Bool
	var command sync.Mutex
	saves := 0
	editor.Go(func() {
		for ; !stop.Load(); saves++ {
			// Each save builds on the file, so one that is overwritten stays missing. It is read
			// between commands, since one that has to put a save back shows its own text for a moment.
			command.Lock()
			text, err := os.ReadFile(d.Path)
			command.Unlock()
			time.Sleep(time.Duration(saves%20) * time.Millisecond)
			text = fmt.Appendf(text, "\nNote %d.\n", saves)
			if err := errors.Join(err, os.WriteFile(d.Path+".new", text, 0o600), os.Rename(d.Path+".new", d.Path)); err != nil {
				t.Error(err)
			}
		}
	})
	for i := range 60 {
		command.Lock()
		if _, err := d.Reword(d.ctx, id, fmt.Sprintf("Use pnpm %d.", i), ""); err != nil && !errors.Is(err, safefile.ErrChanged) {
			t.Error(err)
		}
		command.Unlock()
	}
	stop.Store(true)
	editor.Wait()
	if kept := strings.Count(d.read("inbox.md"), "\nNote "); kept != saves {
		t.Errorf("%d of %d saves are there", kept, saves)
	}
}
