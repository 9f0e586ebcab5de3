package usage

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"
)

// NewKey hashes an identifier and any numbers into an Event.Key. The domain
// keeps identifiers of different things apart. Keys are stored in ledgers, so
// the result for given arguments never changes.
func NewKey[ID string | []byte](domain string, id ID, numbers ...int64) uint64 {
	var room [256]byte
	b := append(room[:0], domain...)
	b = binary.AppendUvarint(append(b, 0), uint64(len(id)))
	b = append(b, id...)
	for _, n := range numbers {
		b = binary.LittleEndian.AppendUint64(b, uint64(n))
	}
	return xxhash.Sum64(b)
}
