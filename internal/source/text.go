package source

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxWindow is the most that a zstd frame may ask for. The zstd program has the same limit.
const maxWindow = 128 << 20

// ErrDamaged marks a log that cannot be read further until it changes.
var ErrDamaged = errors.New("damaged file")

var decoders = sync.Pool{New: func() any {
	d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow)) // These options are valid.
	return d
}}

// magicLength is how many bytes at its start tell how a log is stored.
const magicLength = 4

// encoding is how a log is stored. Only a plain one can be read from the middle.
type encoding uint8

const (
	plain encoding = iota
	compressed
	utf16
)

func encodingOf(start []byte) encoding {
	switch {
	case bytes.HasPrefix(start, []byte("\x28\xb5\x2f\xfd")),
		len(start) == magicLength && start[0]&0xf0 == 0x50 && string(start[1:]) == "\x2a\x4d\x18": // a zstd frame, or a skippable one
		return compressed
	case bytes.HasPrefix(start, []byte("\xff\xfe")), bytes.HasPrefix(start, []byte("\xfe\xff")):
		// PowerShell writes redirected output like this.
		return utf16
	}
	return plain
}

// decode returns the UTF-8 text in r. Closing it leaves r open.
func decode(r io.Reader, e encoding) (io.ReadCloser, error) {
	switch e {
	case utf16:
		r = transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	case compressed:
		d := decoders.Get().(*zstd.Decoder)
		return unpacker{d}, d.Reset(bufio.NewReader(r))
	}
	return io.NopCloser(r), nil
}

// unpacker tells damage in the compressed data from a failure of the disk.
type unpacker struct{ d *zstd.Decoder }

func (u unpacker) Read(p []byte) (int, error) {
	n, err := u.d.Read(p)
	var disk *os.PathError
	if err != nil && !errors.Is(err, io.EOF) && !errors.As(err, &disk) {
		err = fmt.Errorf("%w: zstd: %w", ErrDamaged, err)
	}
	return n, err
}

func (u unpacker) Close() error {
	decoders.Put(u.d)
	return nil
}

// textFile is a log on disk, read as UTF-8 whatever its encoding.
type textFile struct {
	file     *os.File
	encoding encoding
	// tooShort marks a file that does not show its encoding yet. It is read as empty, even if it grows meanwhile.
	tooShort bool
	// document marks a file whose lines are joined into one.
	document bool
	decoded  io.ReadCloser
}

func openText(path string) (*textFile, error) {
	file, err := OpenRegular(path)
	if err != nil {
		return nil, err
	}
	var start [magicLength]byte
	n, err := file.ReadAt(start[:], 0)
	if ignoreEOF(err) != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &textFile{file: file, encoding: encodingOf(start[:n]), tooShort: n < len(start), decoded: io.NopCloser(nil)}, nil
}

// from returns the text from an offset on. Earlier readers become invalid.
func (t *textFile) from(offset int64) (io.Reader, error) {
	const toEnd = 1 << 62
	if t.tooShort {
		return bytes.NewReader(nil), nil
	}
	if t.encoding == plain && !t.document {
		return io.NewSectionReader(t.file, offset, toEnd), nil
	}
	_ = t.decoded.Close() // It only returns a decoder to the pool.
	r, err := decode(io.NewSectionReader(t.file, 0, toEnd), t.encoding)
	t.decoded = r
	if err != nil {
		return nil, err
	}
	var text io.Reader = r
	if t.document {
		text = &lineJoiner{r: r}
	}
	_, err = io.CopyN(io.Discard, text, offset)
	return text, ignoreEOF(err)
}

func (t *textFile) close() {
	_ = errors.Join(t.decoded.Close(), t.file.Close()) // They were only read.
}

// OpenRegular opens a regular file for reading, and nothing else: a pipe would
// block. On Windows the file can still be renamed and deleted while it is open.
func OpenRegular(path string) (*os.File, error) {
	file, err := openShared(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = &os.PathError{Op: "open", Path: path, Err: errNotRegular}
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

var errNotRegular = errors.New("not a regular file")

// IsPlainText reports whether a file can be read and is not compressed, UTF-16, or a document of one of the formats.
func IsPlainText(path string, formats ...Format) bool {
	text, err := openText(path)
	if err != nil {
		return false
	}
	defer text.close()
	return text.encoding == plain && !isDocument(formats, path)
}
