package bank

import (
	"fmt"
	"io"
	"strings"
)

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
