package bank

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hmem-import/transcripts/textfile"
)

// Queue is a file of writes that a plugin has not delivered.
type Queue struct {
	Path string `json:"path"`
	Jobs int    `json:"jobs"`
	// Dead says that the plugin has given up on them.
	Dead   bool      `json:"dead"`
	Oldest time.Time `json:"oldest,omitzero"`
}

// piFiles are the paths of the plugin's records, relative to a directory.
type piFiles struct{ queue, manifest, checkpoint string }

func readPiFiles(settings *layers) piFiles {
	path := func(key, name string) string {
		return cmp.Or(get(settings, key, ""), filepath.Join(".pi", "hindsight", name))
	}
	return piFiles{
		queue:      path("retain.queuePath", "retain-queue.jsonl"),
		manifest:   path("import.manifestPath", "import-manifest.json"),
		checkpoint: path("import.checkpointPath", "import-checkpoint.json"),
	}
}

// piRecords is what the plugin has noted of its own writes. We only read it.
type piRecords struct {
	// writes are keyed by what sessionIn gives.
	writes   map[string][]piWrite
	banks    map[string]bool
	queues   []Queue
	problems []string
}

type piWrite struct{ bank, state, file string }

func (p *piHindsight) records() *piRecords {
	if p.kept != nil {
		return p.kept
	}
	p.kept = &piRecords{writes: map[string][]piWrite{}, banks: map[string]bool{}}
	for _, queue := range p.inDirs(p.files.queue) {
		p.kept.readQueue(p.disk, Queue{Path: queue})
		p.kept.readQueue(p.disk, Queue{Path: queue + ".dead.jsonl", Dead: true})
	}
	for _, manifest := range p.inDirs(p.files.manifest) {
		p.kept.readManifest(p.disk.read(manifest))
	}
	for _, checkpoint := range p.inDirs(p.files.checkpoint) {
		entries, _ := os.ReadDir(p.disk.local(filepath.Dir(checkpoint))) // usually there is no such folder
		for _, entry := range entries {
			// An import of a whole project keeps one checkpoint for each session.
			if name := entry.Name(); strings.HasPrefix(name, filepath.Base(checkpoint)) && strings.HasSuffix(name, ".json") {
				p.kept.readCheckpoint(p.disk.read(filepath.Join(filepath.Dir(checkpoint), name)))
			}
		}
	}
	return p.kept
}

// inDirs returns each place that a configured path can mean.
func (p *piHindsight) inDirs(path string) []string {
	if filepath.IsAbs(path) {
		return []string{path}
	}
	var paths []string
	for _, dir := range piDirs(p.project) {
		paths = append(paths, filepath.Join(dir, path))
	}
	return paths
}

func (r *piRecords) add(documentID string, write piWrite) {
	session := sessionIn(documentID)
	r.banks[write.bank] = true
	if !slices.Contains(r.writes[session], write) {
		r.writes[session] = append(r.writes[session], write)
	}
}

func (r *piRecords) report(err error) {
	if err != nil {
		r.problems = append(r.problems, fmt.Sprintf("%v (%s's record; only the server can now say what it stored)", err, piHindsightName))
	}
}

func (r *piRecords) readManifest(manifest document) {
	r.report(manifest.err)
	for id, entry := range manifest.at("imports").members() {
		r.add(id, piWrite{entry.at("bankId").String(), "imported", manifest.path})
	}
}

func (r *piRecords) readCheckpoint(checkpoint document) {
	r.report(checkpoint.err)
	for id, entry := range checkpoint.at("documents").members() {
		if state := map[string]string{"completed": "imported", "queued": "queued"}[entry.at("status").String()]; state != "" {
			r.add(id, piWrite{checkpoint.at("bankId").String(), state, checkpoint.path})
		}
	}
}

func (r *piRecords) readQueue(d *disk, queue Queue) {
	const maxJobBytes = 256 << 20
	file, err := d.open(queue.Path)
	if err != nil {
		if !isMissing(err) {
			r.report(err)
		}
		return
	}
	defer file.Close()
	lines := bufio.NewScanner(textfile.NewReader(file))
	lines.Buffer(nil, maxJobBytes)
	const maxReported = 3
	for number, damaged := 1, 0; lines.Scan(); number++ {
		if line := bytes.TrimSpace(lines.Bytes()); len(line) == 0 || r.addJob(&queue, line) {
			continue
		}
		if damaged++; damaged <= maxReported {
			r.report(fmt.Errorf("%s:%d: not a job", queue.Path, number))
		}
	}
	if err := lines.Err(); err != nil {
		r.report(fmt.Errorf("%s: %w", queue.Path, err))
	}
	if queue.Jobs > 0 {
		r.queues = append(r.queues, queue)
	}
}

func (r *piRecords) addJob(queue *Queue, line []byte) bool {
	var job struct {
		Bank     string `json:"bankId"`
		Document string `json:"documentId"`
		Created  string `json:"createdAt"`
	}
	if json.Unmarshal(line, &job, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) != nil || job.Bank == "" {
		return false
	}
	queue.Jobs++
	if created, err := time.Parse(time.RFC3339, job.Created); err == nil && (queue.Oldest.IsZero() || created.Before(queue.Oldest)) {
		queue.Oldest = created
	}
	state := "queued"
	if queue.Dead {
		state = "queued, then set aside as undeliverable,"
	}
	r.add(job.Document, piWrite{job.Bank, state, queue.Path})
	return true
}

// checkRecords holds a session that the plugin has written to the route's bank.
func (p *piHindsight) checkRecords(route *Route) {
	records := p.records()
	route.Warnings = append(route.Warnings, records.problems...)
	var elsewhere []string
	for _, name := range route.Copies.names() {
		for _, write := range records.writes[name] {
			if write.bank == route.Bank {
				route.Held = fmt.Sprintf("already %s by %s (%s); its copy may be partial", write.state, piHindsightName, write.file)
				return
			}
			elsewhere = append(elsewhere, fmt.Sprintf("%s has put some of these sessions into another bank, %s", piHindsightName, write.bank))
		}
	}
	route.Warnings = distinct(route.Warnings, elsewhere)
}

func (p *piHindsight) queues() ([]Queue, []string) { return p.records().queues, p.records().problems }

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
