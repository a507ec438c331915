// Package e2e tests the built program against the real Hindsight server and the real
// coding agents. The tests sit behind the build tag e2e: run them with `make e2e`,
// which first calls install.sh. Package harness starts and drives those programs.
package e2e
