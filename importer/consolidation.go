package importer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"hmem-import/importer/hindsight"
)

func (i *Importer) deferConsolidation(ctx context.Context, t *target, remote hindsight.Bank) error {
	if t.Deferred == "" {
		config, err := remote.Config(ctx)
		if err != nil {
			return err
		}
		if enabled := config.Effective.AutoConsolidation; enabled != nil && !*enabled {
			return nil
		}
		t.Deferred = restoreDefault
		if config.Overrides.AutoConsolidation != nil {
			t.Deferred = restoreOn
		}
		// First the record, so that the next run restores the bank if this one is killed.
		if err := i.Manifest.SetDeferred(ctx, t.ID, t.Deferred); err != nil {
			return err
		}
	}
	err := remote.SetAutoConsolidation(ctx, new(false))
	if errors.Is(err, hindsight.ErrRefused) || errors.Is(err, hindsight.ErrNotFound) {
		t.Deferred = ""
		return errors.Join(fmt.Errorf("defer consolidation: %w: leave out --defer-consolidation", err), i.Manifest.SetDeferred(ctx, t.ID, ""))
	}
	return err
}

// resumeConsolidation also runs after an interrupt: the bank is the live
// plugin's too, and must not stay without consolidation.
func (i *Importer) resumeConsolidation(ctx context.Context, t *target, remote hindsight.Bank) error {
	if t.Deferred == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	var setting *bool
	if t.Deferred == restoreOn {
		setting = new(true)
	}
	err := remote.SetAutoConsolidation(ctx, setting)
	if err == nil {
		err = remote.Consolidate(ctx)
	}
	if err != nil {
		return fmt.Errorf("consolidation of %s is still held back, and the next import or retry turns it on again: %w", t.address(), err)
	}
	return i.Manifest.SetDeferred(ctx, t.ID, "")
}
