// Package readersuite has no code, only the tests that every reader must pass,
// from the files on disk to the cleaned session.
//
// A new agent needs a writer (writers_test.go), which stores a scripted
// conversation in its format, and a sample (samples_test.go) that the real
// agent wrote. What is particular to one format, such as the comparison with
// the agent's own view of each sample, is tested beside its reader.
package readersuite
