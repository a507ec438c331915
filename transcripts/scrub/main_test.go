package scrub_test

import (
	"testing"

	"hmem-import/transcripts/internal/histtest"
)

func TestMain(m *testing.M) { histtest.Main(m) }
