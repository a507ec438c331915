package cli

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"hmem-import/cmd/internal/app"
	"hmem-import/cmd/internal/consent"
	"hmem-import/importer/bank"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
)

// examine runs every check. Its error is one of usage, not a finding.
func (c *doctorCmd) examine(ctx context.Context, a *env, report *doctorReport) error {
	current, err := a.Project()
	if err != nil {
		return err
	}
	router, err := a.Router(app.Routing(c.routeFlags))
	if err != nil {
		return err
	}
	report.Project = current.Root
	checkManifest(ctx, a, report)
	checkHook(a, report)
	checkConsent(a, report)

	// What the search finds wrong goes into the report, not beside it.
	stderr := a.stderr
	a.stderr = io.Discard
	h, err := a.FindHistory(ctx, app.Selection{Agents: c.Agents}, nil)
	inUse := a.AgentsInUse(ctx, router, current, c.Agents)
	a.stderr = stderr
	if err != nil {
		return err
	}
	c.checkHistories(h, router, report)

	var routes []bank.Route
	for _, agent := range slices.DeleteFunc(bank.Agents(), func(agent transcripts.Agent) bool { return !app.AgentFilter(c.Agents).Admits(agent) }) {
		if route, ok := checkRoute(router, current, agent, report); ok && slices.Contains(inUse, agent) {
			routes = append(routes, route)
		}
	}
	return c.checkServers(ctx, a, routes, report)
}

func checkManifest(ctx context.Context, a *env, report *doctorReport) {
	m, err := a.Manifest(ctx, manifest.ReadOnly)
	if !report.passed("manifest", err) {
		return
	}
	const othersMayRead = 0o044
	folder, _ := os.Stat(filepath.Dir(m.Path())) // it is there if the file is
	switch file, err := os.Stat(m.Path()); {
	case err != nil:
		report.add("manifest", checkOK, "%s will be made on first use", m.Path())
	case runtime.GOOS != "windows" && file.Mode()&othersMayRead != 0 && folder != nil && folder.Mode()&othersMayRead != 0:
		report.add("manifest", checkWarn, "other users can read %s, which quotes your sessions: chmod 600 it", m.Path())
	default:
		report.add("manifest", checkOK, "%s (%s)", m.Path(), byteSize(int(file.Size())))
	}
}

// checkConsent shows a kept yes, which the settings do not.
func checkConsent(a *env, report *doctorReport) {
	kept, err := consent.Load()
	if report.passed("model", err) && kept.IsYes() && !a.choosesExtractor(extractorFlags{}) {
		report.add("model", checkOK, "you agreed to %s, with %s; %s changes that", kept.Extractor, kept.Destination, changeModel)
	}
}

func checkHook(a *env, report *doctorReport) {
	health, err := a.hookHealth()
	if !report.passed("hook", err) {
		return
	}
	for _, problem := range health.Problems {
		report.add("hook", checkWarn, "%s", problem)
	}
	if len(health.Problems) == 0 {
		report.add("hook", checkOK, "%s", health.Summary())
	}
}

func (c *doctorCmd) checkHistories(h *app.History, router *bank.Router, report *doctorReport) {
	for _, agent := range bank.Agents() {
		if !app.AgentFilter(c.Agents).Admits(agent) {
			continue
		}
		found := agentHistory{Agent: agent}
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
			report.add(string(agent)+" opt-outs", checkOK, "%s left out, the latest: %s", count(optedOut, "session"), example)
		}
	}
	for _, err := range h.Failures {
		report.passed("history", err)
	}
	if len(h.Sessions) == 0 {
		report.add("history", checkWarn, "no sessions for this project: `hmem-import sessions --all-projects` lists the others'")
	}
}

func checkRoute(router *bank.Router, p project.Project, agent transcripts.Agent, report *doctorReport) (bank.Route, bool) {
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
		report.add("routing", checkWarn, "%s", warning)
	}
	report.Routes = append(report.Routes, agentRoute{
		Agent: agent, Plugin: route.Plugin, Server: route.Server, ServerSource: route.ServerSource,
		Key: route.Key, KeySource: route.KeySource, Bank: route.Bank, Reason: route.Reason,
	})
	return route, true
}

func checkQueues(plugin bank.Plugin, report *doctorReport) {
	name := plugin.Name + " queue"
	for _, problem := range plugin.Problems {
		report.add(name, checkWarn, "%s", problem)
	}
	for _, queue := range plugin.Queues {
		since := ""
		if !queue.Oldest.IsZero() {
			since = " since " + queue.Oldest.Local().Format(time.DateOnly)
		}
		if queue.Dead {
			report.add(name, checkWarn, "%s dead in %s%s: the plugin has given up on them; "+
				"remove the file to have their sessions imported", count(queue.Jobs, "job"), queue.Path, since)
		} else {
			report.add(name, checkWarn, "%s waiting in %s%s: start Pi there, with the server up, to deliver them",
				count(queue.Jobs, "job"), queue.Path, since)
		}
	}
}
