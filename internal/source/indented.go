package source

import (
	"bytes"
	"errors"
	"io"
)

func isIndented(start []byte) bool {
	rest, ok := bytes.CutPrefix(start, []byte("{"))
	rest = bytes.TrimPrefix(rest, []byte("\r"))
	return ok && (bytes.HasPrefix(rest, []byte("\n ")) || bytes.HasPrefix(rest, []byte("\n\t")))
}

// lineJoiner makes one line of each indented JSON document, which ends with a
// line that starts with a brace. Offsets stay as they are.
type lineJoiner struct {
	r io.Reader
	// midLine is set once a line has begun, and closing if it began with a brace.
	midLine, closing bool
}

func (j *lineJoiner) Read(p []byte) (int, error) {
	n, err := j.r.Read(p)
	for rest := p[:n]; len(rest) > 0; {
		if !j.midLine {
			j.midLine, j.closing = true, rest[0] == '}'
		}
		end := bytes.IndexByte(rest, '\n')
		if end < 0 {
			break
		}
		if !j.closing {
			rest[end] = ' '
		}
		j.midLine, rest = false, rest[end+1:]
	}
	// A closed document gets its line ending, so that damage in it is reported, not waited on.
	if j.midLine && j.closing && errors.Is(err, io.EOF) {
		if n == len(p) {
			return n, nil
		}
		p[n], j.midLine = '\n', false
		n++
	}
	return n, err
}
