// Package stale finds the paths, scripts and build targets that a rule names and
// its repository does not have.
//
// Instruction files also name examples, build output, other projects' files and
// things that must not be made. A false alarm fails someone's CI, so a mention
// is reported only when the history shows that it was deleted, or when its form
// and its sentence leave no other reading.
package stale

import (
	"context"
	"path"
	"slices"
	"strings"

	"hmem-import/curate/audit/internal/git"
	"hmem-import/curate/audit/internal/lazy"
)

// Rule is a rule to check.
type Rule struct {
	// Dir is the folder of the rule's file, relative to the checkout, with slashes.
	Dir string
	// LeadIn is the heading or the sentence that introduces the rule.
	LeadIn    string
	Sentences []string
	// Shell says that it is a line of a shell block, where only what is run counts.
	Shell bool
}

// Missing is something that a rule names in vain.
type Missing struct {
	// Name is the path or command as the rule has it.
	Name string
	// Reason completes a sentence that starts with the name.
	Reason string
	// MovedTo is the one file or folder of the same name elsewhere, if there is just one.
	// It is relative to Dir where it lies below it.
	MovedTo string
}

// Check returns what is missing for each of the rules.
func Check(ctx context.Context, checkout string, rules []Rule) [][]Missing {
	t := &tree{root: checkout, list: func() []string { return listFiles(ctx, checkout) }}
	missing := make([][]Missing, len(rules))
	var suspects []suspect
	for i, rule := range rules {
		for _, m := range mentions(rule) {
			if rule.Shell && !m.quoted {
				continue // from a comment
			}
			if m.runner != nil {
				if reason := t.lacks(m); reason != "" {
					missing[i] = append(missing[i], Missing{Name: m.text, Reason: reason})
				}
			} else if (!rule.Shell || m.run) && !t.has(rule.Dir, m.name) {
				suspects = append(suspects, suspect{m, i, rule.Dir})
			}
		}
	}
	suspects = dropIgnored(ctx, checkout, suspects)
	if len(suspects) == 0 {
		return missing
	}
	names := make([]string, len(suspects))
	for i, s := range suspects {
		names[i] = s.name
	}
	deleted := git.Deleted(ctx, checkout, names)
	for _, s := range suspects {
		if reason := s.convict(t, deleted); reason != "" {
			movedTo := strings.TrimPrefix(t.namesake(s.name), rules[s.rule].Dir+"/")
			if movedTo != "" && strings.HasSuffix(s.text, "/") {
				movedTo += "/"
			}
			missing[s.rule] = append(missing[s.rule], Missing{Name: s.text, Reason: reason, MovedTo: movedTo})
		}
	}
	return missing
}

// suspect is a path that is not in the checkout.
type suspect struct {
	mention
	rule int
	// dir is the folder of the rule's file.
	dir string
}

// dropIgnored leaves out what git ignores, which a fresh clone is expected to lack.
func dropIgnored(ctx context.Context, checkout string, suspects []suspect) []suspect {
	if len(suspects) == 0 {
		return nil
	}
	var paths []string
	for _, s := range suspects {
		paths = append(paths, s.spellings()...)
	}
	ignored := git.Ignored(ctx, checkout, paths)
	return slices.DeleteFunc(suspects, func(s suspect) bool {
		return slices.ContainsFunc(s.spellings(), func(name string) bool { return slices.Contains(ignored, name) })
	})
}

// spellings are what the suspect may be called from the top of the checkout.
func (s suspect) spellings() []string {
	names := []string{s.name, path.Join(s.dir, s.name)}
	if !isFileName(s.name) {
		names = append(names, names[0]+"/", names[1]+"/")
	}
	return names
}

// convict says why a suspect is stale, or nothing if it may be innocent.
func (s suspect) convict(t *tree, deleted map[string]git.Commit) string {
	var last git.Commit
	for file, commit := range deleted {
		// A bare name in a subfolder's file is not that of some other folder's file.
		near := strings.Contains(s.text, "/") || path.Clean(s.dir) == "." || strings.HasPrefix(file, s.dir+"/")
		if near && holds(file, s.name) && commit.Time.After(last.Time) {
			last = commit
		}
	}
	nested := strings.Contains(s.name, "/")
	top, _, _ := strings.Cut(s.name, "/")
	switch {
	case last.ID != "" && (strings.Contains(s.text, "/") || !s.made):
		return "was deleted or moved on " + last.Time.Local().Format("2 January 2006") + ", in commit " + last.ID
	case t.tracks(s.name):
		return "has been deleted from the working tree"
	case s.made, strings.HasPrefix(top, ".") && !t.isDir(top): // a hidden folder is mostly some tool's own
		return ""
	case placeName().MatchString(top) && !t.isDir(top):
		return ""
	case s.certain, nested && isFileName(s.name), nested && s.quoted && t.isDir(top) && !slices.Contains(branchPrefixes, top):
		return "is not in the repository"
	}
	return ""
}

// placeName matches a variable that stands for a folder elsewhere, such as userData or XDG_DATA_HOME.
var placeName = lazy.Regexp(`^([a-z]+([A-Z][a-z]+)*(Data|Dir|Home|Root|Path|Folder)|[A-Z_]*(DATA|DIR|HOME|ROOT|PATH))$`)

// branchPrefixes start the names of branches as often as those of folders.
var branchPrefixes = []string{"docs", "test", "ci", "release", "feature", "fix", "refactor", "perf"}

// holds reports whether name is a run of whole elements of the path file.
func holds(file, name string) bool { return strings.Contains("/"+file+"/", "/"+name+"/") }
