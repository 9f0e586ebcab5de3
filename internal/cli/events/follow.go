package events

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/nxadm/tail"

	"github.com/codex-exporter/codex-exporter/internal/ledger/follow"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
	"github.com/codex-exporter/codex-exporter/usage"
)

// ErrNoSession says that there is nothing to follow.
var ErrNoSession = errors.New("no session to follow: the homes have no logs yet; name a file")

// Follow prints one file, by default the newest session, and then what is
// added to it, until the context ends. It stores nothing.
func (r *Reader) Follow(ctx context.Context, paths []string) error {
	it, err := r.choose(paths)
	if err != nil {
		return err
	}
	if it.pipe || !source.IsPlainText(it.Path) {
		// A pipe is followed anyway, and a packed file does not grow.
		return r.print(ctx, []item{it})
	}
	r.Logger.Info("Following", "path", it.Path)
	// Without polling, the library can miss a write until the next one.
	lines, err := tail.TailFile(it.Path, tail.Config{
		Follow: true, ReOpen: true, MustExist: true, Poll: true, CompleteLines: true, Logger: tail.DiscardingLogger,
	})
	if err != nil {
		return err
	}
	defer stop(lines)

	began := r.Now()
	scan := r.newScan(it)
	sink := flushing{follow.Watch(scan.Begin(it.File, r.Now), it.Path, r.Logger), r.Printer}
	tags := &liveTags{Reader: r, scan: scan, read: began}
	emit := func(e *usage.Event) {
		tags.await(ctx, e)
		sink.Event(e)
	}
	parser := source.NewDetector(agents.Formats(), source.Input{Name: it.Name, Path: it.Path, Content: r.Content})
	for begun := false; ; begun = true {
		select {
		case <-ctx.Done():
			return nil
		case line, open := <-lines.Lines:
			if !open {
				return fmt.Errorf("following %s: %w", it.Path, errors.Join(io.ErrUnexpectedEOF, lines.Err()))
			}
			// The library replays a rewritten file, and only the line numbers show it.
			if begun && line.Num == 1 {
				parser.Rewind()
				sink.Restart(false)
			}
			if err := parser.Parse([]byte(line.Text), emit); err != nil {
				sink.Skip(max(line.SeekInfo.Offset-int64(len(line.Text))-1, 0), err)
			}
			if err := sink.Commit(nil, 0); err != nil {
				return err
			}
		}
	}
}

// stop drains the lines, since the library may be blocked on sending one.
func stop(lines *tail.Tail) {
	lines.Kill(nil)
	for range lines.Lines { //nolint:revive // Draining.
	}
}

func (r *Reader) choose(paths []string) (newest item, err error) {
	items, err := r.locate(paths)
	if err != nil {
		return item{}, err
	}
	for _, it := range items {
		isSession := it.named || it.Home.Agent != agents.SpoolHome && strings.Contains(it.Path, ".jsonl")
		if isSession && (newest.Home == nil || it.Stamp.ModTime >= newest.Stamp.ModTime) {
			newest = it
		}
	}
	if newest.Home == nil {
		return item{}, ErrNoSession
	}
	return newest, nil
}
