package record

import (
	"github.com/cespare/xxhash/v2"

	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
)

// Digest stands for every field of a record but its version. Fields with no value are left out,
// so that a release which adds one changes only the records that have it.
func Digest(from *group.Record) int64 {
	hash := xxhash.New()
	for field := range New(from).Fields() {
		if field.Name != "version" && field != (Field{Name: field.Name, Kind: field.Kind}) {
			_, _ = hash.WriteString(field.Name + "=" + field.String() + "\n") // A hash cannot fail.
		}
	}
	// The ledger stores this for every record, and 40 bits make a missed change unlikely enough.
	return int64(hash.Sum64() >> 24)
}
