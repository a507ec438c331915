// Package safehttp keeps API keys from crossing the network in clear text.
//
// [CheckKey] is the rule, and is applied to a server's address before its first
// use. The client from [NewClient] then goes to no other address.
package safehttp

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/hashicorp/go-retryablehttp"

	"hmem-import/internal/lazy"
)

const maxRedirects = 5

var keyParameter = lazy.Regexp(`(?i)(^|&)[^=&]*(key|token|secret|pass|auth|sig)[^=&]*=`)

// CheckKey refuses to send a key over plain HTTP to another machine, unless the
// user has allowed it. A password or key within the address counts too.
func CheckKey(address, key string, allowPlainHTTP bool) error {
	server, err := url.Parse(strings.TrimSpace(address))
	if err != nil || server.Scheme != "http" || IsLoopback(server.Hostname()) || allowPlainHTTP {
		return nil // an address that does not parse cannot be called
	}
	if key == "" && server.User == nil && !keyParameter.MatchString(server.RawQuery) {
		return nil
	}
	return fmt.Errorf(`the key would travel to http://%s in clear text: use https, or set "allow_plain_http": true in your settings`, server.Host)
}

// IsLoopback reports whether a connection to host stays on this machine.
func IsLoopback(host string) bool {
	ip := net.ParseIP(host)
	return strings.EqualFold(host, "localhost") || ip.IsLoopback() || ip.IsUnspecified()
}

// NewClient returns a silent, retrying client that hands back the last response
// when it gives up. It follows no redirect to another origin, and reaches this
// machine without a proxy.
func NewClient() *retryablehttp.Client {
	client := retryablehttp.NewClient()
	client.Logger, client.ErrorHandler = nil, retryablehttp.PassthroughErrorHandler
	client.HTTPClient.CheckRedirect = refuseOtherOrigin
	client.HTTPClient.Transport.(*http.Transport).Proxy = proxy
	return client
}

// proxy is needed because net/http exempts neither LOCALHOST nor 0.0.0.0.
func proxy(request *http.Request) (*url.URL, error) {
	if IsLoopback(request.URL.Hostname()) {
		return nil, nil
	}
	return http.ProxyFromEnvironment(request)
}

func refuseOtherOrigin(request *http.Request, via []*http.Request) error {
	first := via[0]
	if request.URL.Scheme != first.URL.Scheme || request.URL.Host != first.URL.Host || request.Method != first.Method || len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}
