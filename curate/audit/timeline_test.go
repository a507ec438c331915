package audit

import (
	"strings"
	"testing"
	"time"
)

func TestTicksFallOnTheCalendar(t *testing.T) {
	from := time.Date(2025, time.March, 10, 15, 0, 0, 0, time.Local)
	for days, want := range map[int]string{
		4:    "11 Mar, 12 Mar, 13 Mar, 14 Mar",
		100:  "Apr 2025, May 2025, Jun 2025",
		400:  "Apr 2025, Jul 2025, Oct 2025, Jan 2026, Apr 2026",
		1500: "Jan 2026, Jan 2027, Jan 2028, Jan 2029",
	} {
		var labels []string
		for _, tick := range ticksBetween(from, from.AddDate(0, 0, days)) {
			labels = append(labels, tick.Label)
		}
		if got := strings.Join(labels, ", "); got != want {
			t.Errorf("%d days: got %s, want %s", days, got, want)
		}
	}
}
