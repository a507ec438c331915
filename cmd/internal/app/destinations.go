package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"hmem-import/curate"
	"hmem-import/importer"
	"hmem-import/importer/bank"
	"hmem-import/importer/memini"
	"hmem-import/inbox"
	"hmem-import/manifest"
	"hmem-import/transcripts/project"
)

// destinations returns the servers that rules can be promoted to. A new one needs:
//
//   - a client in importer/NAME, built on safehttp;
//   - a [curate.Destination] around it in this file, and its line below;
//   - a Choice, its label and its place in Servers, in inbox/inbox.go;
//   - its box's spelling in inbox/boxes.go, and its label in the error about an unknown box in inbox/parse.go;
//   - its line in redirections, in curate/promote_guards.go;
//   - its name in the help of --to and --from, in cli/inbox.go and cli/promote.go;
//   - the names of its tools and recalled blocks in transcripts/redact/injected.go, so that
//     its memory is not read back as evidence.
//
// A file as a destination needs its box in package inbox, the choice of file in
// curate/promote_files.go, and any new way to edit it in curate/agentsmd.
func (a *App) destinations(m *manifest.Manifest, routing Routing) (map[inbox.Choice]curate.Destination, error) {
	router, err := a.router(routing)
	if err != nil {
		return nil, err
	}
	return map[inbox.Choice]curate.Destination{
		inbox.Hindsight: hindsightNotes{a, m, router},
		inbox.Memini:    &meminiNotes{app: a},
	}, nil
}

// hindsightNotes sends approved rules through the outbox that imports use.
type hindsightNotes struct {
	app      *App
	manifest *manifest.Manifest
	router   *bank.Router
}

func (h hindsightNotes) Describe(p project.Project, global bool) (noun, name string, offered bool) {
	// What stands in the way of a route is reported when the box is ticked.
	route, _ := h.route(p, global)
	return "bank", route.Bank, true
}

func (h hindsightNotes) route(p project.Project, global bool) (bank.Route, error) {
	route, err := h.router.Note(p, "", global)
	if route.Unrecalled != "" {
		return bank.Route{}, errors.New(route.Unrecalled)
	}
	return route, err
}

func (h hindsightNotes) Check(ctx context.Context, note curate.Note) error {
	route, err := h.route(note.Project, note.Global)
	if err != nil || !route.NamedAfterProject {
		return err
	}
	return importer.CheckNameClash(ctx, h.manifest, importer.Address{Server: route.Server, Bank: route.Bank}, note.Project, h.app.resolver)
}

func (h hindsightNotes) Store(ctx context.Context, note curate.Note) (curate.Receipt, error) {
	h.router.AskServers(importer.NewBankFinder(ctx, h.app.clientFor))
	if err := h.Check(ctx, note); err != nil { // the server may have named another bank
		return curate.Receipt{}, curate.NotStored(err)
	}
	route, err := h.route(note.Project, note.Global)
	if err != nil {
		return curate.Receipt{}, curate.NotStored(err)
	}
	h.app.warnOfRoute(route)
	outbox, err := h.app.importer(ctx, false, 0)
	if err != nil {
		return curate.Receipt{}, err
	}
	if err := outbox.CheckNoteBank(ctx, route, note.Project.Root); err != nil {
		return curate.Receipt{}, curate.NotStored(err)
	}
	document, err := outbox.SendNote(ctx, route, importer.Note{ID: storedID(note), Text: note.Text, Project: note.Project.Root})
	if err != nil {
		return curate.Receipt{}, err
	}
	if document.Status == importer.StatusEmpty {
		return curate.Receipt{}, fmt.Errorf("bank %s took the note but kept no memory of it; `hmem-import doctor` checks the server", route.Bank)
	}
	receipt := curate.Receipt{Place: route.Bank, Document: document.ID, Queued: h.stillWaits(document, importer.StatusStored)}
	if note.Replaces != nil {
		old, err := h.Withdraw(ctx, *note.Replaces)
		receipt.Queued = receipt.Queued || old.Queued
		return receipt, err
	}
	return receipt, nil
}

// Withdraw goes by the manifest, not by today's route, which may have changed.
func (h hindsightNotes) Withdraw(ctx context.Context, note curate.Note) (curate.Receipt, error) {
	receipt := note.Stored
	copies, err := copiesOfNote(ctx, h.manifest, storedID(note))
	if err != nil {
		return receipt, err
	}
	if len(copies) == 0 && receipt.Document != "" {
		// It is known from the decision log alone, which does not get to name a server.
		h.router.AskServers(importer.NewBankFinder(ctx, h.app.clientFor))
		route, err := h.router.Note(note.Project, "", note.Global)
		if err != nil {
			return receipt, err
		}
		if route.Bank != receipt.Place {
			return receipt, fmt.Errorf("the note is in the bank %s, and notes go to %s here; undo it with --bank %[1]s, and --server if that differs too", receipt.Place, route.Bank)
		}
		copies[importer.Address{Server: route.Server, Bank: route.Bank}] = nil
	}
	outbox, err := h.app.importer(ctx, false, 0)
	if err != nil {
		return receipt, err
	}
	for address := range copies {
		document, err := outbox.WithdrawNote(ctx, address, importer.Note{ID: storedID(note), Project: note.Project.Root})
		if err != nil {
			return receipt, err
		}
		receipt.Queued = h.stillWaits(document, importer.StatusDeleted) || receipt.Queued
	}
	return receipt, nil
}

// storedID returns the id under which a note is stored. Another machine may have had its own for the candidate.
func storedID(note curate.Note) string {
	if id, ok := strings.CutPrefix(note.Stored.Document, importer.NoteDocumentID("")); ok {
		return id
	}
	return note.ID
}

func (h hindsightNotes) stillWaits(document *importer.Document, goal importer.Status) bool {
	waits := document.Status != goal
	if waits && document.Detail != "" {
		h.app.warnf("%s", document.Detail)
	}
	return waits
}

// isUnrecalled reports whether a promoted note lies in a bank that today's plugin does not read.
func (a *App) isUnrecalled(p *manifest.Promotion) bool {
	router, err := a.router(Routing{})
	if err != nil || p.Destination != string(inbox.Hindsight) {
		return false
	}
	route, _ := router.Note(a.resolver.Resolve(p.Project), "", p.Global) // with no route, nothing is known
	return route.Unrecalled != "" && route.Bank == p.Place
}

// copiesOfNote returns the outbox's record of a candidate's note in each bank that has one.
func copiesOfNote(ctx context.Context, m *manifest.Manifest, id string) (map[importer.Address]*manifest.Document, error) {
	targets, err := m.Targets(ctx)
	if err != nil {
		return nil, err
	}
	copies := map[importer.Address]*manifest.Document{}
	for _, target := range targets {
		document, err := m.Document(ctx, target.ID, importer.NoteDocumentID(id))
		if err != nil {
			return nil, err
		}
		if document != nil {
			copies[importer.Address{Server: target.Server, Bank: target.Bank}] = document
		}
	}
	return copies, nil
}

// meminiNotes has no queue: while the server is down, an entry stays ticked.
type meminiNotes struct {
	app    *App
	client *memini.Client
}

func (*meminiNotes) Describe(project.Project, bool) (noun, name string, offered bool) {
	// Only the server knows the namespace.
	return "namespace", "", memini.Configured()
}

func (m *meminiNotes) connect() error {
	if m.client != nil {
		return nil
	}
	redactor, err := m.app.redactor()
	if err != nil {
		return err
	}
	settings, err := m.app.settingsFor(project.Project{})
	if err != nil {
		return err
	}
	m.client, err = memini.FromEnvironment(redactor, settings.AllowPlainHTTP)
	return err
}

func (m *meminiNotes) Check(_ context.Context, note curate.Note) error {
	err := m.connect()
	if err == nil && note.Global && !m.client.MayHaveHome() {
		return memini.ErrNoHome
	}
	return err
}

// locate returns a note's namespaces and id: those on its receipt, if it has one.
func (m *meminiNotes) locate(ctx context.Context, note curate.Note) (in memini.Namespaces, id string, err error) {
	if err := m.connect(); err != nil {
		return in, "", err
	}
	if stored := note.Stored; stored.Place != "" {
		return memini.Namespaces{Project: stored.Place, Home: stored.Place}, stored.Document, nil
	}
	p := note.Project
	if p.Root == "" {
		if p, err = m.app.project(); err != nil {
			return in, "", err
		}
	}
	in, err = m.client.Handshake(ctx, p)
	return in, memini.MemoryID(note.ID, in.Of(note.Global)), err
}

func (m *meminiNotes) Store(ctx context.Context, note curate.Note) (curate.Receipt, error) {
	in, id, err := m.locate(ctx, note)
	if err != nil {
		return curate.Receipt{}, curate.NotStored(err)
	}
	// A note that is already there is written to its own namespace.
	memory := memini.Memory{ID: id, Text: note.Text, Tier: memini.Procedural, Personal: note.Global && note.Stored.Place == ""}
	if slices.Contains([]string{"decision", "fact"}, note.Kind) {
		memory.Tier = memini.Semantic
	}
	namespace, err := m.client.Store(ctx, in, memory)
	if errors.Is(err, memini.ErrRefused) {
		err = curate.NotStored(err)
	}
	if old := note.Replaces; err == nil && old != nil {
		err = m.client.Supersede(ctx, old.Stored.Place, old.Stored.Document, id)
	}
	return curate.Receipt{Place: namespace, Document: id}, err
}

func (m *meminiNotes) Withdraw(ctx context.Context, note curate.Note) (curate.Receipt, error) {
	in, id, err := m.locate(ctx, note)
	receipt := curate.Receipt{Place: in.Of(note.Global), Document: note.Stored.Document}
	if err != nil || receipt.Place == "" {
		return receipt, err
	}
	found, err := m.client.Delete(ctx, receipt.Place, id)
	if err == nil && !found && receipt.Document != "" {
		m.app.warnf("memini had no memory %s in %s, so nothing was deleted there", id, receipt.Place)
	}
	return receipt, err
}
