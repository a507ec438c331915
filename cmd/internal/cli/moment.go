package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// moment is an instant, or a whole day, as typed.
type moment struct{ start, end time.Time }

// UnmarshalText reads a date, a time or an age. Without a zone it is local time.
func (m *moment) UnmarshalText(text []byte) error {
	value := string(text)
	if day, err := time.ParseInLocation(time.DateOnly, value, time.Local); err == nil {
		*m = moment{start: day, end: day.AddDate(0, 0, 1).Add(-time.Nanosecond)}
		return nil
	}
	for _, layout := range []string{time.RFC3339Nano, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateTime, "2006-01-02 15:04"} {
		if at, err := time.ParseInLocation(layout, value, time.Local); err == nil {
			*m = moment{start: at, end: at}
			return nil
		}
	}
	age, err := parseAge(value)
	if err != nil {
		return fmt.Errorf("%q is not a time: write 2026-03-01, 2026-03-01T09:30:00Z, or an age such as 36h, 30d or 8w", value)
	}
	at := time.Now().Add(-age)
	*m = moment{start: at, end: at}
	return nil
}

func parseAge(value string) (time.Duration, error) {
	const day = 24 * time.Hour
	for suffix, unit := range map[string]time.Duration{"h": time.Hour, "d": day, "w": 7 * day} {
		if number, ok := strings.CutSuffix(value, suffix); ok {
			n, err := strconv.ParseUint(number, 10, 13)
			return time.Duration(n) * unit, err
		}
	}
	return 0, errors.New("no unit")
}
