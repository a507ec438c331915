//go:build e2e

package e2e

import (
	"os"
	"testing"

	"hmem-import/cmd/internal/e2e/harness"
)

func TestMain(m *testing.M) {
	os.Exit(harness.Main(m))
}
