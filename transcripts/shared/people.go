package shared

import (
	"cmp"
	"context"
	"os"
	"strings"
	"unicode"

	"hmem-import/internal/lazy"
	"hmem-import/transcripts"
)

// author is who made a commit, and when.
type author struct {
	// alias is nil for a bot.
	alias *alias
	at    int64
}

// earlier returns the person who came first. A bot that moved a session does not hide who added it later.
func earlier(a, b *author) *author {
	if a == nil || a.alias == nil || b != nil && b.alias != nil && b.at < a.at {
		return cmp.Or(b, a)
	}
	return a
}

// alias is a name with an address. Aliases that share either are one person.
type alias struct {
	name, key string
	isUser    bool
	// same leads to the alias that stands for the person, which is the one met first.
	same  *alias
	order int
}

func (a *alias) first() *alias {
	for a.same != nil {
		a = a.same
	}
	return a
}

func (a *author) person() transcripts.Person {
	if a == nil || a.alias == nil {
		return transcripts.Person{}
	}
	first := a.alias.first()
	return transcripts.Person{Key: first.key, Name: first.name, IsUser: first.isUser}
}

// people finds aliases by their names and addresses.
type people struct{ known map[string]*alias }

var (
	botName    = lazy.Regexp(`\[bot\]|(?:^|[ _-])bot$|^(?:github[ -]actions?|dependabot|renovate|copilot|cursor agent|entire(?: cli| migration)?)$`)
	botAddress = lazy.Regexp(`\[bot\]|^(?:actions?@github\.com|noreply@(?:anthropic|openai)\.com)$`)
	// Placeholders are shared by strangers.
	placeholderName    = lazy.Regexp(`^(?:|unknown|root|user|admin|ubuntu|vscode|yourname)$`)
	placeholderAddress = lazy.Regexp(`^[^@]*$|^(?:unknown|root|no-?reply|you|your\.?email)@`)
	githubAddress      = lazy.Regexp(`^(?:(\d+)\+)?([^@]+)@users\.noreply\.github\.com$`)
)

// add returns nil for a bot, and for an author of whom nothing is known.
func (p *people) add(name, address string) *alias {
	lower, address := strings.ToLower(strings.TrimSpace(name)), strings.ToLower(strings.TrimSpace(address))
	if botName.MatchString(lower) || botAddress.MatchString(address) {
		return nil
	}
	var marks []string
	if github := githubAddress.FindStringSubmatch(address); github != nil {
		// A login serves as a name, and the number outlives a change of login.
		marks = append(marks, "name "+letters(github[2]), "github "+cmp.Or(github[1], github[2]))
	} else if !placeholderAddress.MatchString(address) {
		marks = append(marks, "address "+address)
	}
	// Some give their address as their name.
	name, _, _ = strings.Cut(name, "@")
	if plain := letters(name); placeholderName.MatchString(plain) {
		name = ""
	} else {
		marks = append(marks, "name "+plain)
	}
	if marks == nil {
		return nil
	}
	added := &alias{name: label(name, 40), key: digest(marks[0]), order: len(p.known)}
	for _, mark := range marks {
		if known := p.known[mark]; known != nil {
			join(known.first(), added.first())
		} else {
			p.known[mark] = added
		}
	}
	return added.first()
}

func join(a, b *alias) {
	if b.order < a.order {
		a, b = b, a
	}
	if a != b {
		b.same, a.name, a.isUser = a, cmp.Or(a.name, b.name), a.isUser || b.isUser
	}
}

// addUser marks the person whom git would name as the author of a commit in the repository.
func (p *people) addUser(ctx context.Context, r *repository) {
	name := cmp.Or(os.Getenv("GIT_AUTHOR_NAME"), r.GitConfig("user.name"))
	address := cmp.Or(os.Getenv("GIT_AUTHOR_EMAIL"), r.GitConfig("user.email"), os.Getenv("EMAIL"))
	if mapped, err := r.run(ctx, []string{name + " <" + address + ">"}, append(r.mailmap(), "check-mailmap", "--stdin")...); err == nil {
		name, address, _ = strings.Cut(strings.TrimSuffix(strings.TrimSpace(mapped), ">"), "<")
	}
	if user := p.add(name, address); user != nil {
		user.isUser = true
	}
}

// letters returns the letters and digits of a name, in lower case.
func letters(name string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) {
			return unicode.ToLower(c)
		}
		return -1
	}, name)
}

// label makes a stranger's text one short line that a terminal prints as it is.
func label(text string, most int) string {
	printable := []rune(strings.Join(strings.FieldsFunc(text, func(c rune) bool { return c == ' ' || !unicode.IsPrint(c) }), " "))
	return string(printable[:min(len(printable), most)])
}
