package config

import (
	"errors"
	"strings"
	"time"
	_ "time/tzdata" // Windows and small containers have no zone database
)

// UnmarshalText reads an IANA zone's name, "UTC" or "Local".
func (z *Timezone) UnmarshalText(text []byte) error {
	name := string(text)
	switch strings.ToLower(name) {
	case "", "local":
		name = "Local"
	case "utc", "z":
		name = "UTC"
	}
	location, err := time.LoadLocation(strings.ReplaceAll(name, " ", "_"))
	if err != nil {
		return errors.New("it must be Local, UTC or the name of an IANA zone, such as Europe/Berlin")
	}
	z.Location = location
	return nil
}

// UnmarshalText reads a day's English name, or at least its first three letters.
func (w *Weekday) UnmarshalText(text []byte) error {
	for day := time.Sunday; day <= time.Saturday; day++ {
		if len(text) >= 3 && strings.HasPrefix(strings.ToLower(day.String()), strings.ToLower(string(text))) {
			w.Weekday = day
			return nil
		}
	}
	return errors.New("it must be a day of the week, such as monday")
}
