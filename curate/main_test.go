package curate

import (
	"testing"

	"hmem-import/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }
