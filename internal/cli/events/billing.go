package events

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
	"github.com/codex-exporter/codex-exporter/usage"
)

// readBilling looks ahead for quota readings, since those follow the first requests that they cover.
// The reading that comes after it reports any fault.
func readBilling(scan *count.Scan, items []item) {
	var scanLock sync.Mutex
	var readers errgroup.Group
	readers.SetLimit(source.Readers())
	for _, it := range items {
		readers.Go(func() error {
			ctx, stop := context.WithCancel(context.Background())
			defer stop()
			sink := &lookAhead{scan: scan, scanLock: &scanLock, stop: stop}
			switch {
			case it.pipe:
				return nil
			case it.named:
				return source.ReadLines(ctx, agents.Formats(), source.Input{Name: it.Name, Path: it.Path}, nil, sink)
			}
			return it.Home.Source.Read(ctx, it.Log, nil, sink)
		})
	}
	_ = readers.Wait()
}

// lookAhead is a source.Sink that stops at a log's first quota reading. A stream can hold several sessions, and is read whole.
type lookAhead struct {
	source.NoCursor
	scan     *count.Scan
	scanLock *sync.Mutex
	stop     context.CancelFunc
}

func (l *lookAhead) Event(e *usage.Event) {
	l.scanLock.Lock()
	defer l.scanLock.Unlock()
	l.scan.NoteBilling(e)
	if e.Kind == usage.KindRateLimit && count.HasWindows(&e.RateLimit) && !e.Session.Streamed {
		l.stop()
	}
}
