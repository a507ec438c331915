package hindsight

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"hmem-import/internal/safehttp"
)

const (
	maxRetries   = 4
	firstBackoff = 250 * time.Millisecond
	maxBackoff   = 10 * time.Second
	// maxRetryAfter is the longest pause worth waiting out within one run.
	maxRetryAfter = 5 * time.Minute

	requestTimeout = time.Minute
	// reflectTimeout is a little over the server's own limit.
	reflectTimeout = 330 * time.Second
)

func newRetryingClient() *retryablehttp.Client {
	client := safehttp.NewClient()
	pacing := &pacer{next: client.HTTPClient.Transport}
	client.HTTPClient.Transport = pacing
	client.RetryMax, client.RetryWaitMin, client.RetryWaitMax = maxRetries, firstBackoff, maxBackoff
	client.Backoff = jitteredBackoff
	client.CheckRetry = pacing.shouldRetry
	return client
}

func jitteredBackoff(first, most time.Duration, attempt int, _ *http.Response) time.Duration {
	wait := min(first<<attempt, most)
	return wait/2 + rand.N(wait/2)
}

// pacer holds every request back while the server has asked for a pause, and
// limits each attempt's time, which does not include that pause.
type pacer struct {
	next http.RoundTripper
	// resumeAt is in Unix nanoseconds.
	resumeAt atomic.Int64
	answered atomic.Bool
}

func (p *pacer) RoundTrip(request *http.Request) (*http.Response, error) {
	for pause := p.remaining(); pause > 0; pause = p.remaining() {
		select {
		case <-time.After(pause):
		case <-request.Context().Done():
			return nil, request.Context().Err()
		}
	}
	timeout := requestTimeout
	if strings.HasSuffix(request.URL.Path, "/reflect") {
		timeout = reflectTimeout
	}
	ctx, cancel := context.WithTimeout(request.Context(), timeout)
	response, err := p.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		cancel()
		return nil, err
	}
	response.Body = cancelOnClose{ReadCloser: response.Body, cancel: cancel}
	p.answered.Store(true)
	if pause := retryAfter(response); pause > p.remaining() && pause <= maxRetryAfter {
		p.resumeAt.Store(time.Now().Add(pause).UnixNano())
	}
	return response, nil
}

func (p *pacer) remaining() time.Duration { return time.Until(time.Unix(0, p.resumeAt.Load())) }

func (p *pacer) shouldRetry(ctx context.Context, response *http.Response, err error) (bool, error) {
	// A server that has never answered is more likely absent than restarting.
	if (isDialError(err) || errors.Is(err, context.DeadlineExceeded)) && !p.answered.Load() {
		return false, nil
	}
	if err == nil && retryAfter(response) > maxRetryAfter {
		return false, nil
	}
	if err == nil && response.StatusCode == http.StatusRequestTimeout {
		return true, nil
	}
	return retryablehttp.DefaultRetryPolicy(ctx, response, err)
}

func isDialError(err error) bool {
	network, ok := errors.AsType[*net.OpError](err)
	return ok && network.Op == "dial"
}

// retryAfter reads the header in both its forms: seconds and a date.
func retryAfter(response *http.Response) time.Duration {
	if response.StatusCode != http.StatusTooManyRequests && response.StatusCode != http.StatusServiceUnavailable {
		return 0
	}
	header := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		return time.Until(at)
	}
	return 0
}

type cancelOnClose struct {
	io.ReadCloser
	cancel context.CancelFunc
}

func (c cancelOnClose) Close() error {
	defer c.cancel()
	return c.ReadCloser.Close()
}
