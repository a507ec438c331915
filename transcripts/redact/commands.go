package redact

import "strings"

// commandRules cover programs that take a password under a flag too short to
// be recognised alone.
func commandRules() []rule {
	return []rule{
		{"curl ", findUserFlag},
		{"mysql", findFlag(" -p")}, // a space after -p would name the database
		{"mariadb", findFlag(" -p")},
		{"sshpass", findFlag(" -p ", " -p")},
		{"docker login", findFlag(" -p ")},
		{"podman login", findFlag(" -p ")},
		{"az login", findFlag(" -p ")},
		{"mongosh", findFlag(" -p ")},
		{"redis-cli", findFlag(" -a ")},
		{"sqlcmd", findFlag(" -P ")},
		{"identified by ", findSQLPassword},
	}
}

// flagValue returns the argument of the first of flags in the command that goes on at s[from].
func flagValue(s string, from int, flags ...string) value {
	command := ahead(s, from, 4*judged)
	for _, end := range []string{"&&", " | ", "; "} {
		command, _, _ = strings.Cut(command, end)
	}
	command, _, _ = strings.Cut(strings.ReplaceAll(command, "\\\n", "  "), "\n")
	for _, flag := range flags {
		if i := strings.Index(command, flag); i >= 0 {
			return readValue(s, from+i+len(flag), bareChar)
		}
	}
	return value{}
}

func findFlag(flags ...string) func(string, span) span {
	return func(s string, at span) span {
		v := flagValue(s, at.to, flags...)
		if digit.all(strings.ReplaceAll(v.text, ":", "")) && strings.Contains(v.text, ":") {
			return span{} // docker run --name mysql -p3306:3306
		}
		return literalSpan(s, v)
	}
}

// findUserFlag finds the password in curl -u user:password.
func findUserFlag(s string, at span) span {
	v := flagValue(s, at.to-1, " -u ", " --user ", " --user=", " --proxy-user ", " -u")
	user, password, _ := strings.Cut(v.text, ":")
	v.from, v.text = v.from+len(user)+1, password
	return literalSpan(s, v)
}

func findSQLPassword(s string, at span) span {
	if s[at.from] != 'I' && byteAt(s, at.to) != '\'' {
		return span{} // English
	}
	return literalSpan(s, readQuoted(s, at.to))
}

func literalSpan(s string, v value) span {
	if v.text == "" || isReference(v.text) {
		return span{}
	}
	return v.whole(s)
}
