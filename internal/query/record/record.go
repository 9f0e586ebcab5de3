// Package record is one request as it leaves the machine, by export or by OTLP.
package record

import (
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/internal/query"
)

// Record is a request's event, with what a warehouse needs to count it once.
type Record struct {
	ID      string `json:"id"`
	Version int64  `json:"version"`
	query.RequestEvent
	// Requests is 1, or 0 for an aggregate and for a retracted request.
	Requests int64 `json:"requests"`
	// CostNano is the cost as a whole number, whose sums are exact.
	CostNano *int64 `json:"cost_nano_usd"`
	// Estimated marks a cost at rates that no price list states.
	Estimated bool `json:"cost_estimated"`
	Retracted bool `json:"retracted"`
	// TooLow marks a request whose log may lack a part of the output.
	TooLow bool `json:"cost_too_low"`

	// Labels are the tags and the constant labels, under their names as fields.
	Labels map[string]string `json:"-"`
	// Published is when serve first published the request. It is never before the request.
	Published time.Time `json:"-"`
}

// New describes a record of the ledger.
func New(from *group.Record) *Record {
	r := &Record{
		ID: from.ID(), Version: from.Version, RequestEvent: query.NewRequestEvent(&from.Entry),
		Estimated: from.Price.Estimate, Retracted: from.Retracted, TooLow: from.Request.Unfinished,
		Labels: LabelsOf(from), Published: time.UnixMilli(max(from.Published, from.Time.UnixMilli())),
	}
	if !from.Retracted {
		r.Requests = from.Requests()
	}
	if from.Price.Priced {
		r.CostNano = new(int64(from.Price.Cost.Total()))
	}
	return r
}

// LabelsOf returns what a Record has as its Labels.
func LabelsOf(from *group.Record) map[string]string {
	labels := query.TagFields(from.Request.Tags)
	for name, value := range from.Labels {
		labels[LabelName(name, Names())] = value
	}
	return labels
}

// LabelName is a constant label's name among some fields: its own, unless one of them has that.
func LabelName(name string, fields []string) string {
	if slices.Contains(fields, name) {
		return "label." + name
	}
	return name
}

// Fields yields the fields that Names lists, and then the labels.
func (r *Record) Fields() iter.Seq[Field] {
	return func(yield func(Field) bool) {
		for i := range columns {
			if !yield(columns[i].of(r)) {
				return
			}
		}
		for _, name := range slices.Sorted(maps.Keys(r.Labels)) {
			if !yield(Field{Name: name, Text: r.Labels[name]}) {
				return
			}
		}
	}
}

// JSON returns the record as one flat object.
func (r *Record) JSON() ([]byte, error) {
	object, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	return query.WithFields(object, r.Labels), nil
}
