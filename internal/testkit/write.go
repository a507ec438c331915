package testkit

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// resultDelay is how long every tool takes.
const resultDelay = 500 * time.Millisecond

// quote writes text as a JSON string. The writers use templates and not structs
// because the order of the fields is part of what they imitate.
func quote(text string) []byte {
	quoted, _ := jsontext.AppendQuote(nil, text) // invalid UTF-8 is replaced
	return quoted
}

func iso(at time.Time) string { return at.UTC().Format("2006-01-02T15:04:05.000Z") }

// uuidOf returns an id that looks random and depends only on n.
func uuidOf(n uint64) string {
	random := rand.New(rand.NewPCG(n, 1))
	a, b := random.Uint64(), random.Uint64()
	return fmt.Sprintf("%08x-%04x-4%03x-8%03x-%012x", a>>32, a>>16&0xffff, a&0xfff, b>>52, b&(1<<48-1))
}

// arguments returns a call's arguments under one agent's names for them.
func (c *Call) arguments(path, before, after string) string {
	switch c.Tool {
	case "bash":
		return fmt.Sprintf(`{"command":%s}`, quote(c.Target))
	case "edit":
		return fmt.Sprintf(`{%q:%s,%q:%s,%q:%s}`, path, quote(c.Target), before, quote(c.Old), after, quote(c.New))
	}
	return fmt.Sprintf(`{%q:%s}`, path, quote(c.Target))
}

func writeFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o600)
}
