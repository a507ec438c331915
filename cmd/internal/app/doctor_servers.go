package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"hmem-import/importer/bank"
	"hmem-import/importer/hindsight"
	"hmem-import/transcripts/redact"
)

// checkServers asks each server once for each key, and about each bank.
func (o DoctorOptions) checkServers(ctx context.Context, a *App, routes []bank.Route, report *DoctorReport) error {
	type login struct{ server, key string }
	working := map[login]bool{}
	for _, route := range routes {
		if o.DryRun {
			report.add("server", CheckWarn, "%s was not asked, because this is a dry run", route.Server)
			continue
		}
		client, err := a.clientFor(route)
		if err != nil {
			return err
		}
		at := login{route.Server, route.Key.Reveal()}
		works, asked := working[at]
		if !asked {
			version, err := client.Version(ctx)
			works = reached(route, err, o.Smoke && !slices.ContainsFunc(routes, isChosen), report)
			if works && report.passed("server", version.Check()) {
				report.add("server", CheckOK, "Hindsight %s at %s", version.Number, route.Server)
			}
			for _, warning := range version.Warnings() {
				report.add("server", CheckWarn, "%s", warning)
			}
		}
		if works {
			exists, err := client.Bank(route.Bank).Exists(ctx)
			works = checkAccess(route, exists, err, report)
		}
		if working[at] = works; works && !asked && o.Smoke {
			a.smokeTest(ctx, client, report)
		}
	}
	return nil
}

// reached fails the check, unless nobody chose the server and nothing needs it.
func reached(route bank.Route, err error, needed bool, report *DoctorReport) bool {
	if err != nil && !isChosen(route) && !needed {
		report.add("server", CheckWarn, "none is set up for agents without a plugin; only importing needs one: %v", err)
		return false
	}
	return report.passed("server", err)
}

func checkAccess(route bank.Route, bankExists bool, err error, report *DoctorReport) bool {
	if !report.passed("authentication", err) {
		return false
	}
	if route.Key.IsZero() {
		report.add("authentication", CheckOK, "%s needs no key", route.Server)
	} else {
		report.add("authentication", CheckOK, "%s accepts the key in %s", route.Server, route.KeySource)
	}
	switch {
	case bankExists:
		report.add("bank", CheckOK, "%s exists", route.Bank)
	case !report.passed("bank", hindsight.CheckNewBank(route.Bank)):
	case route.Plugin == "":
		report.add("bank", CheckOK, "%s will be made by the first import", route.Bank)
	default:
		report.add("bank", CheckWarn, "%s does not exist yet: if %s has been storing sessions here, it uses another bank or server",
			route.Bank, route.Plugin)
	}
	return true
}

const (
	smokeFact     = `[{"role":"user","content":"We decided that the lighthouse service stores its tide tables in SQLite."}]`
	smokeQuestion = "Where does the lighthouse service store its tide tables?"
	smokeDocument = "hmem:smoke"
)

// smokeTest takes one fact through a bank of its own, and always deletes the bank.
func (a *App) smokeTest(ctx context.Context, client *hindsight.Client, report *DoctorReport) {
	_, settings, err := a.here()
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
			report.add("smoke: delete", CheckFail, "delete the bank %s yourself: %v", name, err)
			return
		}
		report.add("smoke: delete", CheckOK, "%s is gone", name)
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
		report.add("smoke: "+step.name, CheckOK, "%s", outcome)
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
	return Count(document.Facts, "fact") + " stored", err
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
	return Count(len(memories), "memory") + " found", err
}

func (t smokeTrial) reflect(ctx context.Context) (string, error) {
	answer, err := t.bank.Reflect(ctx, t.question, bank.Filter{})
	if err == nil && strings.TrimSpace(answer) == "" {
		err = errors.New("the answer was empty: check the server's model")
	}
	return "the question was answered", err
}
