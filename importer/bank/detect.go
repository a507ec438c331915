package bank

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/transcripts"
	"hmem-import/transcripts/copilot"
	"hmem-import/transcripts/opencode"
	"hmem-import/transcripts/pi"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/textfile"
)

// trace is a sign that a plugin is installed.
type trace struct {
	name     string
	evidence string
	// folder is where the plugin's code may be.
	folder string
	// options are those given in the agent's own settings.
	options layer
}

// findPlugins returns the traces of plugins, the one with the last word first.
func findPlugins(at site) ([]trace, error) {
	switch at.agent {
	case transcripts.Pi:
		return findPiPlugins(at)
	case transcripts.Copilot:
		return findCopilotPlugins(at), nil
	case transcripts.OpenCode:
		return findOpenCodePlugins(at)
	}
	return nil, nil
}

// inCheckout returns a path below dir, or "" for a session with no directory.
func inCheckout(dir string, elements ...string) string {
	if dir == "" {
		return ""
	}
	return filepath.Join(append([]string{dir}, elements...)...)
}

func findPiPlugins(at site) ([]trace, error) {
	var traces []trace
	var broken error
	for _, dir := range distinct([]string{inCheckout(at.project.Dir, ".pi"), pi.AgentDir()}) {
		settings := at.disk.read(filepath.Join(dir, "settings.json"))
		broken = cmp.Or(broken, at.disk.relevantError(settings))
		for _, entry := range slices.Concat(settings.at("packages").elements(), settings.at("extensions").elements()) {
			source := cmp.Or(entry.String(), entry.at("source").String())
			switch {
			case strings.HasPrefix(source, "!"), strings.HasPrefix(source, "-"): // switched off
			case isCodingAgents(source):
				traces = append(traces, trace{name: codingAgentsName, evidence: entry.place()})
			case namesPackage(source, piHindsightName):
				traces = append(traces, trace{name: piHindsightName, evidence: entry.place(), folder: piPackageFolder(dir, source)})
			}
		}
		if folder := filepath.Join(dir, "extensions", piHindsightName); at.disk.exists(folder) {
			traces = append(traces, trace{name: piHindsightName, evidence: folder, folder: folder})
		}
	}
	files := []string{piProjectFile(at.disk, at.project.Dir), piUserFile(at.disk)}
	for _, dir := range piDirs(at.project) {
		files = append(files, piProjectFile(at.disk, dir), inCheckout(dir, ".pi", "hindsight"))
	}
	if evidence := cmp.Or(at.disk.firstExisting(files...), fromEnv("PI_HINDSIGHT_PROJECT_BANK_ID").Source); evidence != "" {
		traces = append(traces, trace{name: piHindsightName, evidence: evidence})
	}
	return traces, broken
}

// piPackageFolder returns where Pi puts the package that source names.
func piPackageFolder(settingsDir, source string) string {
	if name, ok := strings.CutPrefix(source, "npm:"); ok {
		if version := strings.LastIndex(name, "@"); version > 0 {
			name = name[:version]
		}
		return filepath.Join(settingsDir, "npm", "node_modules", name)
	}
	if _, repository, ok := strings.Cut(source, "github.com"); ok {
		repository, _, _ = strings.Cut(strings.TrimLeft(repository, ":/"), "@")
		return filepath.Join(settingsDir, "git", "github.com", strings.TrimSuffix(repository, ".git"))
	}
	folder, _, _ := strings.Cut(project.ExpandHome(source), "/extensions/index")
	if filepath.IsAbs(folder) {
		return folder
	}
	return filepath.Join(settingsDir, folder)
}

// namesPackage reports whether a package name, URL or path has the given element.
func namesPackage(source, name string) bool {
	elements := strings.FieldsFunc(source, func(r rune) bool { return strings.ContainsRune(`/\:@#`, r) })
	return slices.Contains(elements, name) || slices.Contains(elements, name+".git")
}

func isCodingAgents(source string) bool {
	return namesPackage(source, codingAgentsName) || (namesPackage(source, "coding-agents") && strings.Contains(source, "hindsight"))
}

func findCopilotPlugins(at site) []trace {
	var traces []trace
	for _, name := range []string{copilotName, codingAgentsName} {
		hooks := at.disk.firstExisting(
			filepath.Join(copilot.Home(), "hooks", name+".json"),
			inHome(".copilot", "hooks", name+".json"), // the unified installer ignores $COPILOT_HOME
			inCheckout(at.project.Checkout, ".github", "hooks", name+".json"),
			inCheckout(at.project.Dir, ".github", "hooks", name+".json"),
			inCheckout(at.project.Root, ".github", "hooks", name+".json"),
		)
		if hooks != "" {
			traces = append(traces, trace{name: name, evidence: hooks})
		}
	}
	return traces
}

func findOpenCodePlugins(at site) ([]trace, error) {
	var traces []trace
	var broken error
	for _, settings := range openCodeSettings(at) {
		broken = cmp.Or(broken, at.disk.relevantError(settings.doc))
		for _, entry := range slices.Concat(settings.doc.at("plugin").elements(), settings.doc.at("plugins").elements()) {
			source, options := cmp.Or(entry.String(), entry.at("package").String()), entry.at("options")
			if pair := entry.elements(); len(pair) > 0 {
				source, options = pair[0].String(), pair[len(pair)-1]
			}
			if name := openCodePluginName(at.disk, source); name != "" {
				traces = append(traces, trace{name: name, evidence: entry.place(), options: layer{doc: options, inCheckout: settings.inCheckout}})
			}
		}
	}
	return traces, broken
}

// openCodeSettings returns OpenCode's own settings, the one with the last word first.
func openCodeSettings(at site) []layer {
	var found []layer
	addFolder := func(dir string, inCheckout bool) {
		for _, name := range []string{"opencode.jsonc", "opencode.json"} {
			found = append(found, layer{doc: at.disk.read(filepath.Join(dir, name)), inCheckout: inCheckout})
		}
	}
	if content := os.Getenv("OPENCODE_CONFIG_CONTENT"); strings.Contains(content, "hindsight") {
		found = append(found, layer{doc: parseDocument(textfile.ParseJSONC("$OPENCODE_CONFIG_CONTENT", []byte(content)))})
	}
	addFolder(envDir("OPENCODE_CONFIG_DIR", ""), false)
	for dir := openCodeStart(at.project); dir != filepath.Dir(dir) && dir != inHome(); dir = filepath.Dir(dir) {
		addFolder(filepath.Join(dir, ".opencode"), true)
		addFolder(dir, true)
		if at.project.CommonDir != "" && (dir == at.project.Checkout || dir == at.project.Root) {
			break
		}
	}
	addFolder(inHome(".opencode"), false)
	found = append(found, layer{doc: at.disk.read(envDir("OPENCODE_CONFIG", ""))})
	userDir := opencode.ConfigDir()
	addFolder(userDir, false)
	return append(found, layer{doc: at.disk.read(filepath.Join(userDir, "config.json"))})
}

// openCodeStart is where the search for a project's settings begins. A deleted
// worktree had those of its repository.
func openCodeStart(p project.Project) string {
	if p.Gone && p.CommonDir != "" && !project.Within(p.Real, p.Root) {
		return p.Root
	}
	return p.Real
}

func openCodePluginName(d *disk, source string) string {
	sharedName := namesPackage(source, openCodeName) // two plugins have it, under different owners
	switch {
	case isCodingAgents(source):
		return codingAgentsName
	case sharedName && strings.Contains(strings.ToLower(source), "shodocan"):
		return shodocanName
	case sharedName && strings.Contains(source, "vectorize-io"), strings.Contains(source, "hindsight-integrations/opencode"):
		return openCodeName
	case sharedName && shodocanFile(d) != "":
		return shodocanName
	case sharedName && d.exists(openCodeFile()):
		return openCodeName
	}
	return ""
}

// relevantError returns the error of an agent's own settings file, unless the
// file plainly names no memory plugin. Such a file is not our business.
func (d *disk) relevantError(doc document) error {
	if doc.err == nil {
		return nil
	}
	if text, err := d.readStart(doc.path); err == nil && !bytes.Contains(text, []byte("hindsight")) {
		return nil
	}
	return doc.err
}
