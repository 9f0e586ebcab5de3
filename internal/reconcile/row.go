package reconcile

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/internal/text/jsonscan"
)

// row is the fields that are read of a line of CSV or an object of JSON. The tags name the columns too.
type row struct {
	Model       cell `json:"model"`
	InputTokens cell `json:"input_tokens"`
	// Output includes reasoning, and input both cache counts, on either side.
	OutputTokens cell `json:"output_tokens"`

	// These are OpenAI's.
	Start       cell `json:"start_time"`
	End         cell `json:"end_time"`
	StartISO    cell `json:"start_time_iso"`
	EndISO      cell `json:"end_time_iso"`
	Requests    cell `json:"num_model_requests"`
	Cached      cell `json:"input_cached_tokens"`
	CacheWrite  cell `json:"input_cache_write_tokens"`
	ServiceTier cell `json:"service_tier"`
	Project     cell `json:"project_id"`
	User        cell `json:"user_id"`
	Key         cell `json:"api_key_id"`
	Batch       cell `json:"batch"`

	// These are a record's.
	ID               cell `json:"id"`
	Version          cell `json:"version"`
	Time             cell `json:"time"`
	Agent            cell `json:"agent"`
	Provider         cell `json:"provider"`
	Tier             cell `json:"tier"`
	Fallback         cell `json:"fallback"`
	Aggregate        cell `json:"aggregate"`
	RecordCached     cell `json:"cached_input_tokens"`
	RecordCacheWrite cell `json:"cache_write_input_tokens"`
}

// cell is a value as text. It is empty for one that is missing or null.
type cell string

func (c *cell) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		var s jsonscan.Scanner
		s.Reset(text)
		text = s.Text()
	}
	*c = newCell(string(text))
	return nil
}

func newCell(text string) cell {
	text = strings.TrimSpace(text)
	// A spreadsheet is kept from converting a value by ="…" or a leading apostrophe.
	if strings.HasPrefix(text, `="`) {
		text = strings.Trim(text[1:], `"`)
	}
	text = strings.TrimPrefix(text, "'")
	for _, blank := range [...]string{"null", "none", "nan", "n/a", "na"} {
		if strings.EqualFold(text, blank) {
			return ""
		}
	}
	return cell(text)
}

// values reads cells, and keeps the first fault.
type values struct{ err error }

func (v *values) check(column string, c cell, err error) {
	switch {
	case err == nil, v.err != nil:
	case c == "":
		v.err = fmt.Errorf("%s is missing", column)
	default:
		v.err = fmt.Errorf("%s is %.40q; %w", column, c, err)
	}
}

func (v *values) count(column string, c cell) int64 {
	n, err := parseCount(string(c))
	v.check(column, c, err)
	return n
}

// optionalCount gives 0 for an empty cell.
func (v *values) optionalCount(column string, c cell) int64 {
	if c == "" {
		return 0
	}
	return v.count(column, c)
}

func (v *values) flag(column string, c cell) bool {
	if c == "" {
		return false
	}
	set, err := human.Bool(string(c))
	v.check(column, c, err)
	return set
}

// time falls back on a second column, which holds the same time in another form.
func (v *values) time(column string, c, other cell) time.Time {
	t, err := parseTime(string(c))
	if err != nil {
		if t, otherErr := parseTime(string(other)); otherErr == nil {
			return t
		}
	}
	v.check(column, c, err)
	return t
}

var (
	scientific = regexp.MustCompile(`^\d[.,]?(\d*)[eE]\+?(\d+)$`)
	// pointGrouped matches 11.512. A count is whole, so that cannot be a fraction; 11.000 could be 11.
	pointGrouped = regexp.MustCompile(`^[1-9]\d{0,2}\.\d{3}$`)
	errRounded   = errors.New("a spreadsheet has rounded it; format the column as a plain number, or use the file as it was downloaded")
)

func parseCount(text string) (int64, error) {
	n, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), 10, 64)
	if err != nil {
		n, err = parseFormatted(text)
	}
	if err == nil && n < 0 {
		return 0, errors.New("it must be 0 or more")
	}
	return n, err
}

func parseFormatted(text string) (int64, error) {
	if parts := scientific.FindStringSubmatch(text); parts != nil {
		exponent, err := strconv.Atoi(parts[2])
		if err != nil || len(parts[1]) < exponent {
			return 0, errRounded
		}
	}
	if pointGrouped.MatchString(text) && !strings.HasSuffix(text, ".000") {
		text = strings.Replace(text, ".", "", 1)
	}
	return human.Integer(text)
}

// parseTime reads Unix seconds, or a date with or without a time. One with no zone is in UTC.
func parseTime(text string) (time.Time, error) {
	t, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "T", 1))
	if err != nil {
		t, err = parseOtherTime(text)
	}
	if err == nil && (t.Year() < 2000 || t.Year() > 2200) {
		return t, errNotTime
	}
	return t.UTC(), err
}

var (
	errNotTime = errors.New("it must be Unix seconds, or a time such as 2026-07-30T14:00:00Z")
	clock      = regexp.MustCompile(`(?i)[ T](\d?\d:\d\d[\d:.]*( ?[AP]M)?)( UTC)?$`)
)

// leastMillis tells the milliseconds that pandas writes from seconds, as which it would be the year 5138.
const leastMillis = 1e11

func parseOtherTime(text string) (time.Time, error) {
	seconds, err := parseCount(text)
	if err == nil && seconds >= leastMillis {
		return time.UnixMilli(seconds), nil
	}
	if err == nil || errors.Is(err, errRounded) {
		return time.Unix(seconds, 0), err
	}
	for _, layout := range []string{"2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07"} {
		if t, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return t, nil
		}
	}
	timeOfDay := "0:00"
	if parts := clock.FindStringSubmatch(text); parts != nil {
		text = strings.TrimSuffix(text, parts[0])
		timeOfDay = strings.ToUpper(strings.ReplaceAll(parts[1], " ", ""))
	}
	day, err := human.Date(text)
	if err != nil && !errors.Is(err, human.ErrNotDate) {
		return day, err
	}
	for _, layout := range []string{"15:04:05", "15:04", "3:04:05PM", "3:04PM"} {
		t, clockErr := time.Parse(layout, timeOfDay)
		if err == nil && clockErr == nil {
			return t.AddDate(day.Year(), int(day.Month())-1, day.Day()-1), nil
		}
	}
	return day, errNotTime
}
