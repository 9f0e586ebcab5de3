package ledger

import (
	"time"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Entry is a fact as it counts: once, with its labels filled in and its price.
// Only the fields of its Kind are valid, and only while it is being handed over.
type Entry struct {
	// Kind is never KindSession.
	Kind usage.Kind
	Time time.Time
	// Home is the home's label.
	Home string
	// Path is the log's, if it is on disk.
	Path string
	// Session has its Root and Role set, and its Project as the settings want it.
	// It is the same pointer for a run of entries, and may be kept.
	Session *usage.Session

	// Request has its Model, Tier and Effort set. Its Tokens are what this entry adds,
	// and it is an Aggregate whenever the entry adds no request.
	Request usage.Request
	// Final says that histograms should now observe the request, at its Whole size.
	Final bool
	Whole usage.Tokens
	// Price is by the current table. Booked is what counters keep; see View.AsServed.
	Price, Booked Charge

	Turn       usage.Turn
	ToolCall   usage.ToolCall
	Compaction usage.Compaction
	RateLimit  usage.RateLimit
	Content    usage.Content

	// MaxLabelValues is the cap that applies to this entry's labels.
	MaxLabelValues int
}

// Charge is the cost of an entry. All of it is zero for unpriced usage.
type Charge struct {
	Priced bool
	// Estimate marks rates from a default multiplier or a stand-in model.
	Estimate bool
	// Cost is what the entry adds, and Whole the cost of Entry.Whole.
	Cost  pricing.Cost
	Whole pricing.NanoUSD
}

// Consumer sums entries.
type Consumer interface {
	// Reset says that all entries will come again from the first.
	Reset()
	Add(*Entry)
}

// View is the settings through which facts become entries.
type View struct {
	Prices         *pricing.Table
	FallbackModel  string
	Project        config.ProjectMode
	MaxLabelValues int
	// AsServed gives facts that serve has exposed the labels and the Booked
	// price that they had then. Otherwise Booked equals Price.
	AsServed bool
}

// NewView takes a view's settings from the config.
func NewView(c *config.Config, prices *pricing.Table) View {
	return View{Prices: prices, FallbackModel: c.FallbackModel, Project: c.Labels.Project, MaxLabelValues: c.Metrics.MaxLabelValues}
}

// The label values that stand for what a log does not say.
const (
	standardTier = "standard"
	unknown      = "unknown"
)
