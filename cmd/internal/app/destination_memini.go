package app

import (
	"context"
	"errors"
	"slices"

	"hmem-import/curate"
	"hmem-import/importer/memini"
	"hmem-import/transcripts/project"
)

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
