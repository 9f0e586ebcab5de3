package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/codex-exporter/codex-exporter/internal/audit"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/usage"
)

// placesKept bounds the skipped records that are listed for one log.
const placesKept = 5

type request struct {
	key    uint64
	tokens int64
}

// reading is what one log gave when it was read afresh. It is a source.Sink.
type reading struct {
	source.NoCursor
	source.Log
	agent string
	err   error
	// moving says that the log changed during every attempt, or has gone.
	moving bool

	session  *usage.Session
	counted  int64
	requests []request
	once     count.Once
	skipped  int
	places   []string
	// audit is set for a Codex rollout.
	audit *audit.Result
}

func (r *reading) Commit([]byte, int64) error {
	r.once.Flush()
	return nil
}

func (r *reading) Event(e *usage.Event) {
	if r.session == nil || e.Kind == usage.KindRequest {
		r.session = e.Session
	}
	r.once.Add(e)
}

func (r *reading) insert(e *usage.Event, key uint64) {
	if e.Kind == usage.KindRequest {
		r.counted += e.Request.Tokens.Total()
		r.requests = append(r.requests, request{key, e.Request.Tokens.Total()})
	}
}

func (r *reading) Skip(offset int64, cause error) {
	r.skipped++
	if r.skipped <= placesKept {
		r.places = append(r.places, fmt.Sprintf("  at byte %d: %v", offset, cause))
	}
}

// readLogs reads every log from its start, since the ledger keeps no places of faults.
func (e *Exam) readLogs(ctx context.Context, homes []home) (readings []*reading) {
	var (
		group errgroup.Group
		done  atomic.Int64
	)
	group.SetLimit(source.Readers())
	progress := time.NewTicker(5 * time.Second)
	defer progress.Stop()
	for _, h := range homes {
		family := audit.NewFamily(h.Logs)
		for _, log := range h.Logs {
			if e.Days > 0 && log.Stamp.ModTime < e.Now.AddDate(0, 0, -min(e.Days, 20_000)).UnixNano() {
				continue
			}
			r := &reading{Log: log, agent: h.Agent}
			readings = append(readings, r)
			group.Go(func() error {
				r.read(ctx, h.Source, family)
				done.Add(1)
				return nil
			})
			select {
			case <-progress.C:
				e.Logger.Info("Reading the logs; --days limits this to recent ones", "done", done.Load())
			default:
			}
		}
	}
	_ = group.Wait() // Each reading keeps its error.
	var audits []*audit.Result
	for _, r := range readings {
		if r.audit != nil {
			audits = append(audits, r.audit)
		}
	}
	audit.Relate(audits)
	return readings
}

// read counts the log and audits it. The two must see the same bytes.
func (r *reading) read(ctx context.Context, from source.Source, family *audit.Family) {
	for range 3 {
		*r = reading{Log: r.Log, agent: r.agent}
		r.once = count.Once{Keys: count.NewKeySet(), Undated: time.Now, Insert: r.insert}
		r.err = from.Read(ctx, r.Log, nil, r)
		r.once = count.Once{}
		if r.err == nil && r.agent == codex && (r.session == nil || !r.session.Streamed) {
			var result audit.Result
			result, r.err = family.File(r.Path)
			if r.err == nil && result.IsRollout {
				r.audit = &result
			}
		}
		after, err := from.Stamp(r.Log)
		if errors.Is(err, fs.ErrNotExist) {
			r.err = nil
			break
		}
		if after == r.Stamp || r.audit == nil {
			return
		}
		r.Stamp = after
	}
	r.moving, r.audit = true, nil
}
