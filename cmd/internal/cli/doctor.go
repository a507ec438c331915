package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"hmem-import/cmd/internal/app"
	"hmem-import/importer/bank"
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

func (c *doctorCmd) Run(ctx context.Context, a *env) error {
	report, err := a.Doctor(ctx, app.DoctorOptions{Agents: c.Agents, Routing: app.Routing(c.routeFlags), Smoke: c.Smoke, DryRun: c.DryRun})
	return present(a, report, err, writeDoctor, nil)
}

func writeDoctor(w io.Writer, r *app.DoctorReport) {
	section := func(title string, rows func(io.Writer, *app.DoctorReport)) {
		fmt.Fprintln(w, title)
		table(w, func(w io.Writer) { rows(w, r) })
		fmt.Fprintln(w)
	}
	if r.Settings != nil {
		section("Settings ("+tilde(r.SettingsFile)+")", writeSettings)
		section("Histories of "+tilde(r.Project), writeHistories)
		section("Where memories go", writeRoutes)
	}
	fmt.Fprintln(w, "Checks")
	table(w, func(w io.Writer) {
		for _, c := range r.Checks {
			fmt.Fprintf(w, "  %s\t%s\t%s\n", c.Status, c.Name, strings.ReplaceAll(c.Detail, "\n", "\n\t\t"))
		}
	})
}

func writeSettings(w io.Writer, r *app.DoctorReport) {
	for _, setting := range r.Settings {
		value := setting.Value
		if slices.Contains([]string{`""`, "null", "[]", "{}"}, value) {
			value = "-"
		}
		fmt.Fprintf(w, "  %s\t%s (%s)\n", setting.Key, value, tilde(setting.Origin))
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
		fmt.Fprintf(w, "  %s\tplugin\t%s\n", route.Agent, plugin)
		fmt.Fprintf(w, "\tserver\t%s (%s)\n\tkey\t%s\n", route.Server, tilde(route.ServerSource), key)
		fmt.Fprintf(w, "\tbank\t%s (%s)\n", route.Bank, route.Reason)
	}
}
