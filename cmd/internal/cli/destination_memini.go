package cli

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
	app    *app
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
	if err == nil && note.Global && m.client.Home == "" {
		return memini.ErrNoHome
	}
	return err
}

func (m *meminiNotes) namespace(ctx context.Context, note curate.Note) (string, error) {
	p := note.Project
	if p.Root == "" {
		var err error
		if p, err = m.app.project(); err != nil {
			return "", err
		}
	}
	return m.client.Namespace(ctx, p)
}

func meminiID(note curate.Note) string { return "hmem-" + note.ID }

func (m *meminiNotes) Store(ctx context.Context, note curate.Note) (curate.Receipt, error) {
	if err := m.connect(); err != nil {
		return curate.Receipt{}, err
	}
	namespace, err := m.namespace(ctx, note)
	if err != nil {
		return curate.Receipt{}, curate.NotStored(err)
	}
	memory := memini.Memory{ID: meminiID(note), Text: note.Text, Tier: memini.Procedural, Personal: note.Global}
	if slices.Contains([]string{"decision", "fact"}, note.Kind) {
		memory.Tier = memini.Semantic
	}
	stored, err := m.client.Store(ctx, namespace, memory)
	if errors.Is(err, memini.ErrRefused) {
		err = curate.NotStored(err)
	}
	if old := note.Replaces; err == nil && old != nil {
		err = m.client.Supersede(ctx, old.Stored.Place, meminiID(*old), stored.ID)
	}
	return curate.Receipt{Place: stored.Namespace, Document: stored.ID}, err
}

// Withdraw deletes only under our own id, never the older memory that a note turned out to repeat.
func (m *meminiNotes) Withdraw(ctx context.Context, note curate.Note) (receipt curate.Receipt, err error) {
	if err := m.connect(); err != nil {
		return receipt, err
	}
	switch receipt = note.Stored; {
	case receipt.Place != "":
	case note.Global:
		receipt.Place = m.client.Home
	default:
		if receipt.Place, err = m.namespace(ctx, note); err != nil {
			return receipt, err
		}
	}
	found, err := m.client.Delete(ctx, receipt.Place, meminiID(note))
	if err == nil && !found && receipt.Document != "" {
		m.app.warnf("memini had no memory %s in %s, so nothing was deleted there", meminiID(note), receipt.Place)
	}
	return receipt, err
}
