package source

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"sync"
)

const (
	// bufferSize fits a core's cache. A line that fills it is a long line.
	bufferSize = 256 << 10
	// largeLine is where a line starts to need the shared budget.
	largeLine = 4 << 20
	maxLine   = 64 << 20
	// crSearched is longer than the first record of any log.
	crSearched = 64 << 10
)

var errBareCR = fmt.Errorf("%w: its lines end in a carriage return alone; save it with LF or CRLF", ErrDamaged)

var (
	buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}
	// largeLineBudget lets the process hold one large line at a time.
	largeLineBudget sync.Mutex
)

// record is one line of a text.
type record struct {
	// text is the line, or its head if the rest is not needed. It is nil for a needed line that is too long.
	text []byte
	// offset is where the line starts, and end where the next one does.
	offset, end int64
}

// splitter cuts a text into records in bounded memory.
type splitter struct {
	r        io.Reader
	offset   int64
	needsAll func(head []byte) bool
	each     func(record) error
	// release is called before the text of the records so far is overwritten.
	release func()
	// finished says that the text will not grow, so a last line without an ending is a record.
	finished bool

	buffer *[bufferSize]byte
}

func (s *splitter) run() error {
	s.buffer = buffers.Get().(*[bufferSize]byte)
	defer func() { buffers.Put(s.buffer) }()
	defer s.release()
	buf := s.buffer[:]
	var filled, searched int
	var readErr error
	for {
		start := 0
		for {
			i := bytes.IndexByte(buf[searched:filled], '\n')
			if i < 0 {
				break
			}
			searched += i + 1
			if err := s.send(buf[start:searched], int64(searched-start)); err != nil {
				return err
			}
			start = searched
		}
		if start > 0 {
			s.release()
			filled = copy(buf, buf[start:filled])
		}
		searched = filled
		switch {
		case (readErr != nil || filled == len(buf)) && bytes.Contains(buf[:min(filled, crSearched)], []byte("}\r{")):
			return errBareCR
		case readErr != nil:
			return s.last(buf[:filled], readErr)
		case filled == len(buf):
			var err error
			filled, err = s.long()
			buf = s.buffer[:]
			if err != nil {
				return ignoreEOF(err)
			}
			searched = 0
		default:
			var n int
			n, readErr = s.r.Read(buf[filled:])
			filled += n
		}
	}
}

func (s *splitter) send(text []byte, length int64) error {
	s.offset += length
	return s.each(record{text: text, offset: s.offset - length, end: s.offset})
}

// last handles a line that has no ending. It counts once it is a whole JSON object.
func (s *splitter) last(line []byte, readErr error) error {
	text := trim(line)
	whole := len(text) > 0 && text[0] == '{' && text[len(text)-1] == '}' && json.Valid(text)
	if whole || s.finished && len(text) > 0 {
		if err := s.send(line, int64(len(line))); err != nil {
			return err
		}
	}
	return ignoreEOF(readErr)
}

// long reads the rest of the line that fills the buffer, and leaves the bytes that followed it in another.
func (s *splitter) long() (filled int, err error) {
	line := longLine{needed: s.needsAll(s.buffer[:]), head: s.buffer, text: s.buffer[:], length: bufferSize}
	defer line.release()
	defer s.release()
	s.buffer = buffers.Get().(*[bufferSize]byte)
	buf := s.buffer[:]
	for {
		n, readErr := s.r.Read(buf)
		if i := bytes.IndexByte(buf[:n], '\n'); i >= 0 {
			line.add(buf[:i+1])
			return copy(buf, buf[i+1:n]), s.send(line.text, line.length)
		}
		line.add(buf[:n])
		switch {
		case readErr == nil:
			continue
		case int64(len(line.text)) == line.length:
			err = s.last(line.text, nil)
		case s.finished:
			err = s.send(line.text, line.length)
		}
		if err != nil {
			return 0, err
		}
		return 0, readErr
	}
}

// longLine collects a line that outgrew the buffer, or just its head.
type longLine struct {
	needed bool
	text   []byte
	length int64
	large  bool
	head   *[bufferSize]byte
}

func (l *longLine) add(part []byte) {
	l.length += int64(len(part))
	switch {
	case !l.needed:
	case l.length > maxLine:
		l.text, l.needed = nil, false
		l.returnBudget()
	default:
		if l.length > largeLine && !l.large {
			largeLineBudget.Lock()
			// One allocation: growing by steps would hold the line twice.
			l.text, l.large = append(make([]byte, 0, maxLine), l.text...), true
		}
		l.text = append(l.text, part...)
	}
}

func (l *longLine) release() {
	l.text = nil
	buffers.Put(l.head)
	l.returnBudget()
}

func (l *longLine) returnBudget() {
	if l.large {
		l.large = false
		debug.FreeOSMemory()
		largeLineBudget.Unlock()
	}
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
