package redact

import (
	"strings"
)

// maxCommand is how much of a command is searched.
const maxCommand = 512

// commandAt returns the rest of the command that goes on at s[from].
func commandAt(s string, from int) string {
	command, _, _ := strings.Cut(strings.ReplaceAll(ahead(s, from, maxCommand), "\\\n", "  "), "\n")
	for _, end := range []string{"&&", " | ", "; ", "`"} {
		command, _, _ = strings.Cut(command, end)
	}
	return command
}

// endsCommand reports whether nothing more of a command follows s[i].
func endsCommand(s string, i int) bool {
	return strings.IndexByte("\x00\n;&|#`)\\\"'", byteAt(s, blank.skipAtMost(s, i, maxIndent))) >= 0
}

// startsCommand reports whether the word that holds s[i] is the first of a line, a flag or a piece of code.
func startsCommand(s string, i int) bool {
	i = word.skipBack(s, i, maxName)
	return startsLine(s, i) || byteAt(s, i-1) == '-' || byteAt(s, i-1) == '`' || strings.HasSuffix(s[:i], "sudo ")
}

var shellWordChar = allBut(" \t\n\"'`|;")

// arguments reads the first few words of the command that goes on at s[from],
// and returns where it stopped.
func arguments(s string, from int) (args []value, end int) {
	for len(args) < 8 {
		from = blank.skipAtMost(s, from, maxIndent)
		v := readQuoted(s, from)
		to := shellWordChar.skipAtMost(s, from, maxValue)
		if v.quoted && s[from] != '`' {
			to = quoting.skipAtMost(s, v.to, v.from-from)
		} else {
			v = value{span: span{from, to}, text: s[from:to]}
		}
		if to <= from || v.text == "&&" {
			break
		}
		args, from = append(args, v), to
	}
	return args, from
}

func isOption(v value) bool { return !v.quoted && strings.HasPrefix(v.text, "-") }

// flagValue returns the argument of the first of flags in the command that goes on at s[from].
func flagValue(s string, from int, flags ...string) value {
	command := commandAt(s, from)
	for _, flag := range flags {
		if i := strings.Index(command, flag); i >= 0 {
			return readValue(s, from+i+len(flag), bareChar)
		}
	}
	return value{}
}
