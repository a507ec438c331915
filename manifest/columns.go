package manifest

import (
	"database/sql/driver"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
)

// millis stores a time as Unix milliseconds, and the zero time as 0.
type millis struct{ at *time.Time }

func (m millis) Value() (driver.Value, error) {
	if m.at.IsZero() {
		return int64(0), nil
	}
	return m.at.UnixMilli(), nil
}

func (m millis) Scan(column any) error {
	*m.at = time.Time{}
	if n, ok := column.(int64); ok && n != 0 {
		*m.at = time.UnixMilli(n).UTC()
	}
	return nil
}

// asJSON stores what its pointer points to as JSON text.
type asJSON struct{ pointer any }

func (j asJSON) Value() (driver.Value, error) {
	encoded, err := json.Marshal(j.pointer, json.Deterministic(true))
	return string(encoded), err
}

func (j asJSON) Scan(column any) error {
	text, ok := column.(string)
	if !ok {
		return fmt.Errorf("found %T in place of JSON text", column)
	}
	return json.Unmarshal([]byte(text), j.pointer)
}
