package delivery

import (
	"sync/atomic"
	"time"
)

const (
	quickestPoll = 40 * time.Millisecond
	slowestPoll  = 3 * time.Second
)

// pace times one run's polls. Each takes some of the server's time, and each late one leaves it idle.
type pace struct {
	// awaited counts the operations that are being polled.
	awaited atomic.Int64
	// usual is a running mean of how long they take.
	usual atomic.Int64
}

// beforeFirstPoll is less than the usual time, so that the mean can fall again.
func (p *pace) beforeFirstPoll() time.Duration {
	return min(time.Duration(p.usual.Load())*2/3, slowestPoll)
}

// betweenPolls grows with the time so far, and with the others that keep the server busy meanwhile.
func (p *pace) betweenPolls(elapsed time.Duration) time.Duration {
	return min(quickestPoll*time.Duration(p.awaited.Load())+elapsed/10, slowestPoll)
}

func (p *pace) learn(took time.Duration) {
	p.usual.Store((p.usual.Load() + int64(took)) / 2) // An update that loses a race does no harm.
}
