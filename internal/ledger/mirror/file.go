// Package mirror keeps a short form of every request in a second file. Checksums keep damage
// local, but a file that is cut short or deleted loses its bytes, and only another file has them then.
//
// The mirror is sealed pieces, one after another. Only a repair reads it.
package mirror

import (
	"errors"
	"os"
	"sync"
)

const (
	// Live use appends a whole piece for each request. The file is packed again once it has grown by this share, and these bytes.
	looseShare = 32
	looseBytes = 128 << 10
)

// Sizes are those of a mirror that has all the ledger's requests. A file of any other size is out of date.
type Sizes struct {
	// Packed is what Whole was when the file was last written anew.
	Whole, Packed int64
}

// Unknown are the sizes that no file has.
var Unknown = Sizes{Whole: -1}

// File is a mirror. Several Copiers can append to it at once.
type File struct {
	Sizes
	Path string

	mu sync.Mutex
}

// Create starts the mirror of an empty ledger.
func Create(path string) *File {
	_ = os.WriteFile(path, nil, 0o600) // A missing file is out of date.
	return &File{Path: path}
}

// append needs no error: after a failure the file has the wrong size.
func (f *File) append(rows []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.Sizes == Unknown {
		return
	}
	f.Whole += int64(len(rows))
	file, err := os.OpenFile(f.Path, os.O_WRONLY|os.O_APPEND, 0)
	if err == nil {
		_, _ = file.Write(rows)
		_ = file.Close()
	}
}

// Outdate has the file written anew, for what it holds must not stay.
func (f *File) Outdate() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.Sizes = Unknown
}

// IsDue reports whether the file should be written anew.
func (f *File) IsDue() bool {
	info, err := os.Stat(f.Path)
	return err != nil || info.Size() != f.Whole || f.Whole > f.Packed+f.Packed/looseShare+looseBytes
}

// Rewrite replaces the file with what fill gives to a Copier. After a failure the old file stays.
func (f *File) Rewrite(fill func(*Copier) error) error {
	next := Create(f.Path + ".new")
	copier := NewCopier(next)
	err := fill(copier)
	copier.Flush()
	next.Packed = next.Whole
	if err == nil && next.IsDue() {
		err = errors.New("it could not be written whole")
	}
	if err == nil {
		err = os.Rename(next.Path, f.Path)
	}
	if err != nil {
		_ = os.Remove(next.Path) // It may never have been made.
		return err
	}
	f.Sizes = next.Sizes
	return nil
}
