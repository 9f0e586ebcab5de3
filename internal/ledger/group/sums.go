package group

import (
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/saturate"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Sums adds up a group's requests by day and by all labels but the turn.
type Sums struct {
	zone     *time.Location
	sums     []count.Sum
	indexOf  map[sumKey]int
	sessions map[usage.Session]*usage.Session

	// These belong to the last entry. The next one usually has the same session, day and labels.
	logged, shared *usage.Session
	dayStart       time.Time
	dayEnd         time.Time
	key            sumKey
	index          int
}

type sumKey struct {
	session          *usage.Session
	home, day        int64
	labels           usage.Request
	miss             string
	priced, estimate bool
	credited, custom bool
}

// NewSums returns empty sums. They use the memory of the last ones that were encoded.
func (r *Reader) NewSums() *Sums { return &Sums{zone: r.view.Zone, sums: r.sums[:0]} }

// Add takes an entry of any kind.
func (s *Sums) Add(e *count.Entry) {
	if e.Kind != usage.KindRequest || s.tooMany() {
		return
	}
	key := s.keyOf(e)
	if key != s.key {
		index, known := s.indexOf[key]
		if !known {
			index = s.begin(key, e)
		}
		s.key, s.index = key, index
	}
	sum := &s.sums[s.index]
	sum.Entries++
	sum.Request.Tokens = sum.Request.Tokens.Add(e.Request.Tokens)
	sum.Request.WebSearches += e.Request.WebSearches
	sum.Price.Cost = sum.Price.Cost.Add(e.Price.Cost)
	sum.Miss.Tokens += e.Miss.Tokens
	sum.Miss.Cost = saturate.Add(sum.Miss.Cost, e.Miss.Cost)
	if e.Time.Before(sum.Time) {
		sum.Time = e.Time
	}
	if e.Time.After(sum.Last) {
		sum.Last = e.Time
	}
}

func (s *Sums) keyOf(e *count.Entry) sumKey {
	if e.Session != s.logged {
		if s.sessions == nil {
			s.sessions = map[usage.Session]*usage.Session{}
			s.indexOf = map[sumKey]int{}
		}
		if s.sessions[*e.Session] == nil {
			s.sessions[*e.Session] = e.Session
		}
		s.logged, s.shared = e.Session, s.sessions[*e.Session]
	}
	if e.Time.Before(s.dayStart) || !e.Time.Before(s.dayEnd) {
		// A change of time zone does no harm: whoever reads a sum checks that its times lie in one period.
		year, month, day := e.Time.In(s.zone).Date()
		s.dayStart = time.Date(year, month, day, 0, 0, 0, 0, s.zone)
		s.dayEnd = time.Date(year, month, day+1, 0, 0, 0, 0, s.zone)
	}
	key := sumKey{
		session: s.shared, home: e.HomeID, day: s.dayStart.Unix(), labels: e.Request,
		miss: e.Miss.Cause, priced: e.Price.Priced, estimate: e.Price.Estimate, credited: e.Rates.Credits.Known, custom: e.Rates.Custom,
	}
	key.labels.Tokens = usage.Tokens{}
	key.labels.WebSearches = 0
	key.labels.ContextWindow, key.labels.ContextUsed = 0, 0
	return key
}

func (s *Sums) begin(key sumKey, e *count.Entry) (index int) {
	sum := count.Sum{Entry: count.Entry{HomeID: key.home, Miss: count.Miss{Cause: key.miss}}, Last: e.Time}
	sum.Event = usage.Event{Kind: usage.KindRequest, Time: e.Time, Session: key.session, Request: key.labels}
	sum.Rates.Priced = key.priced
	sum.Rates.Estimate = key.estimate
	sum.Rates.Credits.Known = key.credited
	sum.Rates.Custom = key.custom
	s.indexOf[key] = len(s.sums)
	s.sums = append(s.sums, sum)
	return len(s.sums) - 1
}

// mostSums bounds the sums of one group. A group with more, such as a log with a million models, has none stored.
const mostSums = 4096

// Encode returns the sums as records, and uses them up. It reports false if they were too many.
func (r *Reader) Encode(s *Sums) (records []byte, complete bool) {
	if s.tooMany() {
		return nil, false
	}
	r.encoder.Reset()
	for i := range s.sums {
		r.encoder.Sum(&s.sums[i])
	}
	r.sums = s.sums
	return slices.Clone(r.encoder.Bytes()), true
}

func (s *Sums) tooMany() bool { return len(s.sums) > mostSums }
