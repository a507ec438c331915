// Package faults holds the tests that run the program as real processes and make
// things go wrong: kills, a full disk, a failing server, planted secrets and input
// past each limit. They need Linux.
//
// A machine is a scratch home with a server of its own, and a trap strikes a process
// after a chosen write. The soak mixes all kinds of step and fault, and compares the outcome
// with a model; `make soak` runs it at length.
package faults
