package delivery

import (
	"testing"
	"time"
)

func TestThePaceFollowsTheServerBothWays(t *testing.T) {
	var p pollTimer
	if delay := p.beforeFirstPoll(); delay != 0 {
		t.Errorf("the first poll of a run waits %s", delay)
	}
	for range 10 {
		p.record(2 * time.Second)
	}
	if delay := p.beforeFirstPoll(); delay < time.Second || delay >= 2*time.Second {
		t.Errorf("a server that takes 2s is first asked after %s", delay)
	}
	// The server now ends at once, which shows only as an answer at the first poll.
	for range 40 {
		p.record(p.beforeFirstPoll())
	}
	if delay := p.beforeFirstPoll(); delay > quickestPoll {
		t.Errorf("a server that has become quick is first asked after %s", delay)
	}
	if p.record(time.Hour); max(p.beforeFirstPoll(), p.betweenPolls(time.Hour)) > slowestPoll {
		t.Error("a slow server is asked too seldom")
	}
}
