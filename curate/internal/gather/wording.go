package gather

import "hmem-import/manifest"

// adoptBestWording words an open idea after the clearest of its sightings.
func (i *Idea) adoptBestWording() {
	// A wording that keeps coming back has shed the details of any one task.
	backing := map[string]float64{}
	for j := range i.own {
		backing[i.own[j].Wording.String()] += i.own[j].Score
	}
	var best *manifest.Evidence
	global := i.Project == ""
	for j := range i.own {
		e := &i.own[j]
		if best == nil || clearer(e, best, backing) {
			best = e
		}
		global = global || e.Global && e.Votes() && !faint(e)
	}
	if best == nil {
		return
	}
	i.Text, i.FirstText, i.Kind = best.Wording, best.Wording, best.Kind
	i.FoundBy, i.Scope = manifest.FoundByRules, manifest.ScopeProject
	if best.Model != "" {
		i.FoundBy = manifest.FoundByModel
	}
	if global {
		i.Scope = manifest.ScopeGlobal
	}
}

func clearer(a, b *manifest.Evidence, backing map[string]float64) bool {
	forA, forB := backing[a.Wording.String()], backing[b.Wording.String()]
	switch {
	case a.Standing != b.Standing:
		return a.Standing < b.Standing
	case a.ByAgent != b.ByAgent:
		return b.ByAgent
	case a.Explicit != b.Explicit:
		return a.Explicit
	case (a.Model == "") != (b.Model == ""):
		return a.Model != ""
	case forA != forB:
		return forA > forB
	case !a.Time.Equal(b.Time):
		return a.Time.After(b.Time)
	}
	return a.ID < b.ID
}
