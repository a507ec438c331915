package app

import "fmt"

// UsageError is a mistake in what the user asked for.
type UsageError struct{ error }

// UsageErrorf formats a [UsageError].
func UsageErrorf(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }

// PartialError means that some sessions, documents or entries failed while the
// rest were done.
type PartialError struct{ error }

// PartialErrorf formats a [PartialError].
func PartialErrorf(format string, args ...any) error {
	return PartialError{fmt.Errorf(format, args...)}
}
