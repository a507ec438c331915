package plain

import (
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

// ruleForms are the ways in which a sentence is stated as a rule.
type ruleForms struct {
	leadIn, fromNowOn              *regexp.Regexp
	standing, order, notAnOrder    *regexp.Regexp
	thisTurn, thisThing            *regexp.Regexp
	vagueTime, musing, wish        *regexp.Regexp
	negation, negativeStart        *regexp.Regexp
	listOrder, listBan             *regexp.Regexp
	exception, consent, decoration *regexp.Regexp
	named, everyProject            *regexp.Regexp
}

func compile(pattern string) *regexp.Regexp { return regexp.MustCompile(`(?is)` + pattern) }

const doNot = `(?:don['’]?t|do not)`

var forms = sync.OnceValue(func() *ruleForms {
	const (
		occasion = `(?:(?:when|if|before|after|for|in|on) [^,]{3,80},? (?:please )?)?`
		modal    = `(?:should|must|need to|have to|want to)`
	)
	return &ruleForms{
		leadIn: compile(`^(?:(?:no+|nope|yes|yeah|note|important|again|wait|hey|dude|good|great|thanks|rule)\s*[,:!.–—]+\s*|` +
			`(?:ok|okay|also|and|but|so|oh|btw|fyi|by the way|actually|please|pls)(?:\s*[,:–—]\s*|\s+))+`),
		fromNowOn: compile(`\b(?:from now on|going forward|moving forward|from here on(?: out)?|henceforth|in (?:the )?future\b|next time\b|` +
			`ab (?:jetzt|sofort)|désormais|dorénavant|de ahora en adelante|a partir de a[hg]ora|daqui para frente)|отныне|впредь|今後は|これからは|从现在(?:开始|起)|^以后|^今后|앞으로는?`),
		// These last by their very form.
		standing: compile(`^` + occasion + `(?:(?:you |we )?(?:` + modal + ` )?(?:always|never) \S|(?:make|be) sure (?:to|you|we|that you) (?:always|never) )|^(?:when|if|before|after) [^,]{3,80}, (?:please )?remember to |` +
			`^i (?:always|never) want |^i (?:` + doNot + ` ever|(?:always|generally|usually) prefer|prefer .* (?:over|rather than)) |^` + doNot + ` (?:you )?ever |^` + doNot + ` .*\bever\W*$|` +
			`^(?:whenever|every ?time|each time|any ?time) you |^(?:before|after) (?:every|each|any) |` +
			`^we (?:only |` + doNot + ` )use |^we use .*\b(?:not|instead of|rather than|never|here|in this (?:repo|project|codebase))\b|` +
			`^(?:siempre|nunca|sempre|toujours|immer|niemals|всегда|никогда) \S+ \S|^(?:永远|总是|始终|绝不)`),
		// These last unless they point at the task in hand.
		order: compile(`^(?:` + doNot + `|you must not|avoid|prefer) \S*[^\s,] \S|^use [^,]{2,40},? (?:not|never) \S|^use .{2,40} (?:here|in this (?:repo|project)),? not `),
		notAnOrder: compile(`\b(?:always|never) (?:mind|\w*[aeiouy]\w*(?:[^eb]ed|ing)|been|seen|saw|had|was|were|did|got|said|told|thought|knew|heard|made|ran|gets|fails|shows|works|returns|happens|the|an?)\b|` +
			`^` + doNot + ` (?:worry|bother|need|know|think|care|see|understand|remember|recall|forget|have|like|want|get|be|stop|wait|start|implement|code|change|fix|do|touch|make|proceed)\b|` +
			`^` + doNot + ` \w+ (?:the )?\w+\W*$|\bdo (?:that|this|it)(?: again)?\W*$|^(?:before|after) .*\bi think\b`),
		thisTurn:  compile(`\b(?:for now|right now|yet|for the moment|this time|today|for this (?:one|task|pr|session|change|step|feature)|you just)\b`),
		thisThing: compile(`\b(?:just|anything|it|its|this|that|these|those|them|there|now|let['’]?s|i)\b`),
		musing:    compile(`\b(?:might|may|could|would|maybe|perhaps|will|\w+['’]ll|can|plan|want|if|it|this|that|they)\b`),
		vagueTime: compile(`future|next time`),
		wish:      compile(`^(?:i|let['’]?s|that|this|it)\b`),

		negation:      compile(`\b(?:` + doNot + `s?|never|not|no|avoid|stop|forbidden|banned)\b`),
		negativeStart: compile(`^(?:` + doNot + `|never|no|avoid)\b`),
		listOrder:     compile(`^(?:you (?:must|should) )?(always|never|` + doNot + `|avoid)s?(?: ever)?(?: to)?(?: do)?(?: any of)?(?: this| these| that| the following)?(?: things)?:$`),
		listBan:       compile(`\b(?:never|` + doNot + `) do (?:any of )?(?:this|these|the following)`),
		exception:     compile(`^(?:except|unless|but only|only (?:if|when|in|for))\b`),
		consent:       compile(`^(?:` + doNot + `|never) .*\b(?:without (?:asking|my |permission|approval)|unless i (?:ask|tell|say))`),
		decoration:    compile(`^[\p{So}\x{fe0f} ]*(?:\*\*([^*/]+)\*\*)?`),
		named:         compile(`^(?:p?npm|npx|yarn|bun|uv|pip|git|gh) `),
		everyProject:  compile(`\b(?:all|every|any|each)(?: of)?(?: my| our)? (?:projects?|repos?|repositor(?:y|ies))\b`),
	}
})

func withoutLeadIn(said string) string { return said[len(forms().leadIn.FindString(said)):] }

func withoutDecoration(said string) string {
	if said[0] != '*' && said[0] < utf8.RuneSelf {
		return said
	}
	return forms().decoration.ReplaceAllString(said, "$1")
}

// cues spare most sentences the regular expressions.
var cues = []string{
	"remember", "always", "ever", "don", "not", "avoid", "prefer", "we use", "we only", "time", "each ", "any ", "now on", "forward", "here on", "henceforth", "future",
	"ab ", "ahora", "agora", "daqui", "siempre", "sempre", "nunca", "toujours", "immer", "niemals",
}

func hasCue(said string, cues []string) bool {
	if strings.ContainsFunc(said, func(r rune) bool { return r >= 0xc0 && r != '’' }) {
		return true
	}
	said = strings.ToLower(said)
	for _, cue := range cues {
		if strings.Contains(said, cue) {
			return true
		}
	}
	return false
}

// statesRule reports whether a sentence has the form of a lasting rule.
func statesRule(said string) bool {
	if !hasCue(said, cues) || isQuestion(said) || strings.HasSuffix(said, ":") {
		return false
	}
	f := forms()
	said = withoutLeadIn(said)
	switch {
	case f.thisTurn.MatchString(said):
		return false
	case f.consent.MatchString(said):
		return true
	case f.notAnOrder.MatchString(said):
		return false
	}
	if when := f.fromNowOn.FindString(said); when != "" {
		// "In the future" and "next time" also open a plan or a guess, and "going forward" may close any wish.
		vague, leads := f.vagueTime.MatchString(when), strings.HasPrefix(said, when)
		if len(said) > len(when)+8 && (leads && (!vague || !f.musing.MatchString(said)) || !vague && !f.wish.MatchString(said)) {
			return true
		}
	}
	return f.standing.MatchString(said) || f.order.MatchString(said) && !f.thisThing.MatchString(strings.ReplaceAll(said, "in this ", ""))
}

// IsGlobal reports whether a rule says that it holds in every project.
func IsGlobal(rule string) bool { return forms().everyProject.MatchString(rule) }
