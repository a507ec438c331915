package model

import (
	"strings"
	"testing"
)

func TestFrameNotation(t *testing.T) {
	for _, c := range []struct {
		frame, text string
		want        bool
	}{
		{"1 ^ <use> <tool>", "ok, use yarn", true},
		{"1 ^ <use> <tool>", "they use yarn", false},
		{"1 cats|dogs * <tool>", "dogs like to chew yarn", true},
		{"1 cats|dogs * <tool>", "dogs bark, yarn", false},
		{"1 cats|dogs * <tool>", "dogs a b c d e yarn", false},
		{"1 cats|dogs ** <tool>", "dogs a b c, d e yarn", true},
	} {
		s, steps, got := Read(c.text), parseFrame(strings.Fields(c.frame)).steps, false
		for at := range s.Spans {
			got = got || fitsAt(&s, steps, at)
		}
		if got != c.want {
			t.Errorf("%q in %q: %v", c.frame, c.text, got)
		}
	}
}
