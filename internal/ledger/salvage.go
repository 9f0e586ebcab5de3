package ledger

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/internal/ledger/store"
	"github.com/codex-exporter/codex-exporter/internal/source"
)

// salvage gathers the sound rows of some files into a ledger. It searches their bytes
// and does not ask SQLite, so that damage to one row hides no other.
type salvage struct {
	contents *contents
	// id is the id of the ledger that is being repaired, or 0 until a file gives one. Only its publications are taken.
	id    int64
	files []Repaired
	seen  map[uint64]bool
	// newest is the latest state of that ledger.
	newest state
	// cursors has the latest progress of each log in the first file.
	cursors map[int64]progress
	// decided are the sessions for which a file had a newer forget, or its undoing.
	decided []count.SessionID
}

func newSalvage(c *contents) *salvage {
	return &salvage{contents: c, seen: map[uint64]bool{}, cursors: map[int64]progress{}}
}

func (s *salvage) isNew(row []byte) bool {
	hash := xxhash.Sum64(row)
	known := s.seen[hash]
	s.seen[hash] = true
	return !known
}

// takeFiles fails only if the ledger cannot be written. A file that cannot be read has its error in files.
func (s *salvage) takeFiles(paths []string) error {
	for _, path := range paths {
		before := s.contents.state.LastPiece
		found, readErr, err := s.takeFile(path)
		if err != nil {
			return err
		}
		r := Repaired{Path: path, Pieces: int(s.contents.state.LastPiece - before), Err: readErr}
		if !found {
			r.Pieces = -1
		}
		s.files = append(s.files, r)
	}
	return nil
}

// eachRow goes through a file and its WAL.
func eachRow(path string, visit func(row []byte) error) (err error) {
	for _, name := range []string{path, path + "-wal"} {
		file, failure := source.OpenRegular(name)
		if failure == nil {
			failure = errors.Join(piece.Find(file, visit), file.Close())
		}
		if name == path || !errors.Is(failure, os.ErrNotExist) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

// findState returns the newest state in a file, sound or not, and reports whether the file has any row of a ledger.
func findState(path string) (newest state, hasRows bool, err error) {
	err = eachRow(path, func(row []byte) error {
		hasRows = true
		if st, err := openState(row); err == nil && st.Commits >= newest.Commits {
			newest = st
		}
		return nil
	})
	return newest, hasRows, err
}

func (s *salvage) takeFile(path string) (found bool, readErr, err error) {
	if _, err := store.FormatOf(path); errors.Is(err, ErrNewer) {
		return false, err, nil
	}
	st, found, readErr := findState(path)
	s.id = cmp.Or(s.id, st.ID)
	// Another ledger's publications are of its own counters.
	ours := st.ID == 0 || st.ID == s.id
	if ours && st.Commits > s.newest.Commits {
		s.newest = st
	}
	if !ours {
		s.contents.adopt(st.ID)
	}
	if !found && readErr == nil {
		found, err = s.takeFormat1(path)
		return found, nil, err
	}
	_ = eachRow(path, func(row []byte) error { // The first pass has the error of reading.
		err = s.take(row, ours)
		return err
	})
	return found, readErr, err
}

func (s *salvage) take(row []byte, ours bool) error {
	c := s.contents
	switch piece.TypeOf(row) {
	case piece.Metadata:
		if n, err := openMetadata(row); err == nil && (ours || n.Loss == nil && n.Prices == nil) {
			s.takeMetadata(n, ours)
		}
	case piece.Log:
		log, err := openProgress(slices.Clone(row), true)
		key := logKey(log.home, log.name)
		if err == nil && len(s.files) == 0 && log.changed >= s.cursors[key].changed {
			s.cursors[key] = log
		}
	case piece.Facts, piece.Withdrawn, piece.Published:
		if p, err := piece.Open(0, slices.Clone(row)); err == nil && (ours || p.Type != piece.Published) && s.isNew(row) {
			c.addPiece(p)
			// Publications may be newer than any state that is found.
			if p.Type == piece.Published {
				_ = c.decoder.Publications(p.Records, func(pub *count.Publication) { c.state.Sequence = max(c.state.Sequence, pub.Sequence) })
			}
		}
	default:
	}
	return c.store.SpillIfFull()
}

// takeMetadata keeps the newer of two. Another ledger's metadata only fills a gap, unless it forgets a session.
func (s *salvage) takeMetadata(n *metadata, ours bool) {
	if old := s.contents.metadata[n.ID]; old == nil || (ours || n.Forget != nil) && n.Sequence > old.Sequence {
		s.contents.copyMetadata(n)
		if n.Forget != nil {
			s.decided = append(s.decided, n.Forget.SessionID)
		}
	}
}

func (s *salvage) takeFormat1(path string) (found bool, err error) {
	old, err := store.Open(path, false)
	if err != nil {
		return false, nil //nolint:nilerr // It is no ledger.
	}
	defer old.Close()
	if old.Format != 1 {
		return false, nil
	}
	_, err = convert(s.contents, old, false)
	return true, err
}

// finishState has a rebuilt ledger go on from the old one.
func (s *salvage) finishState(seen *marker) {
	c := s.contents
	st := &c.state
	st.ID = cmp.Or(s.id, st.ID)
	st.Family = s.newest.Family
	st.Commits = s.newest.Commits
	if seen != nil {
		st.Commits = max(st.Commits, seen.Commits)
	}
	st.Sequence = max(st.Sequence, s.newest.Sequence)
	for id, home := range s.newest.Homes {
		st.countSkips(id, home.Skipped)
	}
	// All other logs are read again, which brings back what was lost of them.
	for _, log := range s.cursors {
		log.stamp = source.Stamp{}
		if !log.rewritten || seen != nil && s.newest.Commits < seen.Commits {
			log = progress{home: log.home, name: log.name, skips: log.skips}
			for i := range log.skips {
				log.skips[i].inPass = 0
			}
		}
		if log.cursor != nil || len(log.skips) > 0 {
			c.homes.putLog(&Log{}, &log)
		}
	}
}

// lossOf describes a repair. One that provably has all that the damaged file had needs no acknowledging.
func (s *salvage) lossOf(cause error, seen *marker) Loss {
	text := strings.TrimPrefix(strings.Split(cause.Error(), "\n")[0], "ledger "+s.files[0].Path+": ")
	loss := Loss{At: s.contents.view.Now().UTC().Truncate(time.Second), Cause: text, Missing: -1}
	if seen != nil {
		loss.Missing = max(seen.Facts-s.contents.state.Facts, 0)
	}
	loss.Acknowledged = loss.Missing == 0 && !errors.Is(cause, errGone)
	return loss
}
