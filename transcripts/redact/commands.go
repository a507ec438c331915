package redact

import (
	"slices"
	"strings"
)

// commandRules cover programs that take a secret on their standard input, by
// position, or under a flag that says too little to be recognised alone.
func commandRules() []rule {
	rules := []rule{
		{"curl ", findUserFlag(":", " -u ", " --user ", " --user=", " --proxy-user ", " -u")},
		{"smbclient ", findUserFlag("%", " -U ", " --user=")},
		{"--auth ", findUserArgument}, {"--creds ", findUserArgument},
		{"--from-literal", findSecretLiteral},
		{"secrets set ", findSecretSettings},
		{"htpasswd -", findHtpasswd},
		{"echo ", findPiped}, {"printf ", findPiped}, {"<<<", findHereString},
		{"identified ", findSQLPassword},
	}
	for _, program := range []struct{ keywords, flags []string }{
		{[]string{"mysql", "mariadb", "7z a ", "7z x ", "unrar "}, []string{" -p"}}, // after a space comes the database or archive
		{[]string{"sshpass"}, []string{" -p ", " -p"}},
		{[]string{"login -", "docker login", "podman login", "oc login", "registry login", "mongosh", "mongodump", "mongorestore"}, []string{" -p "}},
		{[]string{"redis-cli", "valkey-cli"}, []string{" -a "}},
		{[]string{"sqlcmd", "mosquitto_", "zip -", "ipmitool "}, []string{" -P "}},
		{[]string{"ldapsearch", "ldapadd", "ldapmodify", "-generic-password", "-internet-password"}, []string{" -w "}},
		{[]string{"ssh-keygen"}, []string{" -N "}},
		{[]string{"openssl "}, []string{" pass:", " -k "}},
		{[]string{"secret set "}, []string{" --body ", " --body=", " -b ", " -b", " --value ", " --value="}},
		{[]string{"secretsmanager "}, []string{" --secret-string ", " --secret-string="}},
	} {
		for _, keyword := range program.keywords {
			rules = append(rules, rule{keyword, findFlag(program.flags...)})
		}
	}
	for _, command := range []struct {
		keyword  string
		position int
	}{
		{"requirepass ", 0}, {"masterauth ", 0}, {"vault login ", 0}, {"add-authtoken ", 0}, {"To-SecureString ", 0},
		{"wpa_passphrase ", 1}, {"ctl add_user ", 1}, {"ctl change_password ", 1}, {"net user ", 1},
	} {
		rules = append(rules, rule{command.keyword, findPositional(command.position)})
	}
	return rules
}

func findFlag(flags ...string) func(string, span) span {
	return func(s string, at span) span {
		v := flagValue(s, at.from, flags...)
		if isOption(v) || digit.all(strings.ReplaceAll(v.text, ":", "")) && strings.Contains(v.text, ":") {
			return span{} // docker run --name mysql -p3306:3306
		}
		return literalSpan(s, v)
	}
}

// findUserFlag finds the password in curl -u user:password.
func findUserFlag(separator string, flags ...string) func(string, span) span {
	return func(s string, at span) span { return literalSpan(s, flagValue(s, at.from, flags...).after(separator)) }
}

func findUserArgument(s string, at span) span {
	return literalSpan(s, readValue(s, at.to, bareChar).after(":"))
}

// findPositional leaves a sentence such as "vault login fails again" alone.
func findPositional(position int) func(string, span) span {
	return func(s string, at span) span {
		args, _ := arguments(s, at.to)
		if args = slices.DeleteFunc(args, isOption); len(args) <= position {
			return span{}
		}
		v := args[position]
		isWord := letter.all(strings.TrimRight(v.text, ".,:?!)")) && !looksRandom(v.text)
		if !v.quoted && (isWord && (len(args) > position+1 || isOrdinaryWord(v.text) || !letter.all(v.text) || !startsCommand(s, at.from)) || strings.Contains(v.text, "=") || v.text[0] == '/') {
			return span{}
		}
		return literalSpan(s, v)
	}
}

func findHtpasswd(s string, at span) span {
	args, _ := arguments(s, at.to-1)
	if !slices.ContainsFunc(args, func(v value) bool { return isOption(v) && strings.Contains(v.text, "b") }) {
		return span{} // it asks for the password
	}
	position := 2
	if slices.ContainsFunc(args, func(v value) bool { return isOption(v) && strings.Contains(v.text, "n") }) {
		position = 1 // there is no file
	}
	if args = slices.DeleteFunc(args, isOption); len(args) <= position {
		return span{}
	}
	return literalSpan(s, args[position])
}

// findSecretLiteral finds kubectl's --from-literal=name=x, unless it makes a config map.
func findSecretLiteral(s string, at span) span {
	before := s[max(at.from-maxCommand, 0):at.from]
	if at.to == len(s) || strings.LastIndex(before, " secret ") <= strings.LastIndex(before, " configmap ") {
		return span{}
	}
	v := readValue(s, at.to+1, bareChar).after("=")
	if v.text == "" && v.from > 0 {
		v = readQuoted(s, v.from)
	}
	return literalSpan(s, v)
}

// findSecretSettings finds the first value in "fly secrets set NAME=x" and "dotnet user-secrets set name x".
func findSecretSettings(s string, at span) span {
	args, _ := arguments(s, at.to)
	if args = slices.DeleteFunc(args, isOption); len(args) > 1 && byteAt(s, at.from-1) == '-' {
		return literalSpan(s, args[1])
	}
	if len(args) == 0 || !strings.Contains(args[0].text, "=") {
		return span{}
	}
	return literalSpan(s, readValue(s, args[0].after("=").from, bareChar))
}

// findPiped finds what echo or printf feeds to a program that reads a secret.
func findPiped(s string, at span) span {
	args, end := arguments(s, at.to)
	if args = slices.DeleteFunc(args, isOption); len(args) == 0 || byteAt(s, end) != '|' || byteAt(s, end+1) == '|' {
		return span{}
	}
	return inputSpan(s, args[len(args)-1], commandAt(s, end+1))
}

func findHereString(s string, at span) span {
	line := s[lineChar.skipBack(s, at.from, judged):at.from]
	return inputSpan(s, readValue(s, blank.skipAtMost(s, at.to, 4), bareChar), line[strings.LastIndexAny(line, "|;&")+1:])
}

// inputSpan returns the secret in a command's standard input, if it reads one there.
func inputSpan(s string, input value, command string) span {
	if strings.Contains(command, "chpasswd") {
		return literalSpan(s, input.after(":"))
	}
	readsSecret := slices.ContainsFunc([]string{
		"password-stdin", "--with-token", "passwd", "--passphrase-fd 0", "cryptsetup ", "kinit", " env add ",
		" secret set ", " secret put ", " secret create ", " secrets create ", " secrets versions add ",
	}, func(mark string) bool { return strings.Contains(strings.ReplaceAll(command, "/passwd", ""), mark) })
	if readsSecret || sudoReadsInput(command) {
		return literalSpan(s, input)
	}
	return span{}
}

// sudoReadsInput tells sudo's own -S from that of the program it runs.
func sudoReadsInput(command string) bool {
	_, rest, _ := strings.Cut(command, "sudo ")
	for words := strings.Fields(rest); len(words) > 0 && words[0][0] == '-'; words = words[1:] {
		if words[0] == "--stdin" || strings.Contains(words[0], "S") {
			return true
		}
		if len(words) > 1 && slices.Contains([]string{"-u", "-g", "-p"}, words[0]) {
			words = words[1:]
		}
	}
	return false
}

// findSQLPassword finds IDENTIFIED BY 'x', also with a plugin's name before BY.
func findSQLPassword(s string, at span) span {
	from := at.to
	if hasPrefixFold(s[from:], "with ") {
		from = blank.skipAtMost(s, word.skipAtMost(s, from+len("with "), maxName), 1)
	}
	if !hasPrefixFold(s[from:], "by ") || s[at.from] != 'I' && byteAt(s, from+len("by ")) != '\'' {
		return span{} // English
	}
	return literalSpan(s, readQuoted(s, from+len("by ")))
}

func literalSpan(s string, v value) span {
	if v.text == "" || isReference(v.text) {
		return span{}
	}
	return v.whole(s)
}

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
