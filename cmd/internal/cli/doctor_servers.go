package cli

import (
	"context"
	"slices"

	"hmem-import/cmd/internal/app"
	"hmem-import/importer/bank"
	"hmem-import/importer/hindsight"
)

// checkServers asks each server once for each key, and about each bank.
func (c *doctorCmd) checkServers(ctx context.Context, a *env, routes []bank.Route, report *doctorReport) error {
	type login struct{ server, key string }
	working := map[login]bool{}
	for _, route := range routes {
		if c.DryRun {
			report.add("server", checkWarn, "%s was not asked, because this is a dry run", route.Server)
			continue
		}
		client, err := a.ClientFor(route)
		if err != nil {
			return err
		}
		at := login{route.Server, route.Key.Reveal()}
		works, asked := working[at]
		if !asked {
			version, err := client.Version(ctx)
			works = reached(route, err, c.Smoke && !slices.ContainsFunc(routes, app.IsChosen), report)
			if works && report.passed("server", version.Check()) {
				report.add("server", checkOK, "Hindsight %s at %s", version.Number, route.Server)
			}
			for _, warning := range version.Warnings() {
				report.add("server", checkWarn, "%s", warning)
			}
		}
		if works {
			exists, err := client.Bank(route.Bank).Exists(ctx)
			works = checkAccess(route, exists, err, report)
		}
		if working[at] = works; works && !asked && c.Smoke {
			a.smokeTest(ctx, client, report)
		}
	}
	return nil
}

// reached fails the check, unless nobody chose the server and nothing needs it.
func reached(route bank.Route, err error, needed bool, report *doctorReport) bool {
	if err != nil && !app.IsChosen(route) && !needed {
		report.add("server", checkWarn, "none is set up for agents without a plugin; only importing needs one: %v", err)
		return false
	}
	return report.passed("server", err)
}

func checkAccess(route bank.Route, bankExists bool, err error, report *doctorReport) bool {
	if !report.passed("authentication", err) {
		return false
	}
	if route.Key.IsZero() {
		report.add("authentication", checkOK, "%s needs no key", route.Server)
	} else {
		report.add("authentication", checkOK, "%s accepts the key in %s", route.Server, route.KeySource)
	}
	switch {
	case bankExists:
		report.add("bank", checkOK, "%s exists", route.Bank)
	case !report.passed("bank", hindsight.CheckNewBank(route.Bank)):
	case route.Plugin == "":
		report.add("bank", checkOK, "%s will be made by the first import", route.Bank)
	default:
		report.add("bank", checkWarn, "%s does not exist yet: if %s has been storing sessions here, it uses another bank or server",
			route.Bank, route.Plugin)
	}
	return true
}
