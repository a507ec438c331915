package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"hmem-import/cmd/internal/app"
	"hmem-import/cmd/internal/config"
	"hmem-import/importer/bank"
)

type doctorCmd struct {
	agentFlag
	routeFlags
	Smoke  bool `help:"Also retain, recall and reflect in a temporary bank, then delete it. This costs a few model calls."`
	DryRun bool `short:"n" help:"Check only what is on this machine, and open no connection."`
}

func (*doctorCmd) Help() string {
	return `Lists problems first; then the settings that differ from their defaults, the histories and memory plugins found, and where each agent's sessions would go. It asks each server for its version and tries the key. Keys are never shown. The exit code is 1 if a check fails.

Example:

  hmem-import doctor --smoke`
}

func (c *doctorCmd) Run(ctx context.Context, a *env) error {
	report, err := a.Doctor(ctx, app.DoctorOptions{Agents: c.Agents, Routing: app.Routing(c.routeFlags), Smoke: c.Smoke, DryRun: c.DryRun})
	return present(a, report, err, writeDoctor, nil)
}

func writeDoctor(w io.Writer, r *app.DoctorReport) {
	section := func(title string, rows func(io.Writer, *app.DoctorReport)) {
		fmt.Fprintf(w, "\n%s\n", title)
		table(w, func(w io.Writer) { rows(w, r) })
	}
	if slices.ContainsFunc(r.Checks, func(c app.Check) bool { return c.Status != app.CheckOK }) {
		fmt.Fprintln(w, "Problems")
		table(w, func(w io.Writer) { writeChecks(w, r, app.CheckFail, app.CheckWarn) })
	} else {
		fmt.Fprintln(w, "No problems found.")
	}
	if r.Settings != nil {
		section("Checks that passed", func(w io.Writer, r *app.DoctorReport) { writeChecks(w, r, app.CheckOK) })
		section("Settings that differ from their defaults ("+tilde(r.SettingsFile)+")", writeSettings)
		section("Histories of "+tilde(r.Project), writeHistories)
		section("Where memories go", writeRoutes)
	}
}

func writeChecks(w io.Writer, r *app.DoctorReport, statuses ...string) {
	for _, status := range statuses {
		for _, c := range r.Checks {
			if c.Status == status {
				fmt.Fprintf(w, "  %s\t%s\t%s\n", c.Status, c.Name, strings.ReplaceAll(c.Detail, "\n", "\n\t\t"))
			}
		}
	}
}

func writeSettings(w io.Writer, r *app.DoctorReport) {
	changed := slices.DeleteFunc(slices.Clone(r.Settings), func(s config.Setting) bool { return !s.Changed })
	for _, setting := range changed {
		fmt.Fprintf(w, "  %s\t%s (%s)\n", setting.Key, setting.Value, tilde(setting.Origin))
	}
	if len(changed) == 0 {
		fmt.Fprintln(w, "  none; --json lists every setting")
	}
}

func writeHistories(w io.Writer, r *app.DoctorReport) {
	for _, found := range r.Histories {
		var places []string
		for _, place := range found.Searched {
			if places = append(places, tilde(place.Path)); !place.Exists {
				places[len(places)-1] += " (not there)"
			}
		}
		fmt.Fprintf(w, "  %s\t%s\t%s\n", found.Agent, count(found.Sessions, "session"), strings.Join(places, "\n\t\t"))
	}
}

func writeRoutes(w io.Writer, r *app.DoctorReport) {
	for _, plugin := range r.Plugins {
		if !plugin.Followed {
			fmt.Fprintf(w, "  %s\tignored\t%s (%s)\n", plugin.Agent, plugin.Name, tilde(plugin.Evidence))
		}
	}
	var places []string
	agents := map[string][]string{}
	for _, route := range r.Routes {
		plugin, key := "none found", "none"
		if at := slices.IndexFunc(r.Plugins, func(p bank.Plugin) bool { return p.Agent == route.Agent && p.Name == route.Plugin }); at >= 0 {
			plugin = fmt.Sprintf("%s (%s)", route.Plugin, tilde(r.Plugins[at].Evidence))
		} else {
			plugin = cmp.Or(route.Plugin, plugin)
		}
		if !route.Key.IsZero() {
			key = fmt.Sprintf("%s (%s)", route.Key, tilde(route.KeySource))
		}
		place := fmt.Sprintf("    plugin\t%s\n    server\t%s (%s)\n    key\t%s\n    bank\t%s (%s)\n",
			plugin, route.Server, tilde(route.ServerSource), key, route.Bank, route.Reason)
		if agents[place] = append(agents[place], string(route.Agent)); len(agents[place]) == 1 {
			places = append(places, place)
		}
	}
	for _, place := range places {
		fmt.Fprintf(w, "  %s\n%s", strings.Join(agents[place], ", "), place)
	}
}
