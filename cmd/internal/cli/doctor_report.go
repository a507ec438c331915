package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"hmem-import/importer/bank"
)

func (r *doctorReport) write(w io.Writer) {
	section := func(title string, rows func(io.Writer)) {
		fmt.Fprintln(w, title)
		table(w, rows)
		fmt.Fprintln(w)
	}
	if r.Settings != nil {
		section("Settings ("+tilde(r.SettingsFile)+")", r.writeSettings)
		section("Histories of "+tilde(r.Project), r.writeHistories)
		section("Where memories go", r.writeRoutes)
	}
	fmt.Fprintln(w, "Checks")
	table(w, func(w io.Writer) {
		for _, c := range r.Checks {
			fmt.Fprintf(w, "  %s\t%s\t%s\n", c.Status, c.Name, strings.ReplaceAll(c.Detail, "\n", "\n\t\t"))
		}
	})
}

func (r *doctorReport) writeSettings(w io.Writer) {
	for _, setting := range r.Settings {
		value := setting.Value
		if slices.Contains([]string{`""`, "null", "[]", "{}"}, value) {
			value = "-"
		}
		fmt.Fprintf(w, "  %s\t%s (%s)\n", setting.Key, value, tilde(setting.Origin))
	}
}

func (r *doctorReport) writeHistories(w io.Writer) {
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

func (r *doctorReport) writeRoutes(w io.Writer) {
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
