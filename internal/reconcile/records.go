package reconcile

import (
	"cmp"
	"errors"
	"strings"
	"time"
	"unique"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/usage"
)

// records holds the highest version of each record.
type records struct{ newest map[string]record }

type record struct {
	version, millis int64
	tokens          usage.Tokens
	labels          unique.Handle[labels]
}

type labels struct {
	agent, model, provider, tier string
	fallback, aggregate          bool
}

func (rs *records) start() {
	if rs.newest == nil {
		rs.newest = map[string]record{}
	}
}

func (rs *records) add(r *row) error {
	if r.ID == "" {
		return errors.New("id is missing")
	}
	var v values
	if scientific.MatchString(string(r.ID)) && strings.Contains(string(r.ID), "+") {
		v.check("id", r.ID, errRounded)
	}
	next := record{
		version: v.count("version", r.Version), millis: v.time("time", r.Time, "").UnixMilli(),
		tokens: usage.Tokens{
			Input: v.count("input_tokens", r.InputTokens), Output: v.count("output_tokens", r.OutputTokens),
			CachedInput: v.count("cached_input_tokens", r.RecordCached), CacheWrite: v.optionalCount("cache_write_input_tokens", r.RecordCacheWrite),
		},
		labels: unique.Make(labels{
			agent: string(r.Agent), model: cmp.Or(string(r.Model), count.Unknown), provider: cmp.Or(string(r.Provider), count.Unknown), tier: string(r.Tier),
			fallback: v.flag("fallback", r.Fallback), aggregate: v.flag("aggregate", r.Aggregate),
		}),
	}
	held, known := rs.newest[string(r.ID)]
	// Two machines can give one version to two states of a request that was still growing.
	if !known || cmp.Or(cmp.Compare(next.version, held.version), cmp.Compare(next.tokens.Total(), held.tokens.Total())) > 0 {
		rs.newest[strings.Clone(string(r.ID))] = next
	}
	return v.err
}

// each gives the records as a ledger would. One with no tokens has been retracted.
func (rs *records) each(visit func(*count.Sum)) {
	var session usage.Session
	e := count.Entry{Event: usage.Event{Kind: usage.KindRequest, Session: &session}}
	for _, r := range rs.newest {
		if r.tokens.Total() == 0 {
			continue
		}
		l := r.labels.Value()
		session.Agent = l.agent
		e.Time = time.UnixMilli(r.millis)
		e.Request = usage.Request{Model: l.model, Provider: l.provider, Tier: l.tier, Fallback: l.fallback, Aggregate: l.aggregate, Tokens: r.tokens}
		visit(new(count.SumOf(&e)))
	}
}
