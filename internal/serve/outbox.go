package serve

import (
	"context"
	"errors"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
)

// outbox is a Server as the push sees it: a push.Source and a push.Outbox.
type outbox struct {
	*Server
	// running says that Run has the ledger.
	running bool
}

// cursorToStore is the cursor of the records, on its way to Run.
type cursorToStore struct {
	cursor ledger.Cursor
	done   chan error
}

func (o outbox) OpenLedger() (*ledger.Ledger, error) {
	var open func() (*ledger.Ledger, error)
	o.state.read(func(s *shown) { open = s.OpenLedger })
	if open == nil {
		return nil, errors.New("the first scan has not ended")
	}
	return open()
}

func (o outbox) MarkSent(ctx context.Context, cursor ledger.Cursor) error {
	if !o.running {
		return o.scanner.markSent(ctx, cursor)
	}
	c := cursorToStore{cursor, make(chan error, 1)}
	select {
	case o.cursors <- c:
		return <-c.done
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (o outbox) CountPush(err error) {
	if err != nil {
		o.health.pushErrors.Add(1)
	} else {
		o.health.pushed.Add(1)
	}
}

func (o outbox) CountRecords(accepted, rejected, deferred int64) {
	o.health.accepted.Add(accepted)
	o.health.rejected.Add(rejected)
	o.health.deferred.Add(deferred)
}
