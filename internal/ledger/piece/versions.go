package piece

import "slices"

const (
	// versionKind marks a Version among the kinds of record. A release that does not know it passes over it.
	versionKind = kinds - 1
	// versionsPerPiece keeps a piece near FullAt.
	versionsPerPiece = 200
)

// Version is the latest version that this machine has given the record of one request.
type Version struct {
	// Record is the hash of the record's id.
	Record uint64
	// Digest stands for the fields that the record had then.
	Digest int64
	Number int64
}

func (v *Version) fields() *fields { return &fields{numbers: []*int64{&v.Digest, &v.Number}} }

// NewVersions returns the pieces that list some versions of one group.
func NewVersions(group int64, versions []Version) (pieces []*Piece) {
	for some := range slices.Chunk(versions, versionsPerPiece) {
		var (
			w          Writer
			next, last Version
		)
		nextFields, lastFields := next.fields(), last.fields()
		w.Data = append(w.Data, emptySession...)
		for _, next = range some {
			w.Uint(versionKind<<1 | 1)
			w.Key(next.Record)
			nextFields.write(&w, lastFields)
			w.Uint(0) // An entry's own fields, of which a version has none.
		}
		pieces = append(pieces, New(Versions, Header{Group: group, Index: int64(len(pieces))}, w.Data))
	}
	return pieces
}

// emptySession is the record with which every piece of entries must begin.
const emptySession = "\x00\x00\x00"

// Versions returns the contents of a piece of type Versions.
func (p *Piece) Versions() (versions []Version, err error) {
	r := Reader{data: p.Records}
	r.take(uint64(len(emptySession)))
	var v Version
	stored := v.fields()
	for len(r.Rest()) > 0 {
		r.Uint()
		v.Record = r.Key()
		stored.read(&r)
		r.Uint()
		versions = append(versions, v)
	}
	return versions, r.Err()
}
