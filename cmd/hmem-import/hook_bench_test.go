//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// BenchmarkHookRun times the built program from its start to its exit, while a worker
// waits for a model that never answers. Each call puts a job on disk and starts a
// worker. For scale, it also times a start that only prints the version.
func BenchmarkHookRun(b *testing.B) {
	w := newHookWorld(b)
	w.program = filepath.Join(b.TempDir(), "hmem-import")
	if out, err := exec.Command("go", "build", "-o", w.program, ".").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	w.configure(w.serveModel(hookNeverAnswers)+`, "timeout": "1h"`, "")
	payload := w.session("s", hookRule)
	w.quit(payload)
	w.await("the model to be asked", func() bool { return w.calls.Load() > 0 })

	timed := func(run func()) time.Duration {
		// The worker of the call before has come and gone by then.
		time.Sleep(50 * time.Millisecond)
		start := time.Now()
		run()
		return time.Since(start)
	}
	var hook, version []time.Duration
	for b.Loop() {
		hook = append(hook, timed(func() { w.quit(payload) }))
		version = append(version, timed(func() { w.run("--version") }))
	}
	if w.jobs() != len(hook)+1 {
		b.Errorf("%d jobs are on disk after %d calls", w.jobs(), len(hook)+1)
	}
	w.check(os.RemoveAll(filepath.Join(w.home, "state/hook/jobs")))

	slices.Sort(hook)
	slices.Sort(version)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(hook[len(hook)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(hook[len(hook)*95/100].Seconds()*1000, "p95-ms")
	b.ReportMetric(float64(hook[len(hook)/2])/float64(version[len(version)/2]), "x-version")
}
