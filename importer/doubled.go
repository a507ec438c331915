package importer

import (
	"context"
	"slices"

	"hmem-import/manifest"
)

// dropDoubled notes the turns that a race has stored twice, whether or not a history still has them.
func (p *planner) dropDoubled(context.Context) error {
	for _, t := range p.plan.targets {
		if t.remote == nil || t.unreachable != nil {
			continue
		}
		// A document may keep a turn for the others only if its text is stored or queued.
		holding := slices.DeleteFunc(slices.Clone(t.documents), func(d *manifest.Document) bool {
			return d.Forgotten || d.IsNote() || d.ContentHash == "" || t.remote.lacks(d)
		})
		t.index.DropDoubledAmong(holding, p.maySendAgain)
	}
	return nil
}

// maySendAgain reports whether the settings of a document's project can be read, and let it be sent.
func (p *planner) maySendAgain(record *manifest.Document) bool {
	if _, err := p.redactorOf(record); err != nil {
		return false // broken settings are reported with the project's sessions
	}
	placed, _ := p.sessionOf(record)
	return p.OptOut(placed) == ""
}
