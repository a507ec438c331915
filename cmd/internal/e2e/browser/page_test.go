//go:build e2e

package browser

import (
	"cmp"
	"flag"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"hmem-import/cmd/internal/planted"
)

var screenshots = flag.String("screenshots", "", "also save a picture of the page in each colour scheme in this folder")

// measurements are what probe.html finds.
type measurements struct {
	Background    float64 `json:"background"`
	LeastContrast float64 `json:"leastContrast"`
	Overflow      int     `json:"overflow"`
	Foreign       int     `json:"foreign"`
	Requests      int     `json:"requests"`
	// Before and Since have -1 for each dot left of its rule's date, and 1 for each right of it.
	Before []int  `json:"before"`
	Since  []int  `json:"since"`
	Text   string `json:"text"`
}

const (
	markupRule  = `Never put raw markup like <img src=x onerror=alert(1)> in the email templates.`
	markupQuote = `please don't put raw markup like <img src=x onerror=alert(1)> in the email templates`
)

// servePage audits a planted history, and serves the page and the probe.
func servePage(t *testing.T) string {
	s := planted.NewScene(t)
	s.Write("AGENTS.md", "- Never force-push.\n- Use npm.\n- Indent with tabs.\n- Indent with spaces.\n- "+markupRule+"\n- Read [this](docs/"+strings.Repeat("long", 40)+".md).\n")
	for day := range 12 {
		s.Say("pi", planted.Day(7*day), "never force-push")
		s.Say("copilot", planted.Day(91+day), "From now on use yarn.")
	}
	s.Commit(planted.Day(90))
	s.Say("pi", planted.Day(100), markupQuote)
	s.Say("pi", planted.Day(101), markupQuote)
	s.Run("audit", "--html", "page.html")

	pages := http.NewServeMux()
	pages.HandleFunc("/probe.html", func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, "probe.html") })
	pages.Handle("/page.html", http.FileServer(http.Dir(s.Repo)))
	server := httptest.NewServer(pages)
	t.Cleanup(server.Close)
	return server.URL
}

func chromium(t *testing.T, dark bool, args ...string) string {
	t.Helper()
	scheme := map[bool]string{true: "0", false: "1"}[dark]
	args = append([]string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--user-data-dir=" + t.TempDir(), "--blink-settings=preferredColorScheme=" + scheme,
	}, args...)
	if os.Geteuid() == 0 {
		args = append([]string{"--no-sandbox"}, args...) // it does not start as root otherwise
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("CHROMIUM"), "chromium"), args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("run Chromium (install it, or name it in $CHROMIUM): %v\n%s", err, &stderr)
	}
	return string(out)
}

func measure(t *testing.T, address string, dark bool) (m measurements) {
	t.Helper()
	dom := chromium(t, dark, "--dump-dom", address+"/probe.html")
	_, encoded, _ := strings.Cut(regexp.MustCompile(`id="result">[^<]*`).FindString(dom), ">")
	result, err := url.PathUnescape(encoded)
	if err := cmp.Or(err, json.Unmarshal([]byte(result), &m)); err != nil {
		t.Fatalf("the probe gave no result: %v\n%s", err, dom)
	}
	return m
}

func TestAuditPage(t *testing.T) {
	address := servePage(t)
	for name, dark := range map[string]bool{"light": false, "dark": true} {
		t.Run(name, func(t *testing.T) {
			m := measure(t, address, dark)
			if dark != (m.Background < 0.5) || m.LeastContrast < 4.5 {
				t.Errorf("the background's luminance is %.2f, and the least contrast %.1f", m.Background, m.LeastContrast)
			}
			if m.Overflow > 0 {
				t.Errorf("the page is %d pixels wider than a phone", m.Overflow)
			}
			if m.Foreign > 0 || m.Requests > 0 || !strings.Contains(m.Text, markupRule) || !strings.Contains(m.Text, markupQuote) {
				t.Errorf("the user's markup did not stay text: %d elements, %d requests, in:\n%s", m.Foreign, m.Requests, m.Text)
			}
			if len(m.Before) == 0 || len(m.Since) == 0 || slices.Contains(m.Before, 1) || slices.Contains(m.Since, -1) {
				t.Errorf("dots lie on the wrong side of their rule's date: before %v, since %v", m.Before, m.Since)
			}
			if *screenshots != "" {
				chromium(t, dark, "--window-size=1000,2200", "--screenshot="+filepath.Join(*screenshots, name+".png"), address+"/page.html")
			}
		})
	}
}
