package source

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"github.com/cespare/xxhash/v2"
)

// markLength takes in a record's time and, for a usage record, its counts.
const markLength = 512

// lineCursor is a place in a line-by-line log. It knows the log by content,
// since a compressed and unpacked log has a new inode but the same bytes, and
// a migrated one the same path and time but other bytes.
type lineCursor struct {
	Format   string `json:"format"`
	Revision int    `json:"revision"`
	Sure     bool   `json:"sure"`
	// Offset counts bytes of the unpacked text.
	Offset int64 `json:"offset"`
	First  mark  `json:"first"`
	Last   mark  `json:"last"`
	// Rewritten is set for good once the log has lost or changed what was read from it.
	Rewritten bool `json:"rewritten,omitzero"`
	// Programs is the digest of the user's list of programs with which the log was read.
	Programs uint64 `json:"programs,omitzero"`
	// State is the parser's. It follows the JSON, after a newline.
	State []byte `json:"-"`
}

// mark is the hash of the start of a record.
type mark struct {
	Offset int64  `json:"offset"`
	Length int    `json:"length"`
	Hash   uint64 `json:"hash"`
}

func (c *lineCursor) encode() []byte {
	head, _ := json.Marshal(c) // Numbers and strings cannot fail.
	return append(append(head, '\n'), c.State...)
}

func (c *lineCursor) decode(data []byte) bool {
	head, state, _ := bytes.Cut(data, []byte("\n"))
	c.State = state
	return json.Unmarshal(head, c) == nil
}

// find returns the text after the cursor, or nil if the log is not the one that was read.
func (c *lineCursor) find(text *textFile) (io.Reader, error) {
	var r io.Reader
	var err error
	var room [markLength]byte
	for _, m := range [...]mark{c.First, c.Last} {
		r, err = text.from(m.Offset)
		if err != nil {
			return nil, err
		}
		found := room[:min(max(m.Length, 0), markLength)]
		if _, err := io.ReadFull(r, found); err != nil {
			return nil, ignoreShort(err)
		}
		if m.Length > 0 && xxhash.Sum64(found) != m.Hash {
			return nil, nil
		}
	}
	if _, err := io.CopyN(io.Discard, r, c.Offset-c.Last.Offset-int64(c.Last.Length)); err != nil {
		return nil, ignoreShort(err)
	}
	return r, nil
}

// ignoreShort drops the errors that only say that a text has shrunk.
func ignoreShort(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, ErrDamaged) {
		return nil
	}
	return ignoreEOF(err)
}

// MarkRewritten tells a cursor of an earlier release that its log has been rewritten, which it did not keep.
func MarkRewritten(cursor []byte) []byte {
	var c lineCursor
	if !c.decode(cursor) || c.Format == "" {
		return cursor
	}
	c.Rewritten = true
	return c.encode()
}

// RevisionOf returns the revision under which a line log's cursor was written, or 0.
func RevisionOf(cursor []byte) int {
	var c lineCursor
	c.decode(cursor)
	return c.Revision
}
