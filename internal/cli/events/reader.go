package events

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/follow"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
)

// Stdin is the file name that stands for standard input.
const Stdin = "-"

// Reader prints the events of logs.
type Reader struct {
	Homes    []source.Home
	Settings count.Settings
	Printer  *Printer
	Logger   *slog.Logger
	Stdin    io.Reader
	Now      func() time.Time
	// Content adds the text of messages, for streams that have it.
	Content bool
}

// item is one log to read.
type item struct {
	count.File
	// named is true for a file from the command line, and pipe for one that is not a regular file.
	named, pipe bool
}

// Print prints the named files, folders of logs and pipes, or else the logs of all homes.
func (r *Reader) Print(ctx context.Context, paths []string) error {
	items, err := r.locate(paths)
	if err != nil {
		return err
	}
	return r.print(ctx, items)
}

func (r *Reader) list(homes ...*count.Home) (items []item) {
	files, problems := count.List(homes)
	for _, p := range problems {
		r.Logger.Warn("Cannot look at a file or folder", "path", p.Path, "err", p.Err)
	}
	for _, file := range files {
		items = append(items, item{File: file})
	}
	return items
}

func (r *Reader) print(ctx context.Context, items []item) error {
	scan := r.newScan(items...)
	var failures error
	for _, it := range items {
		err := r.read(ctx, scan, it)
		switch {
		case r.Printer.err != nil:
			return r.Printer.err
		case err != nil && it.named:
			failures = errors.Join(failures, fmt.Errorf("%s: %w", it.Path, err))
		case err != nil:
			r.Logger.Warn("Cannot read a log to its end; the other logs are not affected", "path", it.Path, "err", err)
		}
	}
	scan.Finish()
	return errors.Join(r.Printer.flush(), failures)
}

func (r *Reader) newScan(items ...item) *count.Scan {
	files := make([]count.File, len(items))
	for i := range items {
		files[i] = items[i].File
	}
	scan := count.NewScan(r.Settings, files, r.Printer.add)
	r.readRuns(scan, time.Time{})
	readBilling(scan, items)
	return scan
}

func (r *Reader) read(ctx context.Context, scan *count.Scan, it item) error {
	facts := scan.Begin(it.File, func() time.Time {
		if it.pipe {
			return r.Now()
		}
		return it.Modified()
	})
	sink := flushing{follow.Watch(facts, it.Path, r.Logger), r.Printer}
	input := source.Input{Name: it.Name, Path: it.Path, Content: r.Content}
	switch {
	case it.pipe:
		return r.readPipe(ctx, input, sink)
	case it.named:
		return source.ReadLines(ctx, agents.Formats(), input, nil, sink)
	case r.Content:
		return it.Home.Source.ReadContent(ctx, it.Log, sink)
	}
	return it.Home.Source.Read(ctx, it.Log, nil, sink)
}

func (r *Reader) readPipe(ctx context.Context, input source.Input, sink source.Sink) error {
	from := r.Stdin
	if input.Path != Stdin {
		file, err := os.Open(input.Path)
		if err != nil {
			return err
		}
		defer file.Close()
		from = file
	}
	input.Path = ""
	return source.ReadStream(ctx, agents.Formats(), input, from, sink)
}

// flushing prints at each commit, which for a pipe comes before each wait.
type flushing struct {
	source.Sink
	printer *Printer
}

func (f flushing) Commit(cursor []byte, read int64) error {
	return errors.Join(f.Sink.Commit(cursor, read), f.printer.flush())
}
