package source

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/codex-exporter/codex-exporter/usage"
)

// commitEvery bounds the work that a crash loses, and the facts held in memory.
const commitEvery = 16 << 20

// ReadLines reads a line-by-line log from a cursor, as Source.Read does. A log
// that no longer has the bytes at which the cursor stopped is read again.
func ReadLines(ctx context.Context, formats []Format, input Input, cursor []byte, sink Sink) error {
	text, err := openText(input.Path)
	if err != nil {
		return err
	}
	defer text.close()
	text.document = isDocument(formats, input.Path)

	l := lineReading{parser: NewDetector(formats, input), sink: sink}
	r, err := l.resume(text, cursor)
	if err != nil {
		return err
	}
	// Even a compressed log counts as unfinished, since it may be unpacked and continued.
	return l.run(ctx, r, false)
}

// ReadStream reads a pipe to its end. The sink's cursors are of no use.
func ReadStream(ctx context.Context, formats []Format, input Input, r io.Reader, sink Sink) error {
	buffered := bufio.NewReader(r)
	start, err := buffered.Peek(magicLength)
	if len(start) == 0 {
		return ignoreEOF(err)
	}
	text, err := decode(buffered, encodingOf(start))
	if err != nil {
		return err
	}
	defer text.Close()
	reading := lineReading{parser: NewDetector(formats, input), sink: sink}
	return reading.run(ctx, commitBeforeRead{text, &reading}, true)
}

// commitBeforeRead hands on what has been read before waiting for more.
type commitBeforeRead struct {
	r       io.Reader
	reading *lineReading
}

func (c commitBeforeRead) Read(p []byte) (int, error) {
	if c.reading.at.Offset > c.reading.committed {
		if err := c.reading.commit(); err != nil {
			return 0, err
		}
	}
	return c.r.Read(p)
}

// EachLine calls each for the lines of a file, and for the heads of long lines that are not needed.
func EachLine(path string, needsAll func(head []byte) bool, each func(line []byte)) error {
	text, err := openText(path)
	if err != nil {
		return err
	}
	defer text.close()
	r, err := text.from(0)
	if err != nil {
		return err
	}
	s := splitter{r: r, release: func() {}, needsAll: func(head []byte) bool { return needsAll(trim(head)) }, each: func(r record) error {
		if line := trim(r.text); len(line) > 0 {
			each(line)
		}
		return nil
	}}
	return s.run()
}

// FirstLine returns a file's first line, or the head of a long one.
func FirstLine(path string) ([]byte, error) {
	text, err := openText(path)
	if err != nil {
		return nil, err
	}
	defer text.close()
	r, err := text.from(0)
	if err != nil {
		return nil, err
	}
	line, err := bufio.NewReader(io.LimitReader(r, bufferSize)).ReadBytes('\n')
	return trim(line), ignoreEOF(err)
}

// lineReading is one read of one log.
type lineReading struct {
	parser    *Detector
	sink      Sink
	at        lineCursor
	committed int64
	// newest has the bytes that at.Last is to mark, while the splitter still holds them.
	newest []byte
}

// resume returns the text from the cursor on, or all of it if it was rewritten.
func (l *lineReading) resume(text *textFile, cursor []byte) (io.Reader, error) {
	if cursor == nil {
		return text.from(0)
	}
	var old lineCursor
	if !old.decode(cursor) {
		return l.restart(text, false, true)
	}
	rest, err := old.find(text)
	if err != nil {
		return nil, err
	}
	rewritten := old.Rewritten || rest == nil || text.document && !isEmpty(rest)
	if !rewritten && l.parser.revised(&old) {
		return l.restart(text, true, false)
	}
	// Even a parser that must start again needs its state if the log has lost its header.
	resumes := l.parser.restore(&old)
	if resumes && rest != nil && !text.document {
		l.at, l.committed = old, old.Offset
		if l.contextsOutdated() {
			return l.amendContexts(text)
		}
		return rest, nil
	}
	l.parser.Rewind()
	return l.restart(text, false, rewritten)
}

func (l *lineReading) restart(text *textFile, intact, rewritten bool) (io.Reader, error) {
	l.at.Rewritten = rewritten
	l.sink.Restart(intact)
	return text.from(0)
}

func isEmpty(r io.Reader) bool {
	_, err := io.CopyN(io.Discard, r, 1)
	return errors.Is(err, io.EOF)
}

func (l *lineReading) announce() { l.sink.Revision(l.parser.format.Revision) }

func (l *lineReading) run(ctx context.Context, r io.Reader, finished bool) error {
	l.announce()
	l.parser.changed = l.announce
	emit := l.sink.Event
	var commitErr error
	s := splitter{r: r, offset: l.at.Offset, needsAll: l.parser.NeedsAll, finished: finished, release: l.markLast, each: func(r record) error {
		if r.text == nil {
			l.sink.Skip(r.offset, ErrTooLong)
		} else if err := l.parser.Parse(r.text, emit); err != nil {
			l.sink.Skip(r.offset, err)
		}
		l.advance(r)
		if r.end-l.committed >= commitEvery {
			commitErr = l.commit()
		}
		return cmp.Or(commitErr, ctx.Err())
	}}
	err := s.run()
	if commitErr != nil {
		return commitErr
	}
	if finished && err == nil {
		l.parser.End(emit)
	} else if l.parser.input.Content {
		// Text is held back until it is known to be the answer, and no cursor keeps it.
		l.parser.End(func(e *usage.Event) {
			if e.Kind == usage.KindContent {
				emit(e)
			}
		})
	}
	return errors.Join(err, l.commit())
}

// advance moves the cursor past a record, and remembers how that began.
func (l *lineReading) advance(r record) {
	l.at.Offset = r.end
	// A blank line is no use as a mark: every file can have one.
	if len(r.text) > len("\r\n") {
		l.newest = r.text[:min(len(r.text), markLength)]
		l.at.Last.Offset = r.offset
		if l.at.First.Length == 0 {
			l.at.First = mark{Offset: r.offset, Length: len(l.newest), Hash: xxhash.Sum64(l.newest)}
		}
	}
}

func (l *lineReading) markLast() {
	if len(l.newest) > 0 {
		l.at.Last.Length, l.at.Last.Hash = len(l.newest), xxhash.Sum64(l.newest)
	}
	l.newest = nil
}

func (l *lineReading) commit() error {
	l.markLast()
	l.at.Format = l.parser.format.Name
	l.at.Revision = l.parser.format.Revision
	l.at.Programs = l.parser.input.Context.Digest()
	l.at.Sure = l.parser.sure
	l.at.State = l.parser.parser.State()
	read := l.at.Offset - l.committed
	l.committed = l.at.Offset
	return l.sink.Commit(l.at.encode(), read)
}

// IsLogName reports whether a file's name is that of a JSONL log, and returns it without ".zst".
func IsLogName(name string) (string, bool) {
	name = strings.TrimSuffix(name, ".zst")
	return name, strings.HasSuffix(name, ".jsonl")
}
