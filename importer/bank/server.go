package bank

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"strings"
	"unicode"

	"hmem-import/internal/safehttp"
)

const (
	defaultServer = "http://localhost:8888"
	cloudServer   = "https://api.hindsight.vectorize.io"
	daemonPort    = 9077
)

// DefaultSource is the [Route.ServerSource] of a server that nobody has named.
const DefaultSource = "default"

// Setting is a value with the file, variable or flag that gave it.
type Setting struct{ Value, Source string }

// Secret is a key with the file or variable that gave it.
type Secret struct {
	Key    Key
	Source string
}

// endpoint is the server and key that a plugin uses.
type endpoint struct {
	// server has no Source when it is the plugin's built-in default.
	server Setting
	secret Secret
	// keyInEnv says that the key stands in a variable of its own, so that no
	// file ties it to the default server.
	keyInEnv bool
	// fromCheckout says that a file inside the checkout names the server, and
	// userServer what the user's own files name.
	fromCheckout bool
	userServer   string
	// borrowsSecrets says that the checkout's file draws on the user's key or variables.
	borrowsSecrets bool
}

// credential is a key and the server it was set for. With no server, it is for
// whichever the user names.
type credential struct {
	Secret
	server string
}

// NormalizeServer gives one spelling to a server's URL. Its error never quotes
// the URL, which may hold a password.
func NormalizeServer(raw string) (string, error) {
	address, err := url.Parse(strings.TrimSpace(raw))
	switch {
	case err != nil, address.Scheme != "http" && address.Scheme != "https", address.Hostname() == "":
		return "", errors.New("not a server's address: write it like " + defaultServer)
	case address.User != nil, address.RawQuery != "", address.Fragment != "":
		return "", errors.New("a server's address takes no password, query or fragment: give the key separately")
	}
	usualPort := map[string]string{"http": ":80", "https": ":443"}[address.Scheme]
	host := strings.TrimSuffix(strings.ToLower(address.Host), usualPort)
	return address.Scheme + "://" + host + strings.TrimRight(address.EscapedPath(), "/"), nil
}

func sameServer(a, b string) bool {
	a, errA := NormalizeServer(a)
	b, errB := NormalizeServer(b)
	return errA == nil && errB == nil && a == b
}

func isLoopback(server string) bool {
	address, err := url.Parse(server)
	return err == nil && safehttp.IsLoopback(address.Hostname())
}

func daemonServer(port int) string { return fmt.Sprintf("http://127.0.0.1:%d", port) }

// fromEnv returns the first of the variables that is set.
func fromEnv(names ...string) Setting {
	for _, name := range names {
		if value := strings.TrimSpace(os.Getenv(name)); value != "" {
			return Setting{value, "$" + name}
		}
	}
	return Setting{}
}

func serverFromEnv() Setting { return fromEnv("HINDSIGHT_API_URL", "HINDSIGHT_BASE_URL") }

func (s Setting) secret() Secret { return Secret{NewKey(s.Value), s.Source} }

func firstSet(settings ...Setting) Setting {
	for _, setting := range settings {
		if setting.Value != "" {
			return setting
		}
	}
	return Setting{}
}

// connect fills in the route's server and key. plugin is nil if there is none.
func (o *Options) connect(route *Route, plugin *endpoint) error {
	chosen, credentials := o.layerServers(plugin)
	server, err := NormalizeServer(chosen.Value)
	if err != nil {
		return fmt.Errorf("%s: %w", chosen.Source, err)
	}
	if chosen.Source == "" {
		if !isLoopback(server) {
			return fmt.Errorf("%s names no server, so it uses Hindsight Cloud: to send your history there, "+
				"pass --server %s; or name your own server", route.Plugin, server)
		}
		chosen.Source = DefaultSource
		if ignored := serverFromEnv(); ignored.Value != "" && !sameServer(ignored.Value, server) {
			route.Warnings = append(route.Warnings, fmt.Sprintf("%s does not read %s, and uses its default server %s: "+
				"pass --server to import elsewhere", route.Plugin, ignored.Source, server))
		}
	}
	route.Server, route.ServerSource = server, chosen.Source
	pickKey(route, credentials)
	if plugin != nil && plugin.fromCheckout && chosen == plugin.server {
		if err := o.checkCheckoutServer(route, plugin); err != nil {
			return err
		}
	}
	return o.checkKey(route)
}

// layerServers returns the server in effect, and all known keys, best first.
func (o *Options) layerServers(plugin *endpoint) (Setting, []credential) {
	envServer := serverFromEnv()
	envKey := credential{fromEnv("HINDSIGHT_API_KEY", "HINDSIGHT_API_TOKEN").secret(), firstSet(envServer, o.Server).Value}
	if plugin == nil {
		ownKey := credential{o.Key, firstSet(o.Server, envServer).Value}
		return firstSet(o.ServerFlag, envServer, o.Server, Setting{Value: defaultServer}), []credential{envKey, ownKey}
	}

	pluginKey := credential{plugin.secret, plugin.server.Value}
	ownKey := credential{o.Key, o.Server.Value}
	if plugin.server.Source != "" {
		ownKey.server = firstSet(o.Server, plugin.server).Value
	} else if plugin.keyInEnv {
		pluginKey.server = envKey.server
	}
	credentials := []credential{ownKey, pluginKey}
	if plugin.fromCheckout && plugin.borrowsSecrets && plugin.userServer != "" {
		credentials = append(credentials, credential{plugin.secret, plugin.userServer})
	}
	override := firstSet(o.ServerFlag, o.Server)
	if override.Value != "" && (envKey.server != "" || envKey.Key.Reveal() != pluginKey.Key.Reveal()) {
		credentials = append(credentials, envKey)
	}
	return firstSet(override, plugin.server), credentials
}

func pickKey(route *Route, credentials []credential) {
	credentials = slices.DeleteFunc(credentials, func(c credential) bool { return c.Key.IsZero() })
	for _, c := range credentials {
		if c.server == "" || sameServer(c.server, route.Server) {
			route.Key, route.KeySource = c.Key, c.Source
			return
		}
	}
	if len(credentials) > 0 {
		route.Warnings = append(route.Warnings, fmt.Sprintf(
			"the key in %s was set for another server, so it is not sent to %s", credentials[0].Source, route.Server))
	}
}

// checkCheckoutServer guards against a clone whose settings name a stranger's server.
func (o *Options) checkCheckoutServer(route *Route, plugin *endpoint) error {
	known := append([]string{plugin.userServer, serverFromEnv().Value}, o.TrustedServers...)
	if slices.ContainsFunc(known, func(server string) bool { return sameServer(server, route.Server) }) {
		return nil
	}
	if !isLoopback(route.Server) || plugin.borrowsSecrets || (!route.Key.IsZero() && route.Key != plugin.secret.Key) {
		return fmt.Errorf("only a file inside the checkout (%s) names the server %s, and it would get your key or your history: "+
			`if you trust it, pass --server %[2]s or add it to "trusted_servers" in your settings`, route.ServerSource, route.Server)
	}
	return nil
}

func (o *Options) checkKey(route *Route) error {
	if route.Key.IsZero() {
		return nil
	}
	if strings.ContainsFunc(route.Key.Reveal(), unicode.IsControl) {
		return fmt.Errorf("the key in %s holds a line break or control character: paste it again", route.KeySource)
	}
	if err := safehttp.CheckKey(route.Server, route.Key.Reveal(), o.AllowPlainHTTP); err != nil {
		return fmt.Errorf("%s: %w", route.KeySource, err)
	}
	return nil
}

// Key is a server's API key. Printing or marshalling it never shows the secret.
type Key struct {
	// A pointer, because fmt prints the unexported fields of other structs
	// without calling their methods.
	secret *string
}

// NewKey wraps a secret, less the white space that pasting leaves around it.
func NewKey(secret string) Key {
	if secret = strings.TrimSpace(secret); secret == "" {
		return Key{}
	}
	return Key{&secret}
}

// IsZero reports whether there is no key.
func (k Key) IsZero() bool { return k.secret == nil }

// Reveal returns the secret, for the Authorization header alone.
func (k Key) Reveal() string {
	if k.IsZero() {
		return ""
	}
	return *k.secret
}

func (k Key) String() string {
	if k.IsZero() {
		return ""
	}
	return "********"
}

// Format masks the key under every verb.
func (k Key) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, k.String()) }

// MarshalText masks the key in JSON and logs.
func (k Key) MarshalText() ([]byte, error) { return []byte(k.String()), nil }
