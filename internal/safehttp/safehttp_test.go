package safehttp

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
)

// No request is sent to this proxy: tests only ask which one would be chosen.
const proxyAddress = "http://127.0.0.1:1"

func TestMain(m *testing.M) {
	// net/http reads these once.
	for name, value := range map[string]string{"HTTP_PROXY": proxyAddress, "NO_PROXY": "", "no_proxy": ""} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

func TestCheckKey(t *testing.T) {
	for _, test := range []struct {
		address, key string
		refused      bool
	}{
		{"http://server.invalid", "hunter2", true},
		{" HTTP://server.invalid:8080/v1", "hunter2", true},
		{"http://localhost.invalid", "hunter2", true},
		{"http://192.0.2.1", "hunter2", true},
		{"http://me:hunter2@server.invalid", "", true},
		{"http://server.invalid/v1?v=1&api-key=hunter2", "", true},
		{"http://server.invalid/v1?api-version=1", "", false},
		{"http://server.invalid", "", false},
		{"https://server.invalid", "hunter2", false},
		{"http://LocalHost:1", "hunter2", false},
		{"http://127.0.0.2:1", "hunter2", false},
		{"http://0.0.0.0:1", "hunter2", false},
		{"http://[::1]:1", "hunter2", false},
	} {
		err := CheckKey(test.address, test.key, false)
		if (err != nil) != test.refused || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%+v: %v", test, err)
		}
		if err := CheckKey(test.address, test.key, true); err != nil {
			t.Errorf("%+v, allowed: %v", test, err)
		}
	}
}

func TestThisMachineIsReachedWithoutAProxy(t *testing.T) {
	choose := NewClient().HTTPClient.Transport.(*http.Transport).Proxy
	for host, proxied := range map[string]bool{"LOCALHOST": false, "0.0.0.0": false, "[::1]": false, "server.invalid": true} {
		through, err := choose(httptest.NewRequest(http.MethodGet, "http://"+host+":1", nil))
		if err != nil || (through != nil) != proxied {
			t.Errorf("%s: through %v, %v", host, through, err)
		}
	}
}

func TestRedirectsStayWithTheOrigin(t *testing.T) {
	var strays atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) }))
	defer other.Close()
	routes := http.NewServeMux()
	routes.Handle("/away", http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	routes.Handle("/moved", http.RedirectHandler("/here", http.StatusTemporaryRedirect))
	routes.HandleFunc("/here", func(http.ResponseWriter, *http.Request) {})
	server := httptest.NewServer(routes)
	defer server.Close()
	for path, want := range map[string]int{"/away": http.StatusTemporaryRedirect, "/moved": http.StatusOK} {
		response, err := NewClient().Get(server.URL + path)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		if response.StatusCode != want || strays.Load() != 0 {
			t.Errorf("%s: %s, and %d requests elsewhere", path, response.Status, strays.Load())
		}
	}
}
