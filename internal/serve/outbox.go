package serve

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/metrics"
)

// outbox is what a Server keeps for the sender of records.
type outbox struct {
	on                           atomic.Bool
	accepted, rejected, deferred atomic.Int64
	// marks takes cursors to Run, while running says that Run has the ledger.
	marks   chan mark
	running atomic.Bool
}

// mark is a cursor on its way to the ledger.
type mark struct {
	cursor ledger.Cursor
	done   chan error
}

// OpenLedger opens what has been committed, on a connection of its own.
func (srv *Server) OpenLedger() (*ledger.Ledger, error) {
	srv.mu.Lock()
	open := srv.state.OpenLedger
	srv.mu.Unlock()
	if open == nil {
		return nil, errors.New("the first scan has not ended")
	}
	return open()
}

// MarkSent stores the cursor of the records. While Run is running, that does it, between its scans.
func (srv *Server) MarkSent(ctx context.Context, cursor ledger.Cursor) error {
	if !srv.outbox.running.Load() {
		return srv.markSent(ctx, cursor)
	}
	m := mark{cursor, make(chan error, 1)}
	select {
	case srv.outbox.marks <- m:
		return <-m.done
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (srv *Server) markSent(ctx context.Context, cursor ledger.Cursor) error {
	return srv.withLedger(ctx, func(context.Context) error { return srv.ledger.Records.MarkSent(cursor) })
}

// ExpectRecords makes the counts of records appear, at 0.
func (srv *Server) ExpectRecords() { srv.outbox.on.Store(true) }

// CountRecords counts records by the endpoint's answer.
func (srv *Server) CountRecords(accepted, rejected, deferred int64) {
	srv.outbox.accepted.Add(accepted)
	srv.outbox.rejected.Add(rejected)
	srv.outbox.deferred.Add(deferred)
}

func (srv *Server) collectRecords(b *metrics.Builder) {
	if srv.outbox.on.Load() {
		records := b.Family("codex.exporter.otlp.records")
		records.Count(float64(srv.outbox.accepted.Load()), srv.started, "accepted")
		records.Count(float64(srv.outbox.rejected.Load()), srv.started, "rejected")
		records.Count(float64(srv.outbox.deferred.Load()), srv.started, "deferred")
	}
}
