package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"hmem-import/cmd/internal/config"
	"hmem-import/cmd/internal/consent"
	"hmem-import/importer"
	"hmem-import/importer/bank"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
)

// DoctorOptions say what to check.
type DoctorOptions struct {
	Agents  AgentFilter
	Routing Routing
	// Smoke takes a fact through a temporary bank. DryRun opens no connection.
	Smoke, DryRun bool
}

// DoctorReport is the set-up, and what is wrong with it.
type DoctorReport struct {
	Project      string           `json:"project"`
	SettingsFile string           `json:"settings_file"`
	Settings     []config.Setting `json:"settings"`
	Histories    []AgentHistory   `json:"histories"`
	Plugins      []bank.Plugin    `json:"plugins"`
	Routes       []AgentRoute     `json:"routes"`
	Checks       []Check          `json:"checks"`
}

// AgentHistory says where an agent's sessions were sought.
type AgentHistory struct {
	Agent transcripts.Agent `json:"agent"`
	// Sessions counts this project's.
	Sessions int                    `json:"sessions"`
	Searched []transcripts.Location `json:"searched"`
}

// AgentRoute says where an agent's sessions would go, and why.
type AgentRoute struct {
	Agent        transcripts.Agent `json:"agent"`
	Plugin       string            `json:"plugin"`
	Server       string            `json:"server"`
	ServerSource string            `json:"server_source"`
	Key          bank.Key          `json:"key"`
	KeySource    string            `json:"key_source"`
	Bank         string            `json:"bank"`
	Reason       string            `json:"reason"`
}

// Check is one finding of doctor. Detail says what to do, unless all is well.
type Check struct {
	Name   string `json:"name"`
	Status string `json:"status"`
	Detail string `json:"detail"`
}

// The statuses of a check.
const (
	CheckOK   = "ok"
	CheckWarn = "warning"
	CheckFail = "failed"
)

func (r *DoctorReport) add(name, status, format string, args ...any) {
	if found := (Check{name, status, fmt.Sprintf(format, args...)}); !slices.Contains(r.Checks, found) {
		r.Checks = append(r.Checks, found)
	}
}

// passed records err, if any, as a failed check.
func (r *DoctorReport) passed(name string, err error) bool {
	if err != nil {
		r.add(name, CheckFail, "%v", err)
	}
	return err == nil
}

// Doctor checks the set-up. It returns an error with the report if a check fails.
func (a *App) Doctor(ctx context.Context, o DoctorOptions) (*DoctorReport, error) {
	report := &DoctorReport{SettingsFile: config.UserFile()}
	current, settings, err := a.here()
	if report.passed("settings", err) {
		report.Settings = settings.List()
		if err := cmp.Or(o.examine(ctx, a, current, settings, report), ctx.Err()); err != nil {
			return nil, err
		}
	}
	if failed := slices.DeleteFunc(slices.Clone(report.Checks), func(c Check) bool { return c.Status != CheckFail }); len(failed) > 0 {
		return report, fmt.Errorf("%s failed, first %s: %s", Count(len(failed), "check"), failed[0].Name, failed[0].Detail)
	}
	return report, nil
}

// examine runs every check. Its error is one of usage, not a finding.
func (o DoctorOptions) examine(ctx context.Context, a *App, current project.Project, settings *config.Settings, report *DoctorReport) error {
	router, err := a.router(o.Routing)
	if err != nil {
		return err
	}
	if find := importer.NewBankFinder(ctx, a.clientFor); !o.DryRun {
		router.AskServers(func(route bank.Route, p project.Project, byFolder string) (string, error) {
			if name, err := find(route, p, byFolder); err == nil || errors.Is(err, bank.ErrSeveralBanks) {
				return name, err
			}
			return route.Bank, nil // the check of the server says what is wrong
		})
	}
	report.Project = current.Root
	checkManifest(ctx, a, report)
	checkHook(a, report)
	// The settings do not show a kept yes.
	if kept, err := consent.Load(); report.passed("model", err) && kept.IsYes() && settings.Origin("distill.extractor") == "" {
		report.add("model", CheckOK, "you agreed to %s, with %s; `hmem-import distill --choose-model` changes that", kept.Extractor, kept.Provider)
	}

	// What the search finds wrong goes into the report, not beside it.
	quiet := a.quiet()
	defer quiet.Close()
	h, err := quiet.findHistory(ctx, Selection{Agents: o.Agents}, nil)
	if err != nil {
		return err
	}
	o.checkHistories(h, router, report)

	inUse := quiet.agentsInUse(ctx, router, current, o.Agents)
	var routes []bank.Route
	for _, agent := range slices.DeleteFunc(bank.Agents(), func(agent transcripts.Agent) bool { return !o.Agents.Admits(agent) }) {
		if route, ok := checkRoute(router, current, agent, report); ok && slices.Contains(inUse, agent) {
			routes = append(routes, route)
		}
	}
	return o.checkServers(ctx, a, routes, report)
}

func checkManifest(ctx context.Context, a *App, report *DoctorReport) {
	m, err := a.manifest(ctx, manifest.ReadOnly)
	if !report.passed("manifest", err) {
		return
	}
	const othersMayRead = 0o044
	folder, _ := os.Stat(filepath.Dir(m.Path())) // it is there if the file is
	switch file, err := os.Stat(m.Path()); {
	case err != nil:
		report.add("manifest", CheckOK, "%s will be made on first use", m.Path())
	case runtime.GOOS != "windows" && file.Mode()&othersMayRead != 0 && folder != nil && folder.Mode()&othersMayRead != 0:
		report.add("manifest", CheckWarn, "other users can read %s, which quotes your sessions: chmod 600 it", m.Path())
	default:
		report.add("manifest", CheckOK, "%s (%s)", m.Path(), ByteSize(int(file.Size())))
	}
	checkDecisions(ctx, a, m, report)
}

func checkHook(a *App, report *DoctorReport) {
	health, err := a.hookHealth()
	if !report.passed("hook", err) {
		return
	}
	for _, problem := range health.Problems {
		report.add("hook", CheckWarn, "%s", problem)
	}
	if len(health.Problems) == 0 {
		report.add("hook", CheckOK, "%s", health.Summary())
	}
}

func (o DoctorOptions) checkHistories(h *history, router *bank.Router, report *DoctorReport) {
	for _, agent := range bank.Agents() {
		if !o.Agents.Admits(agent) {
			continue
		}
		found := AgentHistory{Agent: agent}
		found.Searched = slices.DeleteFunc(slices.Clone(h.Places), func(place transcripts.Location) bool { return place.Agent != agent })
		optedOut, example := 0, ""
		for _, session := range h.Sessions {
			if session.Agent != agent {
				continue
			}
			found.Sessions++
			if reason := router.OptOut(session); reason != "" {
				optedOut, example = optedOut+1, reason
			}
		}
		report.Histories = append(report.Histories, found)
		if optedOut > 0 {
			report.add(string(agent)+" opt-outs", CheckOK, "%s left out, the latest: %s", Count(optedOut, "session"), example)
		}
	}
	for _, err := range h.Failures {
		report.passed("history", err)
	}
	if len(h.Sessions) == 0 {
		report.add("history", CheckWarn, "no sessions for this project: `hmem-import sessions --all-projects` lists the others'")
	}
}

func checkRoute(router *bank.Router, p project.Project, agent transcripts.Agent, report *DoctorReport) (bank.Route, bool) {
	name := string(agent) + " plugin"
	plugins, _ := router.Plugins(p, agent) // Recall gives the same error
	report.Plugins = append(report.Plugins, plugins...)
	for _, plugin := range plugins {
		checkQueues(plugin, report)
	}
	routes, err := router.Recall(p, agent)
	if !report.passed(name, err) {
		return bank.Route{}, false
	}
	route := routes[0]
	for _, warning := range route.Warnings {
		report.add("routing", CheckWarn, "%s", warning)
	}
	report.Routes = append(report.Routes, AgentRoute{
		Agent: agent, Plugin: route.Plugin, Server: route.Server, ServerSource: route.ServerSource,
		Key: route.Key, KeySource: route.KeySource, Bank: route.Bank, Reason: route.Reason,
	})
	return route, true
}

func checkQueues(plugin bank.Plugin, report *DoctorReport) {
	name := plugin.Name + " queue"
	for _, problem := range plugin.Problems {
		report.add(name, CheckWarn, "%s", problem)
	}
	for _, queue := range plugin.Queues {
		since := ""
		if !queue.Oldest.IsZero() {
			since = " since " + queue.Oldest.Local().Format(time.DateOnly)
		}
		if queue.Dead {
			report.add(name, CheckWarn, "%s dead in %s%s: the plugin has given up on them; "+
				"remove the file to have their sessions imported", Count(queue.Jobs, "job"), queue.Path, since)
		} else {
			report.add(name, CheckWarn, "%s waiting in %s%s: start the agent there, with the server up, to deliver them",
				Count(queue.Jobs, "job"), queue.Path, since)
		}
	}
}
