package app

import (
	"context"
	"errors"
	"slices"

	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// Conversations returns a function that finds the branch on which a piece of evidence was said.
// It warns of nothing, so that a screen may call it.
func (a *App) Conversations() func(context.Context, manifest.Evidence) ([]transcripts.Entry, error) {
	return (&conversations{app: a.quiet()}).around
}

type conversations struct {
	app   *App
	known map[transcripts.Identity]transcripts.Placed
	// last is kept, since neighbouring entries often come from one session.
	last *transcripts.Session
}

var errSourceGone = errors.New("source gone: the agent's history no longer has this conversation")

func (c *conversations) around(ctx context.Context, evidence manifest.Evidence) ([]transcripts.Entry, error) {
	if c.last == nil || c.last.Identity() != evidence.Session {
		placed, err := c.find(ctx, evidence)
		if err != nil {
			return nil, err
		}
		if c.last, err = c.app.loader().Load(ctx, placed); err != nil {
			return nil, err
		}
	}
	for _, leaf := range append([]int{c.last.Current}, c.last.Leaves...) {
		branch := slices.DeleteFunc(c.last.Branch(leaf), func(e transcripts.Entry) bool {
			return e.Text.IsEmpty() || (e.Key != evidence.Key && !e.IsProse() && e.Kind != transcripts.ToolCall)
		})
		if slices.ContainsFunc(branch, func(e transcripts.Entry) bool { return e.Key == evidence.Key }) {
			return branch, nil
		}
	}
	return nil, errSourceGone
}

// find opens the file that the evidence names, once for all the sessions in it.
func (c *conversations) find(ctx context.Context, evidence manifest.Evidence) (transcripts.Placed, error) {
	if evidence.Shared {
		if placed, found := c.app.reopenShared(ctx, evidence.Session, evidence.Path); found {
			return placed, nil
		}
		return transcripts.Placed{}, errSourceGone
	}
	for _, paths := range [][]string{{evidence.Path}, nil} {
		if placed, ok := c.known[evidence.Session]; ok {
			return placed, nil
		}
		h, err := c.app.findHistory(ctx, Selection{AllProjects: true}, paths)
		if err != nil {
			return transcripts.Placed{}, err
		}
		c.known = make(map[transcripts.Identity]transcripts.Placed, len(h.Known))
		for _, placed := range h.Known {
			c.known[placed.Identity()] = placed
		}
	}
	if placed, ok := c.known[evidence.Session]; ok {
		return placed, nil
	}
	return transcripts.Placed{}, errSourceGone
}
