// Command hmem-import gets decisions and corrections back out of coding agents'
// histories: into a Hindsight memory server, and into AGENTS.md.
package main

import (
	"os"

	"hmem-import/cmd/internal/cli"
)

func main() {
	paceCollector()
	os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
