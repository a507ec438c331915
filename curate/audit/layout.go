package audit

import (
	"os"
	"slices"
	"strings"

	"hmem-import/curate/agentsmd"
	"hmem-import/curate/audit/internal/lazy"
	"hmem-import/inbox/markdown"
)

// layout is an instruction file as written, for what the text of its rules does not tell.
type layout struct{ *markdown.Source }

// layoutOf reads a file once a run. One that cannot be read is empty, and is reported with its rules.
func (r *run) layoutOf(file string) layout {
	if known, ok := r.layouts[file]; ok {
		return known
	}
	data, _ := os.ReadFile(file)
	source, err := markdown.Decode(data)
	if err != nil {
		source = &markdown.Source{}
	}
	r.layouts[file] = layout{source}
	return r.layouts[file]
}

// line returns the text of a line, counted from 1, without the white space around it.
func (l layout) line(n int) string {
	if n < 1 || n > len(l.Lines) {
		return ""
	}
	return strings.TrimSpace(l.Lines[n-1])
}

// IgnoreMark keeps a rule out of the findings. It goes at the end of the rule or on the line before it.
const IgnoreMark = "<!-- hmem ignore -->"

var (
	ignoreMark = lazy.Regexp(`(?i)\s*<!--\s*hmem(-import)?[\s:-]*ignore\b.*?-->`)
	stepMarker = lazy.Regexp(`^(\d+[.)]|[-*+]\s+\[[ xX]\])\s`)
)

// ignoredFrom reports whether the mark stands by itself above a line.
func (l layout) ignoredFrom(n int) bool {
	above := l.line(n - 1)
	if above == "" { // a formatter puts a blank line after a comment
		above = l.line(n - 2)
	}
	return above != "" && ignoreMark().ReplaceAllString(above, "") == ""
}

// isStep reports whether a line starts a numbered step or an item of a checklist.
func (l layout) isStep(n int) bool { return stepMarker().MatchString(l.line(n)) }

// shellLine is a command in a fenced block.
type shellLine struct {
	agentsmd.Rule
	// leadIn introduces its block, and comment is the block's last before or beside it.
	leadIn, comment string
	ignored         bool
}

var (
	shellFence = lazy.Regexp("(?i)^(```+|~~~+)\\s*(sh|bash|zsh|fish|shell|console|powershell|pwsh)\\b")
	// leavesRepository matches what makes the rest of a block no command of this repository.
	leavesRepository = lazy.Regexp(`<<|\bclone\b|\bssh\b|\b(cd|pushd) +["']?([/~$<]|\.\./\w)|\b(init|create|new)\b.*&& *cd\b`)
	shellComment     = lazy.Regexp(`(^|\s)#.*`)
)

// shellLines lists the commands in the blocks that are marked as shell.
func (l layout) shellLines(file string) []shellLine {
	var lines []shellLine
	leadIn := ""
	for _, block := range l.Blocks() {
		if block.Kind != markdown.Code {
			leadIn = strings.Join(block.Text, " ")
			continue
		}
		fence := l.line(block.From + 1)
		if !shellFence().MatchString(fence) {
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
				lines = append(lines, shellLine{
					Rule:   agentsmd.Rule{Text: "`" + command + "`", File: file, Line: n, EndLine: n},
					leadIn: leadIn, comment: comment + own, ignored: l.ignoredFrom(block.From + 1),
				})
			}
		}
	}
	return lines
}
