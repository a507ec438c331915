package stale

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"hmem-import/curate/audit/internal/lazy"
)

// mention is a path or a command in a rule.
type mention struct {
	text string // as written
	name string // the cleaned path, or the target or script
	// runner is set for a command, and implicit if it leaves out "run", as "pnpm lint" does.
	runner   *runner
	implicit bool
	// quoted says that it is written as code, and certain that it can only be a
	// path of this repository: a link, a script that is run, a folder with its slash.
	quoted, certain bool
	// made says that the sentence may be telling the agent to create it, or the like of it.
	made bool
	// run says that it is a script that is run.
	run bool
}

var (
	// pieces finds code spans, link targets, and words.
	pieces = lazy.Regexp("`+([^`]+)`+|\\]\\(<?([^)\\s>]+)[^)]*\\)|[^\\s`\\]]+")
	// hypothetical sentences name things that need not be there.
	hypothetical = lazy.Regexp(`(?i)\b(no longer|removed|deleted|renamed|moved from|formerly|used to|replaced|deprecated|obsolete|` +
		`if (it |one |they |there |the \w+ )?(is |are )?(exists?|present|available|missing|absent)|when present|optional(ly)?|(does|do|did)(n't| not) (yet )?exist|` +
		`there (is|are) no|(is|are) (generated|created|produced) (by|at|on|when|during)|planned|not yet|upstream|(that|other|another|separate|sibling|their|user's|users'|consumer|downstream) (repo|project)\w*)\b`)
	// excuses come before a mention and make it an example, or something to do without.
	excuses = lazy.Regexp(`(?i)\b(e\.g\b|eg\b|for (example|instance)\b|examples?\b|such as\b|(?:named|something|paths?|files?|names?) like\b|` +
		`(instead of|rather than|not|no|never)\W*$|(never|not|n't|avoid|no)\b[^.;]{0,30}?\b(creat|add|commit|check|us|run|introduc|recreat|put|stag|generat)(e|ing|ning|ting)?\b[^;]*$)`)
	// condemned comes after a mention and makes it a mistake to avoid.
	condemned = lazy.Regexp(`(?i)^\W*((is|are|would be) (an? )?(code )?(wrong|bad|incorrect|invalid|forbidden|not allowed|smell|mistake|anti-?pattern)\b|❌|✗)`)
	// namingStyle comes before a path that shows how to spell names.
	namingStyle = lazy.Regexp(`(?i)\b(lower|upper|kebab|snake|camel|pascal)[ _-]?case\b|\bnaming\b`)
	// contrasted comes between two paths that show a right and a wrong form.
	contrasted  = lazy.Regexp("(?i)^\\W*(and |but )?(not|never|instead of|rather than)\\W*`[^` ]*/")
	making      = lazy.Regexp(`(?i)\b(creat|generat|writ|output|produc|sav|emit|add|scaffold|put|plac|stor|record|log|download|install|cop)(e|es|ed|s|ing|ten|y|ies|ied)?\b|\bnew\b`)
	pathForm    = lazy.Regexp(`^[\pL\pN_.][\pL\pN_./+-]*$`)
	placeholder = lazy.Regexp(`(?i)(^|[/_.-])(foo|bar|baz|xyz|xxx+|your|my|some|name|example|sample|yyyy\w*|nnn+|[xn])($|[/_.-])|path/to|\.\.|^[a-z0-9-]+(\.[a-z0-9-]+)*\.(com|org|net|io|dev|ai|land|in|sh|app)/`)
	lineSuffix  = lazy.Regexp(`(::.*|:[\w.-]+|#.*)$`)
)

// mentions lists what a rule names, and seems to expect to be there.
func mentions(rule Rule) []mention {
	var found []mention
	if excuses().MatchString(rule.LeadIn) {
		return nil
	}
	for _, sentence := range rule.Sentences {
		inSentence := mentionsIn(sentence)
		if len(inSentence) == 0 || hypothetical().MatchString(sentence) {
			continue
		}
		for _, m := range inSentence {
			if !slices.ContainsFunc(found, func(seen mention) bool { return seen.name == m.name && seen.runner == m.runner }) {
				found = append(found, m)
			}
		}
	}
	return found
}

func mentionsIn(sentence string) []mention {
	var found []mention
	for _, at := range pieces().FindAllStringSubmatchIndex(sentence, -1) {
		before, after := sentence[:at[0]], sentence[at[1]:]
		var here []mention
		switch {
		case at[2] >= 0:
			here = codeMentions(sentence[at[2]:at[3]])
		case at[4] >= 0:
			here = linkMentions(sentence[at[4]:at[5]])
		default:
			here = proseMentions(before, sentence[at[0]:])
		}
		if len(here) == 0 || excuses().MatchString(before) || condemned().MatchString(after) {
			continue
		}
		for _, m := range here {
			m.made = m.made || !m.certain && (making().MatchString(before) || contrasted().MatchString(after)) || namingStyle().MatchString(before)
			found = append(found, m)
		}
	}
	return found
}

// codeMentions reads a code span, which may be a path or a whole command line.
func codeMentions(code string) []mention {
	var found []mention
	for command := range strings.FieldsFuncSeq(code, func(r rune) bool { return strings.ContainsRune("&;|", r) }) {
		words := strings.Fields(command)
		for len(words) > 0 && strings.Contains(words[0], "=") {
			words = words[1:]
		}
		if m, ok := commandMention(words); ok {
			m.quoted = true
			found = append(found, m)
			continue
		}
		// Of a command's arguments only the script is looked for: the rest may be output.
		script := slices.IndexFunc(words, func(word string) bool { return !slices.Contains(interpreters, word) })
		if script < 0 {
			continue
		}
		if m, ok := pathMention(words[script]); ok && (len(words) == 1 || script > 0 || isScript(words[0])) {
			m.run = isFileName(m.name) && (script > 0 || isScript(words[0]))
			m.quoted, m.certain = true, m.certain || m.run
			found = append(found, m)
		}
	}
	return found
}

var interpreters = []string{"bash", "sh", "zsh", "source", "python", "python3", "node", "npx", "tsx", "ts-node", "ruby", "php", "pwsh", "deno", "uv", "poetry", "go", "run"}

func linkMentions(target string) []mention {
	link, err := url.Parse(target)
	if err != nil || link.Scheme != "" || link.Host != "" {
		return nil
	}
	m, ok := pathMention(link.Path)
	if !ok {
		return nil
	}
	m.certain = true
	return []mention{m}
}

// proseMentions reads the word that starts rest, in a rule written without backticks.
func proseMentions(before, rest string) []mention {
	words := strings.SplitN(rest, " ", 4)
	for i, word := range words {
		words[i] = strings.TrimRight(strings.TrimLeft(word, `("'*[`), `.,;:!?)"'*`)
	}
	// "Make sure" and "pnpm workspaces" are no commands, but "run make seed" is.
	run := slices.Contains([]string{"run ", "via "}, strings.ToLower(before[max(len(before)-4, 0):]))
	if m, ok := commandMention(words[:min(len(words), 3)]); ok && (run || m.runner == packageRunner && words[1] == "run") {
		return []mention{m}
	}
	if m, ok := pathMention(words[0]); ok && (strings.Contains(m.name, "/") || m.certain) && !productList().MatchString(words[0]) {
		return []mention{m}
	}
	return nil
}

// productList matches the likes of "React/Next.js".
var productList = lazy.Regexp(`(?i)(^|/)(node|next|nuxt|vue|three|d3|express|chart)\.js($|/)`)

func pathMention(text string) (mention, bool) {
	text = lineSuffix().ReplaceAllString(text, "")
	written := strings.TrimSuffix(strings.TrimSuffix(text, "/..."), "/**")
	if !strings.ContainsAny(written, "/.") || !pathForm().MatchString(written) || placeholder().MatchString(written) {
		return mention{}, false
	}
	name := path.Clean(written)
	if name == "." || !strings.Contains(written, "/") && !isFileName(name) || slices.ContainsFunc(strings.Split(name, "/"), isScratch) {
		return mention{}, false
	}
	folder := strings.HasSuffix(written, "/")
	return mention{text: text, name: name, certain: isScript(written) && isFileName(name) || folder && strings.Contains(name, "/")}, true
}

func isScript(word string) bool {
	return strings.HasPrefix(word, "./") && !strings.HasSuffix(word, "/") || path.Ext(word) == ".sh"
}

var extensions = strings.Fields(`.go .mod .py .pyi .ipynb .js .jsx .mjs .cjs .ts .tsx .mts .vue .svelte .rs .java .kt .kts .swift .rb .php .c .h .cc .cpp .hpp
	.cs .ex .exs .scala .dart .lua .zig .sh .bash .ps1 .sql .proto .graphql .prisma .tf .md .mdx .rst .txt .json .jsonc .yaml .yml .toml .ini .cfg .conf .xml
	.gradle .html .css .scss .csv .mk .nix`)

func isFileName(name string) bool {
	return slices.Contains(extensions, path.Ext(name)) && !strings.HasPrefix(path.Base(name), path.Ext(name))
}

// isScratch reports whether a folder of this name is made by tools, and so often absent.
func isScratch(element string) bool {
	return slices.Contains([]string{
		".git", "node_modules", "dist", "build", "out", "target", "coverage", "tmp", ".venv", "venv", "__pycache__", ".cache", ".next", "origin", "refs",
	}, element)
}
