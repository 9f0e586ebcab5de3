package spool

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/parser"
)

// Format is the format of the spool's files.
func Format() source.Format {
	return source.Format{Name: "spool", Revision: 3, Detect: Detect, New: func(source.Input) parser.Parser { return reader{} }}
}

// Detect reports whether a record is one of a spool.
func Detect(record []byte) bool { return bytes.HasPrefix(record, []byte(`{"Spool":`)) }

// Open returns the source of a state folder's spool.
func Open(stateDir string, all []source.Format) source.Source {
	top := func() []string { return []string{"."} }
	return &source.Folder{
		Dir: Dir(stateDir), Formats: all, Name: source.IsLogName,
		Roots: top, Fresh: func(time.Time) []string { return top() },
		UsualFormat: Format().Name, IsUsual: func(string) bool { return true },
	}
}

// Replay emits what can be read of one session in a state folder's spool, in no particular order.
func Replay(stateDir, session string, emit parser.Emit) {
	// The agent's clock may be another's, as in a container.
	began, _ := label.UUIDMillis(session)
	oldest := time.UnixMilli(began).Add(-24 * time.Hour)
	id, _ := json.Marshal(session) // A string cannot fail.
	field := append([]byte(`"ID":`), id...)
	for _, log := range Open(stateDir, nil).List().Logs {
		if log.Stamp.ModTime >= oldest.UnixNano() {
			emitLinesWith(log.Path, field, emit)
		}
	}
}

// Runs emits the events of usage.KindRun in those of a spool's files that have changed since a time.
func Runs(spool source.Source, since time.Time, emit parser.Emit) {
	for _, log := range spool.List().Logs {
		if !time.Unix(0, log.Stamp.ModTime).Before(since) {
			emitLinesWith(log.Path, []byte(`"Run":{`), emit)
		}
	}
}

// emitLinesWith parses only the lines that hold a text. The ledger reports what is unreadable.
func emitLinesWith(path string, text []byte, emit parser.Emit) {
	_ = source.EachLine(path, reader{}.NeedsAll, func(line []byte) {
		if bytes.Contains(line, text) {
			_ = reader{}.Parse(line, emit)
		}
	})
}

// reader is the spool's parser, which needs no state.
type reader struct{}

func (reader) NeedsAll([]byte) bool { return false }
func (reader) State() []byte        { return nil }
func (reader) Restore([]byte) error { return nil }

func (reader) Parse(line []byte, emit parser.Emit) error {
	var r record
	switch err := json.Unmarshal(line, &r); {
	case r.Spool > version:
		return fmt.Errorf("%w: it is of spool format %d, which a newer release wrote", parser.ErrUnknown, r.Spool)
	case err == nil && r.Unknown != "":
		return fmt.Errorf("%w: a command's stream had one: %s", parser.ErrUnknown, label.Clean(r.Unknown))
	case err != nil, !r.isSound():
		return fmt.Errorf("%w: not an event of the spool", parser.ErrMalformed)
	}
	emit(r.event())
	return nil
}
