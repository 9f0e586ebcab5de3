package push

import (
	"go.opentelemetry.io/otel/attribute"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	logs "go.opentelemetry.io/proto/otlp/logs/v1"

	"github.com/codex-exporter/codex-exporter/exporter"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/query/record"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
)

const eventName = "gen_ai.client.inference.operation.details"

// logRecord has the request's time, and as its observed time that of the first publication.
func logRecord(r *record.Record) *logs.LogRecord {
	api := agents.Provider(r.Agent, r.Model)
	if r.Provider != count.Unknown {
		api.Name = r.Provider
	}
	out := &logs.LogRecord{
		EventName: eventName, SeverityNumber: logs.SeverityNumber_SEVERITY_NUMBER_INFO,
		TimeUnixNano: uint64(r.Time.UnixNano()), ObservedTimeUnixNano: uint64(r.Published.UnixNano()),
		Attributes: exporter.OTLPAttributes(attribute.String("gen_ai.operation.name", api.Operation), attribute.String("gen_ai.provider.name", api.Name)),
	}
	for f := range r.Fields() {
		value := attributeValue(f)
		if value != nil && f.Name != "time" {
			out.Attributes = append(out.Attributes, &common.KeyValue{Key: record.AttributeName(f.Name), Value: value})
		}
	}
	return out
}

// attributeValue is nil for a field that is null or empty.
func attributeValue(f record.Field) *common.AnyValue {
	switch {
	case f.Kind == record.Integer:
		return &common.AnyValue{Value: &common.AnyValue_IntValue{IntValue: f.Integer}}
	case f.Kind == record.Number:
		return &common.AnyValue{Value: &common.AnyValue_DoubleValue{DoubleValue: f.Number}}
	case f.Kind == record.Flag:
		return &common.AnyValue{Value: &common.AnyValue_BoolValue{BoolValue: f.Flag}}
	case f.Text != "":
		return &common.AnyValue{Value: &common.AnyValue_StringValue{StringValue: f.Text}}
	}
	return nil
}
