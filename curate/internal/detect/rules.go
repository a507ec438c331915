package detect

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

type cue struct {
	re     *regexp.Regexp
	weight float64
}

var cues = sync.OnceValue(func() []cue {
	word := func(weight float64, alternatives string) cue {
		return cue{regexp.MustCompile(`(?i)\b(` + alternatives + `)\b`), weight}
	}
	return []cue{
		word(0.55, `from now on|going forward|in future|we (always |never |only )?use|^(please )?(always|never)|i prefer|i'd rather|how many times|you keep`),
		word(0.35, `in this (repo|project|codebase)|whenever|every time|^stop \w+ing|by default|convention`),
		word(0.2, `^(no,? )?(please )?(use|run|keep|read|don'?t|do not|avoid|stop)|always|never|must|instead of|here`),
		word(-0.5, `for now|yet|just this once|temporarily|today|never mind`),
	}
})

var (
	request = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^(please )?(remember( that|:)|save this:|don'?t forget( that|:))\s*`)
	})
	filler = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^((no|nope|dude|ok|also|btw|please|from now on)[,.!]+ *)+`)
	})
	personal = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\b(i (prefer|like|hate)|all my|any project|every project)\b`)
	})
)

func ruleScore(sentence string, m Message) float64 {
	if strings.HasSuffix(sentence, "?") {
		return 0
	}
	score := 0.01
	for _, c := range cues() {
		if c.re.MatchString(sentence) {
			score += c.weight
		}
	}
	if m.Interrupted {
		score *= 1.2
	}
	return min(score, 0.99)
}

func (d *Detector) requested(sentence string) bool {
	return request().MatchString(sentence) ||
		slices.ContainsFunc(d.patterns, func(re *regexp.Regexp) bool { return re.MatchString(sentence) })
}

// IsGlobal reports whether text is worded as true of the user or of all their
// projects, and not of one project.
func IsGlobal(text string) bool { return personal().MatchString(text) }

func reword(sentence string) string {
	rule := request().ReplaceAllString(filler().ReplaceAllString(sentence, ""), "")
	rule = strings.TrimRight(strings.Join(strings.Fields(rule), " "), ".!")
	if rule == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(rule)
	return string(unicode.ToUpper(first)) + rule[size:] + "."
}

func sentences(text string) []string {
	var all []string
	fenced := false
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "```") {
			fenced = !fenced
			continue
		}
		if fenced || line == "" || line[0] == '>' {
			continue
		}
		for sentence := range strings.SplitAfterSeq(line, ". ") {
			all = append(all, strings.TrimSpace(sentence))
		}
	}
	return all
}
