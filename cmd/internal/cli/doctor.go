package cli

import (
	"context"
	"fmt"
	"slices"

	"hmem-import/cmd/internal/config"
	"hmem-import/importer/bank"
	"hmem-import/transcripts"
)

type doctorCmd struct {
	agentFlag
	routeFlags
	Smoke  bool `help:"Also retain, recall and reflect in a temporary bank, then delete it. This costs a few model calls."`
	DryRun bool `short:"n" help:"Check only what is on this machine, and open no connection."`
}

func (*doctorCmd) Help() string {
	return `Shows each setting with its source, the histories and memory plugins found, and where each agent's sessions would go. Then it asks each server for its version and tries the key. Keys are never shown. The exit code is 1 if a check fails.

Example:

  hmem-import doctor --smoke`
}

type doctorReport struct {
	Project      string           `json:"project"`
	SettingsFile string           `json:"settings_file"`
	Settings     []config.Setting `json:"settings"`
	Histories    []agentHistory   `json:"histories"`
	Plugins      []bank.Plugin    `json:"plugins"`
	Routes       []agentRoute     `json:"routes"`
	Checks       []check          `json:"checks"`
}

type agentHistory struct {
	Agent transcripts.Agent `json:"agent"`
	// Sessions counts this project's.
	Sessions int                    `json:"sessions"`
	Searched []transcripts.Location `json:"searched"`
}

type agentRoute struct {
	Agent        transcripts.Agent `json:"agent"`
	Plugin       string            `json:"plugin"`
	Server       string            `json:"server"`
	ServerSource string            `json:"server_source"`
	Key          bank.Key          `json:"key"`
	KeySource    string            `json:"key_source"`
	Bank         string            `json:"bank"`
	Reason       string            `json:"reason"`
}

// check is one finding of doctor. Detail says what to do, unless all is well.
type check struct {
	Name   string `json:"name"`
	Status string `json:"status"`
	Detail string `json:"detail"`
}

const (
	checkOK   = "ok"
	checkWarn = "warning"
	checkFail = "failed"
)

func (r *doctorReport) add(name, status, format string, args ...any) {
	if found := (check{name, status, fmt.Sprintf(format, args...)}); !slices.Contains(r.Checks, found) {
		r.Checks = append(r.Checks, found)
	}
}

// passed records err, if any, as a failed check.
func (r *doctorReport) passed(name string, err error) bool {
	if err != nil {
		r.add(name, checkFail, "%v", err)
	}
	return err == nil
}

func (c *doctorCmd) Run(ctx context.Context, a *env) error {
	report := &doctorReport{SettingsFile: config.UserFile()}
	if settings, err := a.Settings(); report.passed("settings", err) {
		report.Settings = settings.List()
		if err := c.examine(ctx, a, report); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := a.report(report, report.write); err != nil {
		return err
	}
	if failed := slices.DeleteFunc(slices.Clone(report.Checks), func(c check) bool { return c.Status != checkFail }); len(failed) > 0 {
		return fmt.Errorf("%s failed, first %s: %s", count(len(failed), "check"), failed[0].Name, failed[0].Detail)
	}
	return nil
}
