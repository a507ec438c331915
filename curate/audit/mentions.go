package audit

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"hmem-import/curate/agentsmd"
	"hmem-import/inbox/markdown"
)

// mention is a path or a task that a rule names.
type mention struct {
	text string // as written
	name string // the cleaned path, or the task
	// runner is set for a task.
	runner *runner
	// mustBeHere says that it can only be this repository's: a link, or what a plain order runs.
	mustBeHere bool
}

var (
	// pieces finds code spans, link targets, and words.
	pieces = lazyRegexp("`+([^`]+)`+|\\]\\(<?([^)\\s>]+)[^)]*\\)|[^\\s`\\]]+")
	// excused matches text whose names may be meant to be absent, or to be elsewhere.
	excused = lazyRegexp(`(?i)❌|🚫|\b(no longer|removed|deleted|renamed|moved|formerly|used to|replaced|deprecated|obsolete|exists?|if present|optional(ly)?|` +
		`there (is|are) no|e\.g|examples?|for instance|such as|(re)?(create|introduce)|wrong|upstream|containers?|buckets?|` +
		`(?:in|of|from) (?:the|that|our|their|another|a) (?:\S+ ){0,2}(?:repo|repository|project|image|server|host)|(never|not|n't|avoid) (add|commit|use|run))\b`)
	namesInProse = lazyRegexp("`[^`]+`|\\S+/\\S+")
	runOrder     = lazyRegexp("(?i)^(always |first,? )?run $")
	namesPlace   = lazyRegexp(`(?i)\b(in|inside|within|on|from|under|at|of|via|over|there|if|where|cd)\b|[(:]`)
	pathForm     = lazyRegexp(`^[\pL\pN_.][\pL\pN_./+-]*$`)
	lineSuffix   = lazyRegexp(`(::.*|:[\w.-]+|#.*)$`)
)

// mentionsOf lists what a rule names and expects to be there.
func mentionsOf(rule *Rule) []mention {
	var found []mention
	if isExcused(rule.source.Scope) || rule.intro != nil && rule.intro.source.IsLeadIn() && isExcused(rule.intro.source.Text) ||
		rule.source.Statement() != rule.source.Text && isExcused(rule.source.Statement()) {
		return nil
	}
	sentences := agentsmd.Rule{Text: rule.Text.String()}.Sentences()
	alone := len(sentences) == 1 && rule.source.Scope == "" && rule.intro == nil && rule.standsAlone()
	for _, sentence := range sentences {
		if isExcused(sentence) {
			continue
		}
		for _, at := range pieces().FindAllStringSubmatchIndex(sentence, -1) {
			var here []mention
			switch {
			case at[2] >= 0:
				here = codeMentions(sentence[at[2]:at[3]])
			case at[4] >= 0:
				here = linkMentions(sentence[at[4]:at[5]])
			default:
				here = proseMentions(sentence[:at[0]], sentence[at[0]:])
			}
			ordered := alone && runOrder().MatchString(sentence[:at[0]]) && !namesPlace().MatchString(sentence)
			for _, m := range here {
				m.mustBeHere = m.mustBeHere || ordered && (m.runner != nil || strings.Contains(m.text, "/") && path.Ext(m.name) != "")
				if !slices.ContainsFunc(found, func(seen mention) bool { return seen.name == m.name && seen.runner == m.runner }) {
					found = append(found, m)
				}
			}
		}
	}
	return found
}

// isExcused passes over the names in text: `examples/a.go` is not an example.
func isExcused(text string) bool {
	return excused().MatchString(namesInProse().ReplaceAllString(text, "x"))
}

var interpreters = strings.Fields("bash sh zsh source python python3 node npx tsx ts-node ruby php pwsh deno uv poetry go run")

// codeMentions reads a code span, which may be a path or a whole command line.
func codeMentions(code string) []mention {
	var found []mention
	for command := range strings.FieldsFuncSeq(code, func(r rune) bool { return strings.ContainsRune("&;|", r) }) {
		words := strings.Fields(command)
		for len(words) > 0 && strings.Contains(words[0], "=") {
			words = words[1:]
		}
		// Of a command's arguments only the script is looked for: the rest may be output.
		if task := taskMentions(words); task != nil {
			found = append(found, task...)
		} else if i := slices.IndexFunc(words, func(word string) bool { return !slices.Contains(interpreters, word) }); i >= 0 {
			found = append(found, pathMentions(words[i])...)
		}
	}
	return found
}

func linkMentions(target string) []mention {
	link, err := url.Parse(target)
	if err != nil || link.Scheme != "" || link.Host != "" {
		return nil
	}
	found := pathMentions(link.Path)
	for i := range found {
		// Another extension may be a host's, or a page's that is built.
		found[i].mustBeHere = path.Ext(link.Path) == ".md" && !strings.Contains(link.Path, "path/to/")
	}
	return found
}

// proseMentions reads the word that starts rest, in a rule written without backticks.
func proseMentions(before, rest string) []mention {
	words := strings.SplitN(rest, " ", 4)
	for i, word := range words {
		words[i] = strings.TrimRight(strings.TrimLeft(word, `("'*[`), `.,;:!?)"'*`)
	}
	// "Make sure" is no command, but "run make seed" is.
	if task := taskMentions(words[:min(len(words), 3)]); task != nil && (strings.HasSuffix(strings.ToLower(before), "run ") || words[1] == "run") {
		return task
	}
	if strings.Contains(words[0], "/") {
		return pathMentions(words[0])
	}
	return nil
}

// pathMentions returns text as a relative path, if it has the form of one.
func pathMentions(text string) []mention {
	text = lineSuffix().ReplaceAllString(text, "")
	written := strings.TrimSuffix(strings.TrimSuffix(text, "/..."), "/**")
	if !strings.ContainsAny(written, "/.") || !pathForm().MatchString(written) || strings.Contains(written, "..") || path.Clean(written) == "." {
		return nil
	}
	return []mention{{text: text, name: path.Clean(written)}}
}

var (
	shellFence = lazyRegexp("(?i)^(```+|~~~+)\\s*(sh|bash|zsh|fish|shell|console|powershell|pwsh)\\b")
	// leavesRepository matches what makes the rest of a block no command of this repository.
	leavesRepository = lazyRegexp(`<<|\bclone\b|\bssh\b|\b(cd|pushd) +["']?([/~$<]|\.\./\w)|\b(init|create|new)\b.*&& *cd\b`)
	shellComment     = lazyRegexp(`(^|\s)#.*`)
)

// shellLines returns each command in a file's shell blocks as a rule. Its scope is the
// text that introduces its block, and the block's last comment.
func (r *run) shellLines(file agentsmd.File) []*Rule {
	var rules []*Rule
	l, leadIn := r.layoutOf(file.Path), ""
	for _, block := range l.Blocks() {
		if block.Kind != markdown.Code {
			leadIn = strings.Join(block.Text, " ")
			continue
		}
		if !shellFence().MatchString(l.line(block.From + 1)) {
			continue
		}
		// Where some lines have a prompt, the others are output.
		prompted := slices.ContainsFunc(l.Lines[block.From:block.To], func(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "$ ") })
		comment := ""
		for n := block.From + 2; n <= block.To && !leavesRepository().MatchString(l.line(n)); n++ {
			text, hasPrompt := strings.CutPrefix(markdown.OneLine(l.line(n)), "$ ")
			command, own := shellComment().ReplaceAllString(text, ""), shellComment().FindString(text)
			switch {
			case command == "":
				comment = own
			case hasPrompt == prompted && !strings.Contains(command, "`") && !strings.HasSuffix(l.line(n-1), `\`):
				rules = append(rules, &Rule{
					Text: r.Redactor.Redact("`" + command + "`"), File: file.Path, Line: n, Global: file.Global, Ignored: l.ignoredFrom(block.From + 1),
					source: agentsmd.Rule{Line: n, EndLine: n, Scope: leadIn + comment + own},
				})
			}
		}
	}
	return rules
}
