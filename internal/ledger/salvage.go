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

// salvage gathers the sound rows of some files into a ledger. It searches their
// bytes, and does not ask SQLite, so that damage to one row hides no other.
type salvage struct {
	ledger *Ledger
	// id is that of the ledger whose publications are taken, or 0 until a file gives one.
	id    int64
	files []Repaired
	seen  map[uint64]bool
	// newest is the latest state of that ledger.
	newest state
	// cursors are the latest of the rewritten logs in the first file.
	cursors map[int64]logRecord
	// decided are the sessions for which a file had a newer forget, or its undoing.
	decided []count.SessionID
}

func newSalvage(l *Ledger) *salvage {
	return &salvage{ledger: l, seen: map[uint64]bool{}, cursors: map[int64]logRecord{}}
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
		before := s.ledger.state.LastPiece
		found, readErr, err := s.takeFile(path)
		if err != nil {
			return err
		}
		r := Repaired{Path: path, Pieces: int(s.ledger.state.LastPiece - before), Err: readErr}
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
		s.ledger.adopt(st.ID)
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
	l := s.ledger
	switch piece.TypeOf(row) {
	case piece.Note:
		if n, err := openNote(row); err == nil && (ours || n.Loss == nil && n.Prices == nil) {
			s.takeNote(n, ours)
		}
	case piece.Log:
		rec, err := openLogRecord(slices.Clone(row), true)
		key := logKey(rec.home, rec.name)
		if err == nil && len(s.files) == 0 && rec.changed >= s.cursors[key].changed {
			s.cursors[key] = rec
		}
	case piece.Facts, piece.Withdrawn, piece.Published:
		if p, err := piece.Open(0, slices.Clone(row)); err == nil && (ours || p.Type != piece.Published) && s.isNew(row) {
			l.addFresh(p)
			// Publications may be newer than any state that is found.
			if p.Type == piece.Published {
				_ = l.decoder.Entries(p.Records, func(e *count.Entry) { l.state.Sequence = max(l.state.Sequence, e.Sequence) })
			}
		}
	default:
	}
	return l.store.SpillIfFull()
}

// takeNote keeps the newer of two. Another ledger's note only fills a gap, unless it forgets a session.
func (s *salvage) takeNote(n *note, ours bool) {
	if old := s.ledger.notes[n.ID]; old == nil || (ours || n.Forget != nil) && n.Sequence > old.Sequence {
		s.ledger.keepNote(n)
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
	_, err = s.ledger.convert(old, false)
	return true, err
}

// finishState has a rebuilt ledger go on from the old one.
func (s *salvage) finishState(seen *marker) {
	l := s.ledger
	st := &l.state
	st.ID = cmp.Or(s.id, st.ID)
	st.Family = s.newest.Family
	st.Commits = s.newest.Commits
	if seen != nil {
		st.Commits = max(st.Commits, seen.Commits)
	}
	st.Sequence = max(st.Sequence, s.newest.Sequence)
	for id, home := range s.newest.Homes {
		l.countSkips(id, home.Skipped)
	}
	// All other logs are read again, which brings back what was lost of them.
	for key, rec := range s.cursors {
		rec.stamp = source.Stamp{}
		if !rec.rewritten || seen != nil && s.newest.Commits < seen.Commits {
			rec = logRecord{home: rec.home, name: rec.name, skips: rec.skips}
			for i := range rec.skips {
				rec.skips[i].inPass = 0
			}
		}
		if rec.cursor != nil || len(rec.skips) > 0 {
			l.putLog(&Log{}, key, rec.seal())
		}
	}
}

// lossOf describes a repair. One that provably has all that the damaged file had needs no acknowledging.
func (s *salvage) lossOf(cause error, seen *marker) Loss {
	text := strings.TrimPrefix(strings.Split(cause.Error(), "\n")[0], "ledger "+s.files[0].Path+": ")
	loss := Loss{At: s.ledger.view.Now().UTC().Truncate(time.Second), Cause: text, Missing: -1}
	if seen != nil {
		loss.Missing = max(seen.Facts-s.ledger.state.Facts, 0)
	}
	loss.Acknowledged = loss.Missing == 0 && !errors.Is(cause, errGone)
	return loss
}
