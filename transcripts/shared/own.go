package shared

import (
	"context"
	"slices"
	"strings"

	"hmem-import/transcripts"
)

// Without takes out the sessions that the user's own history has too, and returns the ids of those.
// One whose own copy is not selected, as when it ran in another clone, stays whole, as the user's.
//
// What only the shared copy has stays, as a session of its own. Joined to the user's, it
// would be trusted like theirs, and be withdrawn by the next run that does not list it.
func (l *Listing) Without(ctx context.Context, own []transcripts.Ref, selected map[string]bool, index *Index) (both []string) {
	byID := map[string][]transcripts.Ref{}
	for _, ref := range own {
		byID[ref.ID] = append(byID[ref.ID], ref)
	}
	kept := l.Refs[:0]
	for _, ref := range l.Refs {
		twins := slices.DeleteFunc(slices.Clone(byID[ref.ID]), func(twin transcripts.Ref) bool { return twin.Agent != ref.Agent && !IsRendered(&ref) })
		if len(twins) == 0 || !selected[ref.ID] {
			ref.Author.IsUser = ref.Author.IsUser || len(twins) > 0
			kept = append(kept, ref)
			continue
		}
		both = append(both, ref.ID)
		if rest := restOf(ref, twins); hasPrompt(ctx, rest, index) {
			kept = append(kept, rest)
		}
	}
	l.Refs = kept
	return both
}

// IsRendered reports whether a session is shared only as Markdown or in Entire's compact form. Its keys are then not the agent's.
func IsRendered(ref *transcripts.Ref) bool {
	return ref.Shared && (strings.HasSuffix(ref.Path, ".md") || strings.HasSuffix(ref.Path, compactFile))
}

func restOf(whole transcripts.Ref, twins []transcripts.Ref) transcripts.Ref {
	rest := whole
	rest.ID, rest.Author.IsUser = whole.ID+transcripts.RestSuffix, true
	for _, twin := range twins {
		if rest.Fingerprint = FingerprintPrefix + digest(rest.Fingerprint, twin.Fingerprint); twin.Fingerprint == "" {
			rest.Fingerprint = ""
			break
		}
	}
	rest.Read = func(ctx context.Context, options transcripts.ReadOptions) (*transcripts.Transcript, error) {
		transcript, err := whole.Read(ctx, options)
		if err != nil {
			return nil, err
		}
		for _, twin := range twins {
			own, err := twin.Read(ctx, options)
			if err != nil {
				return nil, err
			}
			like := sameTimes
			if twin.PromptsOnly {
				like = samePrompts
			} else if IsRendered(&whole) {
				like = rendered
			}
			for i, counterpart := range counterparts(own, transcript, like) {
				transcript.Records[i].Elsewhere = transcript.Records[i].Elsewhere || counterpart != notIn
			}
		}
		return transcript, nil
	}
	return rest
}

// hasPrompt is true too for a session that cannot be read, which is reported when it is loaded.
func hasPrompt(ctx context.Context, rest transcripts.Ref, index *Index) bool {
	if about, known := index.get(rest.Fingerprint); known && rest.Fingerprint != "" {
		return about.ID != ""
	}
	transcript, err := rest.Read(ctx, transcripts.ReadOptions{})
	if err != nil {
		return true
	}
	var about description
	if slices.ContainsFunc(transcript.Records, func(r transcripts.Record) bool {
		return r.Kind == transcripts.User && !r.Elsewhere && !r.Subagent && r.Text != ""
	}) {
		about.ID = rest.ID
	}
	index.put(rest.Fingerprint, about)
	return about.ID != ""
}
