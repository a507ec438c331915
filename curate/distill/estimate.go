package distill

import (
	"context"
	"hash/maphash"
	"slices"

	"hmem-import/curate/distill/internal/prompt"
)

// mostHeldInDryRun is the number of queued messages from which a dry run counts
// their calls and lets them go. Its estimate is then a few calls too high.
const mostHeldInDryRun = 10_000

// counted is what a run keeps of the messages that it has let go.
type counted struct {
	byProject map[string]int
	seed      maphash.Seed
	texts     map[uint64]struct{}
}

// countAhead needs the readings of the queued messages to be stored.
func (x *extraction) countAhead(ctx context.Context, least int) error {
	if !x.dryRun() || len(x.messages) < least {
		return nil
	}
	if x.counted.texts == nil {
		x.counted = counted{map[string]int{}, maphash.MakeSeed(), map[uint64]struct{}{}}
	}
	if err := x.queueBatches(ctx); err != nil {
		return err
	}
	for _, m := range x.messages {
		x.counted.byProject[m.Project]++
		delete(x.answered, m.Key)
		if !m.ByAgent && len(m.Replies) == 0 {
			x.counted.texts[x.counted.hash(m)] = struct{}{}
		}
	}
	err := x.makeCalls(ctx)
	x.messages, x.sessions, x.waiting = nil, nil, nil
	return err
}

func (c *counted) hash(m *prompt.Message) uint64 {
	return maphash.Comparable(c.seed, [2]string{m.Project, m.Text.String()})
}

// withoutCountedCopies leaves out the messages that would be folded into one that has been let go.
func (x *extraction) withoutCountedCopies() []*prompt.Message {
	if len(x.counted.texts) == 0 {
		return x.messages
	}
	return slices.DeleteFunc(slices.Clone(x.messages), func(m *prompt.Message) bool {
		_, isCopy := x.counted.texts[x.counted.hash(m)]
		if isCopy = isCopy && !m.ByAgent && len(m.Replies) == 0; isCopy && !x.caller.use.Capped {
			x.caller.use.Messages++
		}
		return isCopy
	})
}

// queuedByProject counts the run's messages for the model.
func (x *extraction) queuedByProject() (queued map[string]int, total int) {
	queued = map[string]int{}
	for root, n := range x.counted.byProject {
		queued[root], total = n, total+n
	}
	for _, m := range x.messages {
		queued[m.Project]++
	}
	return queued, total + len(x.messages)
}
