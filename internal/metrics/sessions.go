package metrics

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/codex-exporter/codex-exporter/exporter"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/usage"
)

const activeFor = 5 * time.Minute

// session is kept for every session, so that one which comes back resumes at its full total.
type session struct {
	Info *usage.Session
	// Active and Asked are the times of its last entry and last request, in Unix milliseconds.
	Active, Asked int64
	// ContextUsed is 0 if the window is not known.
	ContextUsed float64
	Models      []sessionSums
}

type sessionSums struct {
	Key            modelKey
	Tokens         byKind
	Cost, Requests counter
	Polling        counter
	Sizes          histogram
}

func (s *session) add(e *count.Publication, sizes *exporter.Metric) {
	at := e.Time.UnixMilli()
	s.describe(e.Session)
	s.Active = max(s.Active, at)
	if e.Kind != usage.KindRequest {
		return
	}
	r := &e.Request
	sums := s.sumsOf(modelKey{r.Model, r.Fallback})
	sums.Tokens.add(e.Time, tokensByKind(&r.Tokens))
	sums.Requests.add(e.Requests(), e.Time)
	if r.Polling {
		sums.Polling.add(e.Requests(), e.Time)
	}
	if e.Price.Priced {
		sums.Cost.add(int64(e.Price.Cost.Total()), e.Time)
	}
	used := r.ContextUsed
	if e.Final {
		used = e.Whole.Total()
		sums.Sizes.observe(sizes, used, perToken, e.Time)
	}
	if used > 0 && r.ContextWindow > 0 && at >= s.Asked {
		s.Asked, s.ContextUsed = at, float64(used)/float64(r.ContextWindow)
	}
}

// describe prefers the main role, since some agents log a subagent under its parent's id.
func (s *session) describe(info *usage.Session) {
	if s.Info == nil || info.Role == usage.RoleMain || s.Info.Role != usage.RoleMain {
		s.Info = info
	}
}

func (s *session) sumsOf(key modelKey) *sessionSums {
	for i := len(s.Models) - 1; i >= 0; i-- {
		if s.Models[i].Key == key {
			return &s.Models[i]
		}
	}
	s.Models = append(s.Models, sessionSums{Key: key})
	return &s.Models[len(s.Models)-1]
}

type rankedSession struct {
	query.Origin
	*session
}

func newestFirst(a, b rankedSession) int {
	if a.Active != b.Active {
		return cmp.Compare(b.Active, a.Active)
	}
	return cmp.Or(cmp.Compare(a.Info.ID, b.Info.ID), cmp.Compare(a.Home, b.Home), cmp.Compare(a.Agent, b.Agent))
}

func (t *Totals) collectSessions(b *Builder, now time.Time) {
	var recent []rankedSession
	limit, oldest := t.config.Metrics.Sessions, int64(0)
	for o, h := range t.homes {
		active := 0
		for _, s := range h.Sessions {
			if time.UnixMilli(s.Active).Sub(now).Abs() < activeFor {
				active++
			}
			if limit == 0 || s.Active < oldest {
				continue
			}
			// Cutting the list now and then keeps a scrape quick with tens of thousands of sessions.
			recent = append(recent, rankedSession{o, s})
			if len(recent)/2 > limit {
				slices.SortFunc(recent, newestFirst)
				recent, oldest = recent[:limit], recent[limit-1].Active
			}
		}
		b.Family("codex.usage.active_sessions").Set(float64(active), o.Agent, o.Home)
	}
	slices.SortFunc(recent, newestFirst)
	for _, s := range recent[:min(limit, len(recent))] {
		s.collect(b)
	}
}

func (s rankedSession) collect(b *Builder) {
	info := s.Info
	b.Family("codex.usage.session.info").Set(1, s.Agent, s.Home, info.ID,
		info.Root, info.Parent, info.Project, string(info.Role), info.Originator, info.Version)
	b.Family("codex.usage.session.last_activity.timestamp").Set(float64(s.Active)/1000, s.Agent, s.Home, info.ID)
	if s.ContextUsed > 0 {
		b.Family("codex.usage.session.context_used").Set(s.ContextUsed, s.Agent, s.Home, info.ID)
	}
	for i := range s.Models {
		m := &s.Models[i]
		labels := []string{s.Agent, s.Home, info.ID, m.Key.Model, strconv.FormatBool(m.Key.Fallback)}
		m.Tokens.collect(b.Family("codex.usage.session.tokens"), perToken, labels...)
		m.Cost.collectUSD(b.Family("codex.usage.session.cost.usd"), labels...)
		m.Requests.collect(b.Family("codex.usage.session.requests"), labels...)
		m.Polling.collect(b.Family("codex.usage.session.polling_requests"), labels...)
		b.Family("codex.usage.session.request_tokens").distribution(&m.Sizes, labels...)
	}
}
