// Package notify tells a command or a webhook when a budget or a quota passes a level, and when a full quota resets.
package notify

import (
	"fmt"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/budget"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/query"
)

const (
	// activeFor keeps the first start from telling of every old session.
	activeFor = 24 * time.Hour
	// These topics are stored, as are the levels.
	fullTopic    = "full"
	reserveTopic = "reserve"
)

// notice is one thing to tell. remember marks it as told.
type notice struct {
	text     string
	remember func(budget.Memory)
}

// readLimits includes the budgets of the sessions that are in use.
func readLimits(view View, now time.Time) ([]query.Limit, error) {
	l, err := view.OpenLedger()
	if err != nil {
		return nil, err
	}
	defer l.Close()
	limits, err := query.ReadLimits(l, view.Config, now)
	if err != nil || view.Config.Budgets.Session == 0 {
		return limits, err
	}
	var active []count.SessionID
	err = l.Facts.Sums(ledger.Selection{Start: now.Add(-activeFor)}, func(e *count.Sum) {
		top := count.RootOf(e.Session)
		if top.ID != count.Unknown && !slices.Contains(active, top) {
			active = append(active, top)
		}
	})
	if err != nil {
		return nil, err
	}
	for _, top := range active {
		limit, err := query.ReadSessionBudget(l, view.Config.Budgets, top)
		if err != nil {
			return nil, err
		}
		limits = append(limits, limit)
	}
	return limits, nil
}

// next returns the first thing about a limit that has yet to be told, or nil.
func next(l query.Limit, levels []float64, told budget.Memory, now time.Time) *notice {
	if hasReset(l, told, now) {
		return &notice{"Quota has reset: " + l.Describe(now), func(m budget.Memory) {
			for _, topic := range append(levelTopics(levels), fullTopic, reserveTopic) {
				delete(m, budget.Key(l, topic))
			}
		}}
	}
	tell := func(heading, topic string) *notice {
		return &notice{heading + l.Describe(now), func(m budget.Memory) { m.Put(l, topic, now) }}
	}
	kind := "Budget"
	if l.Quota != nil {
		kind = "Quota"
	}
	for i, topic := range levelTopics(levels) {
		if l.Passed(levels[i]) && !told.Has(l, topic, now) {
			return tell(kind+" passed "+topic+": ", topic)
		}
	}
	switch {
	case l.Quota == nil:
	case l.Spent() && !l.Passed(100) && !told.Has(l, reserveTopic, now):
		return tell("Quota reserve reached: ", reserveTopic)
	case isFull(l) && !told.Has(l, fullTopic, now):
		// There is nothing to say now, whatever the levels are, but its reset will be news.
		return &notice{remember: tell("", fullTopic).remember}
	}
	return nil
}

func levelTopics(levels []float64) (topics []string) {
	for _, level := range levels {
		topics = append(topics, fmt.Sprintf("%g%%", level))
	}
	return topics
}

func isFull(l query.Limit) bool { return l.Spent() || l.Passed(100) }

// hasReset also knows an early reset: by a new end, or by a fall that no stale reading explains.
func hasReset(l query.Limit, told budget.Memory, now time.Time) bool {
	if l.Quota == nil || isFull(l) {
		return false
	}
	full, wasFull := told[budget.Key(l, fullTopic)]
	return wasFull && (!told.Has(l, fullTopic, now) || l.Quota.Used < full.Used/2)
}
