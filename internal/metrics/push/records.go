package push

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	collector "go.opentelemetry.io/proto/otlp/collector/logs/v1"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	logs "go.opentelemetry.io/proto/otlp/logs/v1"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/internal/query/record"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

// maxRecords is the most records in a request, which then has about 500 kB before compression.
const maxRecords = 500

// Outbox is the ledger of a running serve, as far as the sending of records needs it.
type Outbox interface {
	Ready() <-chan struct{}
	Refresh(context.Context)
	// OpenLedger returns what has been committed, to be read and closed.
	OpenLedger() (*ledger.Ledger, error)
	// MarkSent stores the cursor.
	MarkSent(context.Context, ledger.Cursor) error
	// CountRecords is told how many records the endpoint took, how many it will never take, and how many must be sent again.
	CountRecords(accepted, rejected, deferred int64)
}

// Records sends each record as a log record, at least once.
type Records struct {
	sender
	// Resend has the next Send start over with the first record.
	Resend bool
}

// NewRecords is New for records. The settings are those of Config.ForRecords.
func NewRecords(c *config.Config, id Identity, logger *slog.Logger) (*Records, error) {
	s, err := newSender(c, logsSignal, id, logger)
	if err != nil {
		return nil, err
	}
	return &Records{sender: s}, nil
}

// CheckRecords sends a request with no records, to learn whether the endpoint accepts logs.
func CheckRecords(ctx context.Context, c *config.Config, logger *slog.Logger) error {
	r, err := NewRecords(c, configuredIdentity(c), logger)
	if err != nil {
		return err
	}
	defer r.Close()
	return r.sendLogs(ctx, nil)
}

// ErrRejected is for records that the endpoint will never take.
var ErrRejected = errors.New("mend the cause, and send them again with --resend-records")

// Run sends when the outbox is ready and then at every interval, until the context ends.
func (r *Records) Run(ctx context.Context, box Outbox) {
	r.repeat(ctx, box.Ready(), "Sending records", func() error {
		box.Refresh(ctx)
		err := r.Send(ctx, box)
		if errors.Is(err, ErrRejected) {
			r.logger.Error("The endpoint has rejected records", "err", err)
			return nil
		}
		return err
	})
}

// Send sends all that is new or changed since the ledger's cursor, and moves that after each request.
// So a failure or a kill has at most one request's records sent twice.
func (r *Records) Send(ctx context.Context, box Outbox) error {
	if r.Resend {
		if err := box.MarkSent(ctx, ledger.Cursor{}); err != nil {
			return err
		}
		r.Resend = false
	}
	l, err := box.OpenLedger()
	if err != nil {
		return err
	}
	defer l.Close()
	d := &delivery{Records: r, box: box}
	end, err := l.Records.Unsent(func(one *group.Record, after ledger.Cursor) error {
		d.batch = append(d.batch, logRecord(record.New(one)))
		if len(d.batch) < maxRecords {
			return nil
		}
		return d.flush(ctx, after)
	})
	if err == nil && end != nil {
		err = d.flush(ctx, *end)
	}
	if d.rejected > 0 {
		err = errors.Join(err, fmt.Errorf("%s did not arrive: %w; %w", human.Plural(d.rejected, "record"), d.reason, ErrRejected))
	}
	return err
}

// delivery is one Send under way.
type delivery struct {
	*Records
	box   Outbox
	batch []*logs.LogRecord
	// rejected counts the records that were given up, and reason is the first answer that had some.
	rejected int64
	reason   error
	// newest is the newest unsent record, once it has been looked for.
	newest *logs.LogRecord
}

func (d *delivery) flush(ctx context.Context, after ledger.Cursor) error {
	if size := int64(len(d.batch)); size > 0 {
		rejected, err := d.offer(ctx)
		if err != nil && rejected == 0 {
			d.box.CountRecords(0, 0, size)
			return err
		}
		d.box.CountRecords(size-rejected, rejected, 0)
		d.rejected += rejected
		d.reason = cmp.Or(d.reason, err)
		d.batch = d.batch[:0]
	}
	return d.box.MarkSent(ctx, after)
}

func (r *Records) sendLogs(ctx context.Context, batch []*logs.LogRecord) error {
	all := &logs.ResourceLogs{Resource: r.identity.resource()}
	if len(batch) > 0 {
		all.ScopeLogs = []*logs.ScopeLogs{{Scope: &common.InstrumentationScope{Name: record.Scope}, LogRecords: batch}}
	}
	return r.send(ctx, &collector.ExportLogsServiceRequest{ResourceLogs: []*logs.ResourceLogs{all}})
}
