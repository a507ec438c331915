package planted

import (
	"embed"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"
)

//go:embed wording/*.txt
var wording embed.FS

type topic struct {
	rule                      string
	repeats, opposites, tasks []string
}

func (s *Scene) topics(set string) []topic {
	content, err := wording.ReadFile("wording/" + set + ".txt")
	s.check(err)
	var topics []topic
	for _, block := range strings.Split(strings.TrimSpace(string(content)), "\n\n")[1:] {
		lines := strings.Split(block, "\n")
		topics = append(topics, topic{lines[0], strings.Split(lines[1], " | "), strings.Split(lines[2], " | "), strings.Split(lines[3], " | ")})
	}
	return topics
}

// The history has a session a day, and the rules are committed half-way through.
const (
	days    = 120
	halfWay = days / 2
)

// Day returns noon of a day of the history, which is in the past.
func Day(n int) time.Time { return time.Date(2025, 3, 1+n, 12, 0, 0, 0, time.UTC) }

// Plant writes an AGENTS.md and a history in the named set of wording, "tuning" or
// "heldout". It returns the one finding that each rule should have, or "" for none.
func Plant(s *Scene, set string, seed uint64) map[string]string {
	g := &garden{Scene: s, random: rand.New(rand.NewPCG(seed, 0)), want: map[string]string{}}
	for _, t := range s.topics(set) {
		g.plantTopic(t)
	}
	gone := g.plantNames()
	s.Write("AGENTS.md", "# Rules\n\n"+g.rules)
	s.Commit(Day(halfWay).Add(-time.Hour))
	gone()
	s.Commit(Day(days))
	for day, said := range g.said {
		said = append([]string{Chore(g.random), Chore(g.random)}, said...)
		if day%3 == 2 && !g.forked[day] {
			s.Say("copilot", Day(day), said...)
			continue
		}
		session := s.Say("pi", Day(day), said...)
		for i := 0; g.forked[day] && i < 3; i++ {
			s.Fork(session, Day(day).Add(time.Duration(i+1)*time.Hour), Chore(g.random))
		}
	}
	return g.want
}

type garden struct {
	*Scene
	random *rand.Rand
	rules  string
	want   map[string]string
	said   [days][]string
	forked [days]bool
}

func (g *garden) addRule(text, finding string) {
	g.rules += "- " + text + "\n"
	g.want[text] = finding
}

// scatter says n of the wordings, on different days of one half of the history.
func (g *garden) scatter(wordings []string, n, half int) (lastDay int) {
	first := g.random.IntN(len(wordings))
	for i, day := range g.random.Perm(halfWay)[:n] {
		lastDay = half*halfWay + day
		g.said[lastDay] = append(g.said[lastDay], wordings[(first+i)%len(wordings)])
	}
	return lastDay
}

func (g *garden) plantTopic(t topic) {
	g.scatter(t.tasks, 4, 0)
	g.scatter(t.tasks, 4, 1)
	g.scatter(t.repeats, 3+g.random.IntN(8), 0)
	switch g.random.IntN(4) {
	case 0:
		g.addRule(t.rule, "repeated")
		g.scatter(t.repeats, 3+g.random.IntN(3), 1)
	case 1:
		g.addRule(t.rule, "conflict")
		g.scatter(t.opposites, 2+g.random.IntN(2), 1)
	case 2: // one slip, which forks copy into four sessions
		g.addRule(t.rule, "")
		g.forked[g.scatter(t.repeats, 1, 1)] = true
	default:
		g.addRule(t.rule, "")
	}
}

// plantNames adds rules that name files and tasks, and returns what takes some of those away.
func (g *garden) plantNames() (remove func()) {
	var targets, scripts [2]string // before and after
	var doomed []string
	for _, r := range []struct{ text, kind, name string }{
		{"Run scripts/seed.sh before the demo.", "file", "scripts/seed.sh"},
		{"The tax tables are in `data/tax/rates.yaml`.", "file", "data/tax/rates.yaml"},
		{"See [the runbook](docs/runbook.md) for outages.", "file", "docs/runbook.md"},
		{"Shared widgets belong in `web/widgets/`.", "file", "web/widgets/index.ts"},
		{"Refresh the fonts with `make fonts`.", "target", "fonts"},
		{"To rebuild the sitemap, run make sitemap.", "target", "sitemap"},
		{"Check contrast with `npm run audit:colours`.", "script", "audit:colours"},
		{"`npm run storybook` previews the widgets.", "script", "storybook"},
	} {
		states := 1 + g.random.IntN(2)
		g.addRule(r.text, []string{"stale", ""}[states-1])
		for state := range states {
			switch r.kind {
			case "target":
				targets[state] += r.name + ":\n\ttrue\n"
			case "script":
				scripts[state] += fmt.Sprintf(`, %q: "true"`, r.name)
			default:
				g.Write(r.name, r.name)
			}
		}
		if r.kind == "file" && states == 1 {
			doomed = append(doomed, filepath.Dir(r.name))
		}
	}
	write := func(state int) {
		g.Write("Makefile", "all:\n\ttrue\n"+targets[state])
		g.Write("package.json", `{"scripts": {"start": "true"`+scripts[state]+"}}")
	}
	write(0)
	return func() {
		write(1)
		for _, dir := range doomed {
			g.check(os.RemoveAll(filepath.Join(g.Repo, dir)))
		}
	}
}

// Chore returns an everyday request that no rule is about.
func Chore(random *rand.Rand) string {
	pick := func(choices string) string {
		all := strings.Split(choices, "|")
		return all[random.IntN(len(all))]
	}
	return fmt.Sprintf("%s the %s %s %s",
		pick("fix|add|refactor|test|document|speed up|look at|rename|simplify|debug|please check|now finish"),
		pick("cart|checkout|invoice|search|login|profile|coupon|shipping|review|wishlist|refund|stock|export|admin"),
		pick("page|handler|query|form|job|email|modal|endpoint|model|report|cache|filter"),
		pick("for guests|on mobile|in the new layout|and run the tests|so that it paginates|before the release|when the list is empty|like we did for orders"))
}
