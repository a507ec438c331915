package importer

import (
	"context"
	"fmt"
	"slices"

	"hmem-import/manifest"
)

// otherBanks returns the banks in which something was forgotten. Those where the sessions that are
// read could have gone are asked first, since another machine may have forgotten one there.
func (p *planner) otherBanks(ctx context.Context) ([]*target, error) {
	ids, err := p.Manifest.TargetsWithForgotten(ctx)
	if err != nil {
		return nil, err
	}
	known, err := p.Manifest.Targets(ctx)
	if err != nil {
		return nil, err
	}
	toAsk := p.banksToAsk(known)
	candidates := slices.Clone(toAsk)
	for _, record := range known {
		if at := slices.IndexFunc(toAsk, func(t *target) bool { return t.address() == addressOf(record) }); at >= 0 {
			toAsk[at].Target = record
		} else if slices.Contains(ids, record.ID) && slices.ContainsFunc(p.plan.targets, func(t *target) bool { return t.ID != record.ID }) {
			candidates = append(candidates, &target{Target: record})
		}
	}
	var others []*target
	for n, from := range candidates {
		if err := p.readRecords(ctx, from); err != nil {
			return nil, err
		}
		if n < len(toAsk) {
			if err := p.takeInMarkers(ctx, from); err != nil {
				return nil, err
			}
		}
		if len(from.markers) > 0 || slices.Contains(ids, from.ID) {
			others = append(others, from)
		}
	}
	return others, nil
}

// banksToAsk lists the other banks of the projects whose sessions are read. Only the server
// that the user has named is asked, since another would get its key.
func (p *planner) banksToAsk(known []manifest.Target) (list []*target) {
	reading := slices.DeleteFunc(p.active(), func(j *job) bool { return !j.read && !p.wasForgottenElsewhere(j) })
	if len(reading) == 0 || p.Contact == Never {
		return nil
	}
	addresses, used := map[int64]Address{}, map[string]map[Address]bool{}
	for _, record := range known {
		addresses[record.ID] = addressOf(record)
	}
	for _, checkpoints := range p.imports {
		for _, checkpoint := range checkpoints {
			if used[checkpoint.Project] == nil {
				used[checkpoint.Project] = map[Address]bool{}
			}
			used[checkpoint.Project][addresses[checkpoint.TargetID]] = true
		}
	}
	for _, j := range reading {
		add := func(address Address) {
			if address.Server == j.target.Server && address != j.target.address() && !slices.ContainsFunc(list, func(t *target) bool { return t.address() == address }) {
				list = append(list, &target{Target: manifest.Target{Server: address.Server, Bank: address.Bank}, origin: j.placed.Identity(), client: j.target.client})
			}
		}
		banks := used[j.placed.Project.Root]
		for address := range banks {
			add(address)
		}
		if j.route.Usual != "" && (!banks[j.target.address()] || p.wasForgottenElsewhere(j)) {
			add(Address{Server: j.target.Server, Bank: j.route.Usual})
		}
	}
	return list
}

// wasForgottenElsewhere reports whether the last import left a session out for another bank's marker, which may have been lifted since.
func (p *planner) wasForgottenElsewhere(j *job) bool {
	last, _ := p.recorded(j)
	return last.Remark == forgottenReason && len(j.target.index.ForgettingsOf(j.placed.Identity())) == 0
}

// takeInMarkers records those of a bank that is not locked, which is safe since markers are only ever added.
func (p *planner) takeInMarkers(ctx context.Context, from *target) error {
	remote, err := p.connect(from)
	if err == nil {
		from.remote, from.batch = &remoteState{markers: map[string]bool{}}, manifest.ImportBatch{}
		err = p.fetchMarkers(ctx, from, remote)
	}
	if err != nil {
		p.Warn(fmt.Sprintf("what other machines have forgotten in %s is not known, and may be imported again: %v", from.address(), err))
		return ctx.Err()
	}
	from.applyMarkers()
	for _, j := range p.jobs {
		j.read = j.read || (len(from.batch.Markers) > 0 && p.wasForgottenElsewhere(j))
	}
	if len(from.batch.Markers) == 0 || !p.writable() {
		return nil
	}
	if err := p.Manifest.SaveTarget(ctx, &from.Target); err != nil {
		return err
	}
	return p.Manifest.SaveImportBatch(ctx, manifest.ImportBatch{TargetID: from.ID, Markers: from.batch.Markers, Reread: true})
}
