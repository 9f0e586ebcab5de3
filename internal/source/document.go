package source

import (
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
)

// isDocument reports whether one of the formats declares the file to be a whole JSON document.
func isDocument(formats []Format, path string) bool {
	path = strings.TrimSuffix(filepath.ToSlash(path), ".zst")
	return slices.ContainsFunc(formats, func(f Format) bool { return endsInAny(path, f.Documents) })
}

// lineJoiner makes one line of an indented JSON document. It replaces the newline after
// the opening brace and after each indented line with a space, so offsets stay as they are.
type lineJoiner struct {
	r io.Reader
	// first is the first byte of the present line, and last its latest byte that is not a space. Both are 0 before it begins.
	first, last byte
}

func (j *lineJoiner) Read(p []byte) (int, error) {
	n, err := j.r.Read(p)
	for i, b := range p[:n] {
		switch {
		case b == '\n':
			if j.first <= ' ' || j.last == '{' {
				p[i] = ' '
			}
			j.first, j.last = 0, 0
		case j.first == 0:
			j.first, j.last = b, b
		case b > ' ':
			j.last = b
		}
	}
	// A closed document gets its line ending, so that damage in it is reported, not waited on.
	if j.first == '}' && errors.Is(err, io.EOF) {
		if n == len(p) {
			return n, nil
		}
		p[n], j.first = '\n', 0
		n++
	}
	return n, err
}
