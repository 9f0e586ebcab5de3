package push

import (
	"cmp"
	"context"
	"slices"
	"sort"

	logs "go.opentelemetry.io/proto/otlp/logs/v1"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/internal/query/record"
)

// offer sends the batch. After an error with no records rejected, all of it must be sent again.
func (d *delivery) offer(ctx context.Context) (rejected int64, err error) {
	rejected, err = d.offerPart(ctx, d.batch)
	if !isInvalid(err) {
		return rejected, err
	}
	slices.SortStableFunc(d.batch, func(a, b *logs.LogRecord) int { return cmp.Compare(a.TimeUnixNano, b.TimeUnixNano) })
	if !d.endpointWorks(ctx) {
		return 0, err
	}
	rejected, interruption := d.offerNewer(ctx)
	return rejected, cmp.Or(interruption, err)
}

// offerPart sends some records. It counts as rejected only those of a partial success.
func (d *delivery) offerPart(ctx context.Context, part []*logs.LogRecord) (rejected int64, err error) {
	err = d.sendLogs(ctx, part)
	if err != nil && failureOf(err).verdict == partial {
		rejected = min(max(failureOf(err).rejected, 1), int64(len(part)))
	}
	return rejected, err
}

func isInvalid(err error) bool { return err != nil && failureOf(err).verdict == invalid }

// endpointWorks tells a store that has judged the sorted batch from a wrong port or a proxy, which
// says 400 to anything. A store accepts an empty request, or asks for content, or accepts a newer record.
func (d *delivery) endpointWorks(ctx context.Context) bool {
	err := d.sendLogs(ctx, nil)
	if !isInvalid(err) {
		return err == nil || WantsContent(err)
	}
	if d.newest == nil {
		d.newest = d.newestUnsent()
	}
	return d.newest.GetTimeUnixNano() > d.batch[0].TimeUnixNano && d.sendLogs(ctx, []*logs.LogRecord{d.newest}) == nil
}

// newestUnsent returns nil if the ledger cannot be read. The batch then waits, and nothing is lost.
func (d *delivery) newestUnsent() (newest *logs.LogRecord) {
	l, err := d.box.OpenLedger()
	if err != nil {
		return nil
	}
	defer l.Close()
	_, err = l.Records.Unsent(func(one *group.Record, _ ledger.Cursor) error {
		if r := record.New(one); uint64(r.Time.UnixNano()) > newest.GetTimeUnixNano() {
			newest = logRecord(r)
		}
		return nil
	})
	if err != nil {
		return nil
	}
	return newest
}

// offerNewer saves the new records of a sorted batch that a store has refused, in case the cause was the age of the old ones.
// The store's limit is not known, so it is found by halving. If the search is interrupted, no record counts as rejected.
func (d *delivery) offerNewer(ctx context.Context) (rejected int64, interruption error) {
	firstNewerThan := func(i int) int {
		return sort.Search(len(d.batch), func(j int) bool { return d.batch[j].TimeUnixNano > d.batch[i].TimeUnixNano })
	}
	// The records before low are given up, and those from high on are done.
	low, high := firstNewerThan(0), len(d.batch)
	// The newest record goes first, since most refused batches are old throughout.
	for from := high - 1; low < high; from = (low + high) / 2 {
		partly, err := d.offerPart(ctx, d.batch[from:high])
		switch {
		case err == nil || partly > 0:
			rejected += partly
			high = from
		case isInvalid(err):
			low = firstNewerThan(from)
		default:
			return 0, err
		}
	}
	return rejected + int64(high), nil
}
