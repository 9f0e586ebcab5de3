package ledger

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/internal/ledger/store"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/usage"
)

// goneLogsKept is how many cursors of logs that are gone a home keeps, in case they come back.
// One that comes back without its cursor is read again, which adds nothing twice.
const goneLogsKept = 100

// Log is a log that the ledger knows, though it may be gone from the disk.
type Log struct {
	Name string
	// Path is where the log was last listed, and Active when it was last
	// written to, in Unix nanoseconds. The caller keeps both up.
	Path   string
	Active int64
	// Stamp is the log's when it was last read to its end.
	Stamp source.Stamp
	// Skipped counts the records that were skipped in the log as it now is.
	Skipped int64

	// id is the row's, or 0 before there is one.
	id   int64
	home *Home
}

// logKey names a log in the pieces of its facts.
func logKey(home int64, name string) int64 { return int64(usage.NewKey("log", name, home)) }

// logRecord is how far a log has been read. It can be lost: the log is then read again.
type logRecord struct {
	home  int64
	name  string
	stamp source.Stamp
	// changed is the ledger's sequence when the record was written.
	changed int64
	// rewritten says that the log has been read again from its start, and was not the same.
	rewritten bool
	skips     []skipCount
	// reading is that of the present revision. replaces is an older one that the log still held whole.
	reading, replaces reading
	cursor            []byte
}

// skipCount counts the records that were skipped for one reason: since the log was last read from its start, and at most.
type skipCount struct {
	reason       string
	inPass, most int64
}

// reading lists the groups in which the present pass over a log has met facts.
type reading struct {
	revision int64
	groups   []groupOfLog
}

type groupOfLog struct {
	key int64
	// unmet are the keys of the log's stored facts that the pass has not met.
	unmet []uint64
}

func (r *logRecord) skipped() (n int64) {
	for _, s := range r.skips {
		n += s.inPass
	}
	return n
}

// seal is a stored format.
func (r *logRecord) seal() []byte {
	w := piece.Writer{Data: make([]byte, 0, 256)}
	w.Ints([]int64{r.home, r.stamp.Size, r.stamp.ModTime, int64(r.stamp.Inode), int64(r.stamp.Revision), r.changed})
	w.Text(r.name)
	w.Bool(r.rewritten)
	w.Uint(uint64(len(r.skips)))
	for _, s := range r.skips {
		w.Text(s.reason)
		w.Int(s.inPass)
		w.Int(s.most)
	}
	for _, reading := range [...]*reading{&r.reading, &r.replaces} {
		w.Int(reading.revision)
		w.Uint(uint64(len(reading.groups)))
		for _, b := range reading.groups {
			w.Key(uint64(b.key))
			w.Keys(b.unmet)
		}
	}
	return piece.Seal(piece.Log, w.Data, r.cursor)
}

// openLogRecord leaves out the readings and the cursor unless it is asked for the whole.
func openLogRecord(row []byte, whole bool) (rec logRecord, err error) {
	data, err := piece.Unseal(piece.Log, row)
	if err != nil {
		return rec, err
	}
	var (
		r               piece.Reader
		inode, revision int64
	)
	r.Reset(data)
	r.IntsInto(&rec.home, &rec.stamp.Size, &rec.stamp.ModTime, &inode, &revision, &rec.changed)
	rec.stamp.Inode, rec.stamp.Revision = uint64(inode), int(revision)
	rec.name = r.Text()
	rec.rewritten = r.Bool()
	for range r.Length() {
		rec.skips = append(rec.skips, skipCount{reason: r.Text(), inPass: r.Int(), most: r.Int()})
	}
	if !whole {
		return rec, r.Err()
	}
	for _, reading := range [...]*reading{&rec.reading, &rec.replaces} {
		reading.revision = r.Int()
		for range r.Length() {
			reading.groups = append(reading.groups, groupOfLog{key: int64(r.Key()), unmet: r.Keys()})
		}
	}
	if len(r.Rest()) > 0 {
		rec.cursor = r.Rest()
	}
	return rec, r.Err()
}

// LoadLogs reads the stamps of all logs, which is quicker than having Log look up each.
func (l *Ledger) LoadLogs() error {
	if l.homes.logsLoaded {
		return nil
	}
	err := l.store.Scan(store.Logs, store.All(), l.loadLog)
	l.homes.logsLoaded = err == nil
	return l.describe(err)
}

// loadLog drops a row that is damaged.
func (l *Ledger) loadLog(id int64, row []byte) error {
	rec, err := openLogRecord(row, false)
	h := l.homes.byID[rec.home]
	switch {
	case err != nil, id > l.state.LastLog:
		l.store.Delete(store.Logs, id)
	case h != nil && h.logs[rec.name] == nil:
		h.logs[rec.name] = &Log{Name: rec.name, Stamp: rec.stamp, Skipped: rec.skipped(), id: id, home: h}
	}
	return nil
}

// Log returns a home's log of that name, which is new if need be.
func (l *Ledger) Log(h *Home, name string) *Log {
	if h.logs[name] == nil && !l.homes.logsLoaded {
		_ = l.store.Scan(store.Logs, store.KeyIs(logKey(h.note.ID, name)), l.loadLog) // At worst it is read again.
	}
	if h.logs[name] == nil {
		log := &Log{Name: strings.Clone(name), home: h}
		h.logs[log.Name] = log
	}
	return h.logs[name]
}

func (l *Ledger) putLog(log *Log, key int64, row []byte) {
	if log.id == 0 {
		l.state.LastLog++
		log.id = l.state.LastLog
	}
	l.store.Put(store.Logs, store.Row{ID: log.id, Key: key, Data: row})
}

func (l *Ledger) dropLog(log *Log) {
	delete(log.home.logs, log.Name)
	if log.id != 0 {
		l.store.Delete(store.Logs, log.id)
	}
}

// Prune forgets the cursors of a home's logs that a whole listing lacks, so
// that a command costs what is on disk, and not what was ever there.
func (l *Ledger) Prune(h *Home, listed []*Log) {
	if l.file == nil || len(h.logs) <= len(listed)+2*goneLogsKept {
		return
	}
	gone := maps.Clone(h.logs)
	for _, log := range listed {
		delete(gone, log.Name)
	}
	newestFirst := slices.SortedFunc(maps.Values(gone), func(a, b *Log) int { return cmp.Compare(b.Stamp.ModTime, a.Stamp.ModTime) })
	for _, log := range newestFirst[goneLogsKept:] {
		l.dropLog(log)
	}
}
