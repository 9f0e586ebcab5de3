// Package piece is the stored format of a ledger's rows. Each row is sealed
// with a mark, its length and a checksum, so that damage is always noticed, and
// so that what is whole can be found among the bytes of a damaged file.
package piece

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
)

// Type says what a sealed row holds. The numbers are stored.
type Type byte

const (
	// Facts are from one stretch of one log, and of one group.
	Facts Type = iota + 1
	// Withdrawn lists the keys of facts that a newer parser no longer finds.
	Withdrawn
	// Published are entries that serve has added to its counters.
	Published
	Metadata
	Log
	Group
	_ // Ledgers store these numbers.
	State
	Marker
	// Versions lists the versions of records. Such a piece is sealed as Published, with a flag in its header.
	Versions
)

const (
	// mark is no UTF-8, so no text from a log can pass for a piece.
	mark     = "\xc0\xde\xf8\x02"
	headSize = len(mark) + 1 + 4
	// PageSize is SQLite's. A row that is well below it lies in one stretch of the file.
	PageSize = 16 << 10
)

// ErrDamaged is the cause of every failure to read what was stored.
var ErrDamaged = errors.New("the ledger is corrupt")

var errSeal = fmt.Errorf("%w: a stored piece fails its check", ErrDamaged)

// Seal joins some parts into a sealed row.
func Seal(t Type, parts ...[]byte) []byte {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	row := make([]byte, 0, headSize+size+crc32.Size)
	row = append(row, mark...)
	row = append(row, byte(t))
	row = binary.LittleEndian.AppendUint32(row, uint32(size))
	for _, part := range parts {
		row = append(row, part...)
	}
	return binary.LittleEndian.AppendUint32(row, crc32.ChecksumIEEE(row))
}

// Unseal returns what a row of some type holds.
func Unseal(t Type, row []byte) ([]byte, error) {
	if size := sealedSize(row); size == 0 || size != len(row) || TypeOf(row) != t {
		return nil, errSeal
	}
	return row[headSize : len(row)-crc32.Size], nil
}

// TypeOf returns the type that a row claims.
func TypeOf(row []byte) Type {
	if len(row) < headSize {
		return 0
	}
	return Type(row[len(mark)])
}

// Checksum returns a sealed row's checksum.
func Checksum(row []byte) uint32 { return binary.LittleEndian.Uint32(row[len(row)-crc32.Size:]) }

// sealedSize returns the length of the sound row with which data starts, or 0.
func sealedSize(data []byte) int {
	if len(data) < headSize || string(data[:len(mark)]) != mark {
		return 0
	}
	end := int64(headSize) + int64(binary.LittleEndian.Uint32(data[len(mark)+1:]))
	if end+crc32.Size > int64(len(data)) || crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return 0
	}
	return int(end) + crc32.Size
}

// Find visits each sound row of at most PageSize bytes, wherever it lies in r. A row is valid only during the visit.
func Find(r io.Reader, visit func(row []byte) error) error {
	in := bufio.NewReaderSize(r, 1<<20)
	for {
		data, err := in.Peek(in.Size())
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		// A row that starts near the end may go on in the next stretch.
		last := err != nil
		limit := len(data)
		if !last {
			limit -= PageSize
		}
		at := 0
		for at < limit {
			i := bytes.Index(data[at:], []byte(mark))
			if i < 0 || at+i >= limit {
				break
			}
			at += i
			size := sealedSize(data[at:])
			if size > 0 {
				if err := visit(data[at : at+size]); err != nil {
					return err
				}
			}
			at += max(size, 1)
		}
		if last {
			return nil
		}
		_, _ = in.Discard(max(at, limit)) // They are in the buffer.
	}
}

// First returns the sound row with which data starts, or nothing.
func First(data []byte) []byte { return data[:sealedSize(data)] }
