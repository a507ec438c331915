// Package faults holds the tests that run the program as real processes and make
// things go wrong: kills, a full disk, a failing server, planted secrets and input
// past each limit. They need Linux.
//
// A machine is a scratch home with a server of its own, and a trap strikes a process
// after a chosen write. The soak mixes all kinds of step and fault, and compares the outcome
// with a model; `make soak` runs it at length.
//
// # The faults
//
//   - A kill is SIGKILL, at a chosen request or just after a chosen write.
//   - A full disk is a limit on the size of files, so writes stop at an exact byte, but
//     fail with EFBIG and not ENOSPC.
//   - The server is the fake of package hindsighttest.
//   - No power is cut. A test in internal/safefile asserts the order of syncs, and SQLite
//     runs with synchronous=FULL.
//   - Input past a limit must be refused under caps on processor time and memory.
//
// # The soak
//
// Two machines have clones of one repository, one server, and a folder that the test copies
// as a sync tool would: late, in part, with conflict copies and old versions. A round is a run
// of random steps on either: sessions start, grow, fork, rewind and are copied; hooks fire;
// imports race; checkouts move; manifests are deleted; the user edits, ticks, rejects, promotes,
// undoes, forgets, lifts, pastes secrets and opts sessions out. Most commands meet a fault.
// After a clean rerun on each machine, a full sync and another run, every message, rule and note
// is compared with the model, the server and our files are searched for private text, and a
// further run must write nothing. State carries over between the rounds of one seed. The seed
// fixes the steps, but not the instant at which a kill lands; `make soak SEED=17 ROUNDS=5` repeats one.
//
// The machines' clocks differ only in their time zones and in the times of the copied files.
// A checkout moves only after a command has run in it, since nothing else ties a path to a repository.
package faults
