package testkit

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Main runs a package's tests in UTC, and with scratch folders whose paths hold no
// link, which on macOS they do. Call it from TestMain where tests compare dates or paths.
func Main(m *testing.M) {
	time.Local = time.UTC
	scratch, err := filepath.EvalSymlinks(os.TempDir())
	if err == nil {
		err = os.Setenv("TMPDIR", scratch)
	}
	if err != nil {
		panic(err)
	}
	m.Run()
}
