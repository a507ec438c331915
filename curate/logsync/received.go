package logsync

import "hmem-import/decisions"

// keepReceived copies the records that the manifest has taken in from other machines, so that
// losing it loses none, whatever has become of the shared folder. A folder in a repository
// needs no copy, and what a branch says should not outlast the branch.
func (p *pass) keepReceived() error {
	if !p.writesFiles() || p.inRepository() {
		return nil
	}
	kept := map[string]bool{}
	for _, r := range p.received.Records() {
		kept[r.ID] = true
	}
	var records []*decisions.Record
	for _, r := range p.shared.Records() {
		last, proj := p.bySubject[r.Subject], p.projectOf(r)
		if last != nil && last.Version.ID == r.ID && !p.isOwn[r.ID] && !kept[r.ID] && (proj == nil || !proj.optedOut) {
			records, kept[r.ID] = append(records, r), true
		}
	}
	if len(records) == 0 {
		return nil
	}
	return appendToLog(p.receivedDir(), records)
}
