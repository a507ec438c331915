package testkit

import (
	"fmt"
	"strconv"
	"strings"
)

// In these templates @ stands for a word, ~ for a path and ^ for a number. They
// use the words and signs beside which a redactor has to look, as real talk does.
var (
	words = strings.Fields(`invoice session token cache router theme editor queue ledger parser config client retry
		header cursor buffer account schema handler key layout export payment locale search upload worker index`)

	requests = []string{
		"Add a @ option to the @ command, and keep the old behaviour as the default.",
		"The @ test fails since the last commit. Find out why.",
		"read ~ in full, then tell me how the @ gets its @",
		"Move the @ logic out of ~ into its own module.",
		"ok, do that",
		"Why does the @ render twice when the @ changes? See https://example.com/issues/^",
		"commit and push, leave the @ changes out",
	}
	corrections = []string{
		"no, we use pnpm here, not npm",
		"Never edit the generated @ files by hand.",
		"Always run the @ tests before you commit.",
		"don't add a dependency for the @, write it with the standard library",
	}
	remarks = []string{
		"Let me look at how the @ is passed to the @ before changing anything:",
		"Now I'll update `~` so that the @ uses the new @ type:",
		"The @ is created twice. I'll remove the second call and check the @ again.",
		"That failed because `@Options` has no `@` field. Let me check the definition:",
		"The build passes. Next, the @ tests:",
	}
	findings = []string{
		"- **@**: `~` now reads the @ once and keeps it in the @ (line ^).",
		"- The `@` setting is checked when the @ loads, so a bad value fails early — with the file's name.",
		"The @ was compared by reference, which is why the @ never matched after a reload.",
		"```ts\nconst @ = await load(\"@\", { limit: ^ });\n```",
		"## What changed in the @",
		"I have not touched the @: it needs a decision on whether `Map<string, @>` stays public.",
	}
	commands = []string{
		`grep -rn "@" ~ | head -^`, "npm run check 2>&1 | tail -^", "git diff --stat -- ~",
		`cd packages/@ && npx vitest run -t "@ @"`, `git add ~ && git commit -m "Fix the @ when the @ is empty"`,
	}
	failures = []string{
		"~(^,7): error TS2339: Property '@' does not exist on type '@'.",
		"Could not find the exact text in ~.", "ENOENT: no such file or directory, open '~'",
	}
	statements = []string{
		"import { @, @ } from \"../@/@.js\";",
		"export function @(@: string, @ = ^): number {",
		"\tconst @ = this.@.get(@) ?? [];",
		"\tif (@.length > ^ && !@) {",
		"\t\treturn @.map((item) => item.@).filter(Boolean);",
		"\t\tthis.@.push({ @, @: @.slice(0, ^) });",
		"\t// The @ must be set before the @ is read.",
		"\tfor (const @ of this.@) await @.update(@);",
		"\t}", "}", "",
	}
)

func (g *Generator) fill(template string) string {
	var out strings.Builder
	for _, r := range template {
		switch r {
		case '@':
			out.WriteString(pick(g, words))
		case '~':
			out.WriteString(g.path())
		case '^':
			out.WriteString(strconv.Itoa(1 + g.random.IntN(400)))
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

func (g *Generator) path() string { return g.fill("packages/@/src/@/@-@.ts") }

func (g *Generator) prompt() string {
	switch kind := g.random.IntN(100); {
	case kind < 8:
		return g.fill(pick(g, corrections))
	case kind < 9:
		return fmt.Sprintf("Try it with API_TOKEN=%016x%016x", g.random.Uint64(), g.random.Uint64())
	case kind < 20:
		return g.fill(pick(g, requests)+"\n\n"+pick(g, failures)+"\n") + g.excerpt(g.around(600, 8000))
	}
	return g.fill(pick(g, requests))
}

func (g *Generator) answer() string {
	lines := make([]string, g.around(8, 80))
	for i := range lines {
		lines[i] = g.fill(pick(g, findings))
	}
	return strings.Join(lines, "\n\n")
}

func (g *Generator) sourceCode(size int) string {
	var out strings.Builder
	for out.Len() < size {
		out.WriteString(g.fill(pick(g, statements)) + "\n")
	}
	return out.String()
}

// excerpt takes tool output from one stock of code, which is ASCII.
func (g *Generator) excerpt(size int) string {
	start := g.random.IntN(len(g.code) - size)
	return g.code[start : start+size]
}
