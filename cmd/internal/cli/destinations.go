package cli

import (
	"hmem-import/curate"
	"hmem-import/inbox"
	"hmem-import/manifest"
)

// destinations returns the servers that rules can be promoted to.
func (a *app) destinations(_ *manifest.Manifest, _ routeFlags) (map[inbox.Choice]curate.Destination, error) {
	return map[inbox.Choice]curate.Destination{}, nil
}
