// Package e2e tests the built program against the real Hindsight server and the real
// coding agents. The tests sit behind the build tag e2e: run them with `make e2e`,
// which first calls install.sh. Package harness starts and drives those programs.
//
// To write a test, start from agents_test.go. To raise a release, change it at the top of
// install.sh; server_test.go then shows whether the server still behaves as delivery expects.
package e2e
