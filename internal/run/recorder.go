package run

import (
	"bytes"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/codex-exporter/codex-exporter/internal/run/relay"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/source/codex"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/usage"
)

const (
	// maxEarly bounds the input that is kept until the output shows the format.
	maxEarly = 16 << 20
	// maxWarnings keeps a stream of unknown records from flooding the command's stderr.
	maxWarnings = 10
	// maxUnknown keeps it from flooding the spool.
	maxUnknown = 1000
)

// recorder reads one command. The output alone decides the format, since the input
// may be a prompt that quotes a stream.
type recorder struct {
	*Run
	// lostLines says that a line which may have held usage was skipped, and unwritten that the spool has failed.
	lostLines, unwritten atomic.Bool

	// mu is held by the relay's goroutine, which can outlive the relay if it is stuck.
	mu             sync.Mutex
	detector       *source.Detector
	early          [][]byte
	earlySize      int
	unknown        int
	stdout, stderr codex.Banner
	warned         map[string]bool
}

func newRecorder(r *Run) *recorder {
	input := source.Input{Name: "run", Command: r.Command}
	return &recorder{Run: r, warned: map[string]bool{}, detector: source.NewDetector(r.Formats, input)}
}

// observe is a relay.Observer.
func (r *recorder) observe(direction relay.Direction, line []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch direction {
	case relay.Logged:
		r.findName(&r.stderr, line)
		return
	case relay.Printed:
		r.findName(&r.stdout, line)
	default:
	}
	if r.detector.Format() == "" && !r.detect(direction, line) {
		return
	}
	if direction == relay.Printed || r.detector.Duplex() {
		r.parse(line)
	}
}

func (r *recorder) findName(banner *codex.Banner, line []byte) {
	if r.Meter == nil {
		return
	}
	if session := banner.Session(line); session != nil {
		r.Meter.add(&usage.Event{Kind: usage.KindSession, Session: session})
	}
}

func (r *recorder) detect(direction relay.Direction, line []byte) bool {
	if direction == relay.Sent {
		r.earlySize += len(line)
		if r.earlySize <= maxEarly && bytes.IndexByte(line, '{') >= 0 {
			r.early = append(r.early, bytes.Clone(line))
		}
		return false
	}
	r.detector.Recognize(line)
	if r.detector.Format() == "" {
		return false
	}
	if r.detector.Duplex() {
		for _, line := range r.early {
			r.parse(line)
		}
	}
	r.early = nil
	return true
}

func (r *recorder) parse(line []byte) {
	err := r.detector.Parse(line, r.emit)
	if err == nil {
		return
	}
	kind := source.Reason(err)
	if errors.Is(err, parser.ErrUnknown) {
		kind = err.Error()
		r.unknown++
		if r.unknown <= maxUnknown {
			r.recorded(r.Spool.Unknown(err))
		}
	}
	if !errors.Is(err, parser.ErrUnknown) && bytes.HasPrefix(line, []byte("{")) {
		r.lostLines.Store(true)
	}
	r.warnOnce(kind, "Skipped a line of the command's stream", err)
}

func (r *recorder) emit(e *usage.Event) {
	// If the command only prints a log, the usage in that log is not this run's.
	if !e.Session.Streamed {
		return
	}
	// The meter and the spool must agree on the time.
	dated := *e
	if dated.Time.IsZero() {
		dated.Time = r.Now().UTC()
	}
	r.write(&dated)
	if r.Meter != nil {
		r.Meter.add(&dated)
	}
}

// write is safe for concurrent use.
func (r *recorder) write(e *usage.Event) { r.recorded(r.Spool.Write(e)) }

func (r *recorder) recorded(err error) {
	if err != nil && !r.unwritten.Swap(true) {
		r.Logger.Warn("Cannot record usage for now; the command goes on", "err", err)
	}
}

func (r *recorder) warnOnce(kind, message string, err error) {
	if !r.warned[kind] && len(r.warned) < maxWarnings {
		r.warned[kind] = true
		r.Logger.Warn(message, "format", r.detector.Format(), "err", err)
	}
}

// end is for when the command has exited. It is false if the recorder is still stuck on a line.
func (r *recorder) end() bool {
	if !r.mu.TryLock() {
		return false
	}
	defer r.mu.Unlock()
	r.detector.End(r.emit)
	return true
}
