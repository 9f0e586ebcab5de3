package ledger

import (
	"context"
	"errors"
	"fmt"
	"os"
)

// Recover deals with an error of the ledger. If it returns nil, the caller should read the logs and ask again.
// Serve and Repair rebuild a damaged ledger. The other modes leave it as it is, and go on in memory with all that can be read.
func (l *Ledger) Recover(cause error) error {
	if cause == nil || errors.Is(cause, context.Canceled) || errors.Is(cause, ErrNewer) {
		return cause
	}
	damaged := errors.Is(cause, ErrCorrupt)
	if damaged && (l.mode == Serve || l.mode == Repair) {
		_, err := l.Repairs.rebuild(cause, nil, true)
		if err == nil || l.mode == Repair {
			return err
		}
		cause = fmt.Errorf("%w; and it cannot be repaired: %w", cause, err)
	}
	switch {
	case l.mode == Edit && damaged:
		return fmt.Errorf("%w; run 'codex-exporter ledger repair' first", cause)
	case l.mode == Edit, l.mode == Repair, l.mode == Serve && errors.Is(cause, os.ErrPermission):
		return cause
	}
	l.fault = cause
	if !damaged {
		if err := l.stopAfterFault(); err == nil || errors.Is(err, ErrNewer) {
			return err
		}
	}
	if errors.Is(l.fault, ErrCorrupt) && l.mode != Serve {
		l.logger.Error("The ledger is damaged; counting what can still be read. Run 'codex-exporter ledger repair'", "path", l.Path(), "err", l.fault)
	}
	_, err := l.Repairs.rebuild(l.fault, nil, false)
	return err
}

// stopAfterFault opens a ledger that cannot be written to be only read.
func (l *Ledger) stopAfterFault() error {
	if l.mode == Report || l.mode == Update {
		l.logger.Warn("Cannot write the ledger; counting what is new in memory", "path", l.Path(), "err", l.fault)
	}
	err := l.connect(false)
	if errors.Is(err, os.ErrPermission) {
		l.logger.Warn("Cannot read the ledger; counting only its backups and the logs that are on disk", "path", l.Path(), "err", err)
	}
	if errors.Is(err, ErrCorrupt) {
		l.fault = err
	}
	return err
}

// IsOpen is false after a failure that has left the ledger with nothing to read.
func (l *Ledger) IsOpen() bool { return l.contents.store != nil && l.contents.reader != nil }

// Rollback goes back to the last commit, after a failure to write.
func (l *Ledger) Rollback() {
	if !l.Writes() {
		return
	}
	l.contents.store.Rollback()
	if err := l.contents.load(); err != nil {
		l.fault = err
	}
}

// WithoutWriting asks something of a ledger that cannot be written, and then drops what that has changed.
func (l *Ledger) WithoutWriting(ask func() error) error {
	if !l.Writes() {
		return ask()
	}
	l.contents.store.SetWrites(false)
	err := ask()
	l.contents.store.SetWrites(true)
	l.Rollback()
	return err
}

// StopWriting frees the ledger for other writers for good. What has been committed can still be read.
func (l *Ledger) StopWriting() error {
	if !l.Writes() {
		return l.locks.releaseWrite()
	}
	l.mode = ReadOnly
	return l.describe(errors.Join(l.disconnect(), l.connect(false), l.locks.releaseWrite()))
}

// Release lets other commands write until Resume. Serve calls it between its scans.
func (l *Ledger) Release() error { return l.locks.releaseWrite() }

// Resume undoes Release, and deals with what has happened to the file meanwhile.
// It returns the fault for which the ledger cannot be written, if there is one.
func (l *Ledger) Resume(ctx context.Context) error {
	if l.folder == "" {
		return nil
	}
	if err := l.locks.take(ctx, l.mode); err != nil {
		return l.describe(err)
	}
	if l.fault != nil || !l.Writes() {
		return l.describe(l.retryWriting())
	}
	seen := l.folder.readMarker()
	info, err := os.Stat(l.Path())
	sameFile := err == nil && os.SameFile(info, l.file)
	state := &l.contents.state
	switch {
	case sameFile && info.Size() < l.file.Size():
		err = fmt.Errorf("%w: the file was cut short", errGone)
	case seen != nil && seen.Commits > state.Commits && (seen.ID == state.ID || sameFile):
		// Another command has written. It may have repaired the file, or given the ledger a new id.
		_ = l.disconnect() // There is nothing to commit.
		err = l.connect(true)
	case !sameFile || !l.hasItsWAL():
		err = l.rescue()
	default:
		l.file = info
		return nil
	}
	if err = l.Recover(err); err == nil {
		err = l.fault
	}
	return l.describe(err)
}

func (l *Ledger) retryWriting() error {
	if err := CheckRoom(string(l.folder)); err != nil {
		return errors.Join(l.fault, err)
	}
	l.fault = nil
	if err := l.Recover(l.connect(true)); err != nil {
		return err
	}
	return l.fault
}

// hasItsWAL is false if the WAL was deleted under the connection, which would then write into nothing.
func (l *Ledger) hasItsWAL() bool {
	_, err := os.Stat(l.Path() + "-wal")
	return !errors.Is(err, os.ErrNotExist)
}

// rescue saves the contents of a file that was deleted or replaced, and that the connection still has open.
func (l *Ledger) rescue() error {
	err := l.contents.store.RescueTo(l.folder.asidePath())
	l.contents.metadataChanged = true
	l.updateMarker()
	return errors.Join(fmt.Errorf("%w: the file was deleted or replaced while serve had it open", errGone), err)
}
