package reconcile

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	ours "github.com/codex-exporter/codex-exporter/internal/query/record"
)

// resourceLogs is a part of OTLP's JSON, as the Collector's file exporter writes it.
type resourceLogs struct {
	ScopeLogs []struct {
		Scope      struct{ Name string }
		LogRecords []logRecord
	}
}

type logRecord struct {
	TimeUnixNano cell
	Attributes   []struct {
		Key   string
		Value struct{ StringValue, IntValue, BoolValue cell }
	}
}

// addLogs passes over the logs of other programs, which may share the Collector.
func (rs *records) addLogs(all []resourceLogs) error {
	rs.start()
	for _, resource := range all {
		for _, scope := range resource.ScopeLogs {
			if scope.Scope.Name != ours.Scope {
				continue
			}
			for i := range scope.LogRecords {
				if err := rs.add(scope.LogRecords[i].row()); err != nil {
					return fmt.Errorf("log record %d: %w", i+1, err)
				}
			}
		}
	}
	return nil
}

func (l *logRecord) row() *row {
	attributes := make(map[string]cell, len(l.Attributes))
	for _, a := range l.Attributes {
		attributes[a.Key] = cmp.Or(a.Value.StringValue, a.Value.IntValue, a.Value.BoolValue)
	}
	field := func(name string) cell { return attributes[ours.AttributeName(name)] }
	r := &row{
		ID: field("id"), Version: field("version"), Time: l.TimeUnixNano,
		Agent: field("agent"), Provider: field("provider"), Model: field("model"), Tier: field("tier"),
		Fallback: field("fallback"), Aggregate: field("aggregate"),
		InputTokens: field("input_tokens"), OutputTokens: field("output_tokens"),
		RecordCached: field("cached_input_tokens"), RecordCacheWrite: field("cache_write_input_tokens"),
	}
	if nanos, err := strconv.ParseInt(string(l.TimeUnixNano), 10, 64); err == nil {
		r.Time = cell(time.Unix(0, nanos).UTC().Format(time.RFC3339Nano))
	}
	return r
}
