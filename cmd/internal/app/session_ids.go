package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"hmem-import/manifest"
	"hmem-import/transcripts"
)

var ErrNoSuchSession = errors.New("no session")

// narrowTo keeps the sessions that the user named, if any.
func (h *History) narrowTo(ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	named := map[string]bool{}
	for _, part := range ids {
		id, err := MatchID(slices.Concat(h.Sessions, h.Unplaced), part)
		if err != nil {
			return err
		}
		named[id] = true
	}
	unnamed := func(p transcripts.Placed) bool { return !named[p.ID] }
	h.Sessions, h.Unplaced = slices.DeleteFunc(h.Sessions, unnamed), slices.DeleteFunc(h.Unplaced, unnamed)
	return nil
}

// MatchID returns the session id that equals part, or else the only one that contains it.
func MatchID(sessions []transcripts.Placed, part string) (string, error) {
	ids := make([]string, len(sessions))
	for i := range sessions {
		ids[i] = sessions[i].ID
	}
	return matchAmong(ids, part)
}

func matchAmong(ids []string, part string) (string, error) {
	if slices.Contains(ids, part) {
		return part, nil
	}
	matches := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !strings.Contains(id, part) })
	slices.Sort(matches)
	matches = slices.Compact(matches)
	switch len(matches) {
	case 0:
		return "", fmt.Errorf("%w has %q in its id: `hmem-import sessions` lists this project's, and --all-projects takes in the others", ErrNoSuchSession, part)
	case 1:
		return matches[0], nil
	}
	return "", UsageErrorf("%q is in %s: give more of the id, such as\n  %s",
		part, Count(len(matches), "session id"), strings.Join(matches[:min(len(matches), 8)], "\n  "))
}

// WholeIDs completes parts of session ids from the sessions given and from the
// manifest, which also knows those whose file has gone.
func WholeIDs(ctx context.Context, m *manifest.Manifest, sessions []transcripts.Placed, parts []string) ([]string, error) {
	if len(parts) == 0 {
		return nil, nil
	}
	known, err := m.ImportedSessionIDs(ctx)
	if err != nil {
		return nil, err
	}
	for i := range sessions {
		known = append(known, sessions[i].ID)
	}
	var whole []string
	for _, part := range parts {
		id, err := matchAmong(known, part)
		if err != nil {
			return nil, err
		}
		whole = append(whole, id)
	}
	return whole, nil
}
