package app

import (
	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Count writes a number with its noun: "1 session", "1,240 sessions".
func Count(n int, noun string) string { return english.Plural(n, noun, "") }

// Thousands writes a number with commas.
func Thousands(n int) string { return humanize.Comma(int64(n)) }

// ByteSize writes a size to three digits: "32.8 kB".
func ByteSize(n int) string { return humanize.BytesN(uint64(n), 3) }
