package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// By default the collector runs each time the heap doubles: every few megabytes
// on a small history, and too late on a large one. Here it runs after a fixed
// allowance, or after a share of what is live once that is more.
const (
	allowance    = 28 << 20
	leastPercent = 25
	// The runtime scales this heap size by the percentage, and collects no smaller heap.
	smallestHeap = 4 << 20
)

func paceCollector() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		setPace(0)
	}
}

// setPace holds until the next collection, which calls it again.
func setPace(live uint64) {
	debug.SetGCPercent(max(int(100*allowance/max(live, smallestHeap)), leastPercent))
	runtime.AddCleanup(new(*byte), func(struct{}) { setPace(liveHeap()) }, struct{}{})
}

func liveHeap() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
