package bank

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
)

// piSessionMeta is what the user has set for one session from inside Pi.
type piSessionMeta struct {
	optOut string
	tags   []string
}

func (p *piHindsight) sessionMeta(what subject) piSessionMeta {
	var meta piSessionMeta
	for _, folder := range p.metaFolders() {
		for _, hash := range what.copies.piFiles {
			if folder.err != nil {
				return piSessionMeta{optOut: unreadableOptOut + folder.err.Error()}
			}
			if folder.names[hash+".json"] {
				found := readPiSessionMeta(p.disk.read(filepath.Join(folder.path, hash+".json")))
				meta.optOut, meta.tags = cmp.Or(meta.optOut, found.optOut), distinct(meta.tags, found.tags)
			}
		}
	}
	return meta
}

type piMetaFolder struct {
	path  string
	names map[string]bool
	err   error
}

func (p *piHindsight) metaFolders() []piMetaFolder {
	if p.meta != nil {
		return p.meta
	}
	for _, path := range p.inDirs(filepath.Join(".pi", "hindsight", "session-meta")) {
		folder := piMetaFolder{path: path, names: map[string]bool{}}
		entries, err := os.ReadDir(p.disk.local(path))
		if !isMissing(err) {
			folder.err = err
		}
		for _, entry := range entries {
			folder.names[entry.Name()] = true
		}
		p.meta = append(p.meta, folder)
	}
	return p.meta
}

func readPiSessionMeta(file document) piSessionMeta {
	var settings layers
	settings.add(layer{doc: file})
	mode, retainMode := get(&settings, "mode", "normal"), get(&settings, "retainMode", "normal")
	retained := get(&settings, "retained", true)
	meta := piSessionMeta{tags: get[[]string](&settings, "tags", nil)}
	switch {
	case settings.err != nil:
		meta.optOut = unreadableOptOut + settings.err.Error()
	case mode != "normal":
		meta.optOut = fmt.Sprintf("opted out: its %s mode is %q in %s", piHindsightName, mode, file.path)
	case retainMode != "normal" || !retained:
		meta.optOut = fmt.Sprintf("opted out: %s is told not to retain it in %s", piHindsightName, file.path)
	}
	return meta
}
