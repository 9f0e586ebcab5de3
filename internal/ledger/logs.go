package ledger

import (
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/internal/ledger/store"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Log is a log that the ledger knows, though it may be gone from the disk.
type Log struct {
	Name string
	// Path is where the log was last listed, and Active when it was last
	// written to, in Unix nanoseconds. The caller keeps both up to date.
	Path   string
	Active int64
	// Stamp is the stamp that the log had when it was last read to its end.
	Stamp source.Stamp
	// Skipped counts the records that were skipped in the log as it now is.
	Skipped int64

	// id is the id of the log's row, or 0 before there is one.
	id   int64
	home *Home
}

// logKey names a log in the pieces of its facts.
func logKey(home int64, name string) int64 { return int64(usage.NewKey("log", name, home)) }

// progress is how far a log has been read. It may be lost: the log is then read again.
type progress struct {
	home  int64
	name  string
	stamp source.Stamp
	// changed is the ledger's sequence when the progress was stored.
	changed int64
	// rewritten says that the log was once read again from its start, and had changed.
	rewritten bool
	skips     []skipCount
	// pass is the present one. replaces is an older parser's pass over the same bytes, until the present one reaches the end.
	pass, replaces pass
	cursor         []byte
}

// skipCount counts the records that were skipped for one reason: in the present pass, and at most in any pass.
type skipCount struct {
	reason       string
	inPass, most int64
}

// pass is one reading of a log from its start, by one revision of a parser.
type pass struct {
	revision int64
	// groups are those for which the pass has found facts.
	groups []groupOfPass
}

type groupOfPass struct {
	key int64
	// unmet are the keys of the log's stored facts that the pass has not come across.
	unmet []uint64
}

func (p *progress) skipped() (n int64) {
	for _, s := range p.skips {
		n += s.inPass
	}
	return n
}

// seal is a stored format.
func (p *progress) seal() []byte {
	w := piece.Writer{Data: make([]byte, 0, 256)}
	w.Ints([]int64{p.home, p.stamp.Size, p.stamp.ModTime, int64(p.stamp.Inode), int64(p.stamp.Revision), p.changed})
	w.Text(p.name)
	w.Bool(p.rewritten)
	w.Uint(uint64(len(p.skips)))
	for _, s := range p.skips {
		w.Text(s.reason)
		w.Int(s.inPass)
		w.Int(s.most)
	}
	for _, pass := range [...]*pass{&p.pass, &p.replaces} {
		w.Int(pass.revision)
		w.Uint(uint64(len(pass.groups)))
		for _, g := range pass.groups {
			w.Key(uint64(g.key))
			w.Keys(g.unmet)
		}
	}
	return piece.Seal(piece.Log, w.Data, p.cursor)
}

// openProgress leaves out the passes and the cursor unless it is asked for the whole.
func openProgress(row []byte, whole bool) (p progress, err error) {
	data, err := piece.Unseal(piece.Log, row)
	if err != nil {
		return p, err
	}
	var (
		r               piece.Reader
		inode, revision int64
	)
	r.Reset(data)
	r.IntsInto(&p.home, &p.stamp.Size, &p.stamp.ModTime, &inode, &revision, &p.changed)
	p.stamp.Inode, p.stamp.Revision = uint64(inode), int(revision)
	p.name = r.Text()
	p.rewritten = r.Bool()
	for range r.Length() {
		p.skips = append(p.skips, skipCount{reason: r.Text(), inPass: r.Int(), most: r.Int()})
	}
	if !whole {
		return p, r.Err()
	}
	for _, pass := range [...]*pass{&p.pass, &p.replaces} {
		pass.revision = r.Int()
		for range r.Length() {
			pass.groups = append(pass.groups, groupOfPass{key: int64(r.Key()), unmet: r.Keys()})
		}
	}
	if len(r.Rest()) > 0 {
		p.cursor = r.Rest()
	}
	return p, r.Err()
}

func (hs *Homes) loadLogs() error {
	if hs.logsLoaded {
		return nil
	}
	err := hs.contents.store.Scan(store.Logs, store.All(), hs.loadLog)
	hs.logsLoaded = err == nil
	return err
}

// loadLog deletes a row that is damaged.
func (hs *Homes) loadLog(id int64, row []byte) error {
	p, err := openProgress(row, false)
	h := hs.byID[p.home]
	switch {
	case err != nil, id > hs.contents.state.LastLog:
		hs.contents.store.Delete(store.Logs, id)
	case h != nil && h.logs[p.name] == nil:
		h.logs[p.name] = &Log{Name: p.name, Stamp: p.stamp, Skipped: p.skipped(), id: id, home: h}
	}
	return nil
}

// putLog stores a log's progress, and returns the size of its row.
func (hs *Homes) putLog(log *Log, p *progress) (size int) {
	c := hs.contents
	if log.id == 0 {
		c.state.LastLog++
		log.id = c.state.LastLog
	}
	row := p.seal()
	c.store.Put(store.Logs, store.Row{ID: log.id, Key: logKey(p.home, p.name), Data: row})
	return len(row)
}

func (hs *Homes) dropLog(log *Log) {
	delete(log.home.logs, log.Name)
	if log.id != 0 {
		hs.contents.store.Delete(store.Logs, log.id)
	}
}
