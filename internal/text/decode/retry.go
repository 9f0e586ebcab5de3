package decode

import (
	"net/http"
	"strconv"
	"time"
)

// RetryAfter reads the HTTP header of that name: a number of seconds, or a date. Anything else is no wait.
func RetryAfter(text string) time.Duration {
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	date, _ := http.ParseTime(text) // The zero time is long past.
	return max(time.Until(date), 0)
}
