package readersuite

import (
	"testing"

	"hmem-import/transcripts/internal/histtest"
)

func TestMain(m *testing.M) { histtest.Main(m) }
