package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"hmem-import/importer/bank"
	"hmem-import/importer/hindsight"
	"hmem-import/transcripts/redact"
)

const (
	smokeFact     = `[{"role":"user","content":"We decided that the lighthouse service stores its tide tables in SQLite."}]`
	smokeQuestion = "Where does the lighthouse service store its tide tables?"
	smokeDocument = "hmem:smoke"
)

// smokeTest takes one fact through a bank of its own, and always deletes the bank.
func (a *env) smokeTest(ctx context.Context, client *hindsight.Client, report *doctorReport) {
	settings, err := a.Settings()
	if !report.passed("smoke test", err) {
		return
	}
	// The user's own patterns have no business with our fixed words.
	redactor, err := redact.New(nil)
	if !report.passed("smoke test", err) {
		return
	}
	name := "hmem-smoke-" + uuid.NewString()
	trial := smokeTrial{bank: client.Bank(name), fact: redactor.Redact(smokeFact), question: redactor.Redact(smokeQuestion)}
	a.hintf("Trying the server in the temporary bank %s ...", name)

	defer func() {
		const patience = 30 * time.Second
		cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
		defer cancel()
		if err := trial.bank.Delete(cleanup); err != nil {
			report.add("smoke: delete", checkFail, "delete the bank %s yourself: %v", name, err)
			return
		}
		report.add("smoke: delete", checkOK, "%s is gone", name)
	}()
	wait := time.Duration(settings.Import.Wait)
	for _, step := range []struct {
		name string
		run  func(context.Context) (string, error)
	}{{"retain", trial.retain}, {"recall", trial.recall}, {"reflect", trial.reflect}} {
		limited, cancel := context.WithTimeoutCause(ctx, wait, fmt.Errorf("not done after %s: look at the server's log", wait))
		outcome, err := step.run(limited)
		if err != nil {
			err = cmp.Or(context.Cause(limited), err)
		}
		cancel()
		if !report.passed("smoke: "+step.name, err) {
			return
		}
		report.add("smoke: "+step.name, checkOK, "%s", outcome)
	}
}

type smokeTrial struct {
	bank           hindsight.Bank
	fact, question redact.Text
}

func (t smokeTrial) retain(ctx context.Context) (string, error) {
	// Consolidation would cost further calls, and run into the deletion. Where the
	// server forbids the setting, the test is still valid.
	_ = t.bank.SetAutoConsolidation(ctx, new(false))
	id, err := t.bank.Retain(ctx, uuid.NewString(), smokeDocument, t.fact, hindsight.Envelope{})
	if err != nil {
		return "", err
	}
	operation, err := t.await(ctx, id)
	if err != nil {
		return "", err
	}
	if operation.Status != hindsight.Completed {
		return "", fmt.Errorf("the operation ended as %s (%s): check the server's model and its key", operation.Status, operation.Error)
	}
	document, _, err := t.bank.Document(ctx, smokeDocument)
	if err == nil && document.Facts == 0 {
		err = errors.New("the server's model found no fact in a plain decision, so imports would store nothing: try another model")
	}
	return count(document.Facts, "fact") + " stored", err
}

func (t smokeTrial) await(ctx context.Context, id string) (hindsight.Operation, error) {
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		operation, err := t.bank.Operation(ctx, id)
		if err != nil || operation.Ended() {
			return operation, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return operation, ctx.Err()
		}
	}
}

func (t smokeTrial) recall(ctx context.Context) (string, error) {
	memories, err := t.bank.Recall(ctx, t.question, bank.Filter{})
	if err == nil && len(memories) == 0 {
		err = errors.New("the stored fact was not found: check the server's embeddings")
	}
	return count(len(memories), "memory") + " found", err
}

func (t smokeTrial) reflect(ctx context.Context) (string, error) {
	answer, err := t.bank.Reflect(ctx, t.question, bank.Filter{})
	if err == nil && strings.TrimSpace(answer) == "" {
		err = errors.New("the answer was empty: check the server's model")
	}
	return "the question was answered", err
}
