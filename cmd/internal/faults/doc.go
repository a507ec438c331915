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
// A round is a run of random steps: sessions start, grow, fork and rewind; hooks fire; the
// user edits, ticks, rejects, promotes and undoes, pastes secrets and opts sessions out. Most
// commands meet a fault. After one clean rerun, every message, rule and note is compared with
// the model, the server and our files are searched for private text, and a further run must
// write nothing. State carries over between the rounds of one seed. The seed fixes the steps,
// but not the instant at which a kill lands; `make soak SEED=17 ROUNDS=5` repeats one.
package faults
