package group

import (
	"errors"

	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
)

// Versions are the latest versions that this machine has given the records of one group.
type Versions struct {
	// List keeps its order, so that a new record changes only the last piece.
	List    []piece.Version
	indexOf map[uint64]int
}

// VersionsIn reads the pieces of type Versions. After a repair several may name one record, and the highest counts.
func VersionsIn(pieces []*piece.Piece) (v *Versions, err error) {
	v = &Versions{indexOf: map[uint64]int{}}
	for _, p := range pieces {
		if p.Type != piece.Versions {
			continue
		}
		list, damage := p.Versions()
		err = errors.Join(err, damage)
		for _, version := range list {
			v.Raise(version)
		}
	}
	return v, err
}

// Of returns a record's version. Its Number is 0 if the record has none.
func (v *Versions) Of(record uint64) piece.Version {
	if i, known := v.indexOf[record]; known {
		return v.List[i]
	}
	return piece.Version{}
}

// Raise sets a record's version, unless it has a higher one.
func (v *Versions) Raise(version piece.Version) {
	i, known := v.indexOf[version.Record]
	if !known {
		v.indexOf[version.Record] = len(v.List)
		v.List = append(v.List, version)
	} else if version.Number > v.List[i].Number {
		v.List[i] = version
	}
}
