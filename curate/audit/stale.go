package audit

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"hmem-import/curate/agentsmd"
)

// findStale reports the rules that name what the repository lacks, or whose evidence is undone.
func (r *run) findStale(ctx context.Context) {
	for _, rule := range r.report.Rules {
		if len(rule.undone) > 0 && len(rule.Quotes) == 0 {
			finding := rule.report(Stale, "all that it was promoted from has since been rewound or abandoned")
			finding.Quotes, finding.remedy = rule.undone, retire(rule)
		}
	}
	c := newCheckout(ctx, r.report.top)
	for _, rule := range slices.Concat(r.report.Rules, r.asides(ctx)) {
		// A file outside the checkout speaks of other projects too.
		dir, err := filepath.Rel(r.report.top, filepath.Dir(rule.File))
		if rule.Global || rule.Ignored || err != nil || !filepath.IsLocal(dir) {
			continue
		}
		var all []missing
		for _, m := range mentionsOf(rule) {
			if gone := c.check(ctx, filepath.ToSlash(dir), m); gone.reason != "" {
				all = append(all, gone)
			}
		}
		for _, m := range all {
			detail := fmt.Sprintf("`%s` %s", m.text, m.reason)
			if m.movedTo != "" {
				detail += fmt.Sprintf("; there is a `%s`", m.movedTo)
			}
			if finding := rule.report(Stale, detail); !rule.aside {
				finding.remedy = fixStale(rule, all)
			}
		}
		if rule.aside && len(all) > 0 {
			r.report.insert(rule)
		}
	}
}

// asides returns what can go stale and is no rule in force here: the rules of
// subfolders' own files, and the commands in shell blocks.
func (r *run) asides(ctx context.Context) []*Rule {
	var asides []*Rule
	files := slices.Clone(r.files)
	for _, file := range r.filesBelow(ctx) {
		sources, err := agentsmd.ReadRules(file)
		r.noteProblem(err)
		asides, files = append(asides, r.parseRules(sources)...), append(files, agentsmd.File{Path: file})
	}
	for _, file := range files {
		asides = append(asides, r.shellLines(file)...)
	}
	for _, rule := range asides {
		rule.aside = true
	}
	return asides
}

// foreignFolder holds instructions that were written for another repository.
var foreignFolder = lazyRegexp(`(?i)(^|/)(\.[^/]*|vendor|third[_-]?party|external|node_modules|testdata|_*fixtures?_*|[^/]*templates?|examples?|samples?|skills|archived?)/`)

// filesBelow lists the AGENTS.md files in the working directory's subfolders.
func (r *run) filesBelow(ctx context.Context) []string {
	var files []string
	for _, name := range gitFiles(ctx, r.Project.Dir, ":(glob)**/AGENTS.md") {
		file := filepath.Join(r.Project.Dir, name)
		known := slices.ContainsFunc(r.files, func(f agentsmd.File) bool { return agentsmd.SameFile(f.Path, file) })
		if path.Dir(name) != "." && !foreignFolder().MatchString(name) && !known && len(r.layoutOf(file).Lines) > 0 {
			files = append(files, file)
		}
	}
	return files
}

// insert adds a rule at its place among those of its file.
func (r *Report) insert(rule *Rule) {
	at := len(r.Rules)
	for i, other := range r.Rules {
		if other.File == rule.File {
			if at = i; other.Line > rule.Line {
				break
			}
			at++
		}
	}
	r.Rules = slices.Insert(r.Rules, at, rule)
}

// missing is something that a rule names in vain.
type missing struct {
	// reason completes a sentence that starts with text.
	text, reason string
	movedTo      string
}

// checkout lists its files and reads its history only if something is not where a rule says.
type checkout struct {
	root    string
	files   func() []string
	changes func() []change
	tasks   map[*runner]*tasks
}

// change is a file that a commit added or deleted.
type change struct {
	commit
	file    string
	deleted bool
}

func newCheckout(ctx context.Context, root string) *checkout {
	return &checkout{
		root: root, tasks: map[*runner]*tasks{},
		files: sync.OnceValue(func() []string { return listFiles(ctx, root) }),
		changes: sync.OnceValue(func() (changes []change) {
			// Git is not given the names: with patterns to match, it takes ten times as long.
			gitLog(ctx, root, []string{"--diff-filter=AD", "--name-status", "--"}, func(c commit, line string) {
				status, file, _ := strings.Cut(line, "\t")
				changes = append(changes, change{c, file, status == "D"})
			})
			return changes
		}),
	}
}

// check says why a mention in a file of dir is stale. The reason is empty unless that is certain.
func (c *checkout) check(ctx context.Context, dir string, m mention) missing {
	gone := missing{text: m.text}
	if m.runner != nil {
		gone.reason = c.missingTask(ctx, m)
		return gone
	}
	if c.has(dir, m.name) {
		return gone
	}
	fromDir := path.Join(dir, m.name)
	// A path of several parts may be shortened. A bare name may be any other file's.
	isNamed := func(file string) bool {
		return holds(file, m.name) && (strings.Contains(m.name, "/") || strings.HasPrefix(file+"/", fromDir+"/") ||
			strings.HasSuffix(m.text, "/") && strings.HasPrefix(file, m.name+"/"))
	}
	if i := slices.IndexFunc(c.changes(), func(ch change) bool { return ch.deleted && isNamed(ch.file) }); i >= 0 {
		deletion := c.changes()[i]
		gone.reason = "was deleted or moved on " + Day(deletion.Time) + ", in commit " + deletion.ID
		if gone.movedTo = strings.TrimPrefix(c.addedAs(deletion.ID, path.Base(m.name)), dir+"/"); gone.movedTo != "" && strings.HasSuffix(m.text, "/") {
			gone.movedTo += "/"
		}
	} else if slices.ContainsFunc(c.files(), isNamed) {
		gone.reason = "has been deleted from the working tree"
	} else if m.mustBeHere {
		gone.reason = "is not in the repository"
	}
	// A fresh clone is expected to lack what git ignores.
	if gone.reason != "" && gitIgnores(ctx, c.root, m.name, m.name+"/", fromDir, fromDir+"/") {
		gone.reason = ""
	}
	return gone
}

// has reports whether name is there, from dir or from any other folder: rules
// often shorten a path, or leave out the extension of a module.
func (c *checkout) has(dir, name string) bool {
	if c.exists(path.Join(dir, name)) || c.exists(name) {
		return true
	}
	module := strings.TrimSuffix(name, ".js") // as TypeScript imports have it
	return slices.ContainsFunc(c.files(), func(file string) bool {
		inSubmodule := strings.HasPrefix(name, file+"/")
		return inSubmodule || (holds(file, name) || holds(strings.TrimSuffix(file, path.Ext(file)), module)) && c.exists(file)
	})
}

// addedAs returns the file or folder called base that a commit added, if there is just one and it is still there.
func (c *checkout) addedAs(commitID, base string) string {
	var found []string
	for _, ch := range c.changes() {
		if ch.ID == commitID && !ch.deleted && holds(ch.file, base) && c.exists(ch.file) {
			found = append(found, ch.file[:strings.Index("/"+ch.file+"/", "/"+base+"/")+len(base)])
		}
	}
	if found = slices.Compact(found); len(found) != 1 {
		return ""
	}
	return found[0]
}

func (c *checkout) exists(name string) bool {
	_, err := os.Lstat(filepath.Join(c.root, name))
	return err == nil
}

// holds reports whether name is a run of whole elements of the path file.
func holds(file, name string) bool {
	return strings.Contains(file, name) && strings.Contains("/"+file+"/", "/"+name+"/")
}

// mostFiles bounds the walk of a folder that is no repository, such as a home directory.
const mostFiles = 100_000

func listFiles(ctx context.Context, root string) []string {
	files := gitFiles(ctx, root)
	if len(files) > 0 {
		return files
	}
	// A folder that cannot be read is passed over, and the walk has no other error.
	_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case len(files) == mostFiles || ctx.Err() != nil:
			return fs.SkipAll
		case err == nil && entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules"):
			return fs.SkipDir
		case err == nil && !entry.IsDir():
			files = append(files, name)
		}
		return nil
	})
	return files
}
