package ledger

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/codex-exporter/codex-exporter/internal/text/wholefile"
)

const (
	writeLockName = "write.lock"
	serveLockName = "serve.lock"
	// serverName describes the holder of the serve lock. On Windows a locked file cannot be read.
	serverName = "serve.pid"
	lockRetry  = 20 * time.Millisecond
	// patience is how long a command waits for the lock before it says so.
	patience = time.Second
)

// ErrServing says that another serve has the state folder.
var ErrServing = errors.New("another codex-exporter serve is using this state folder")

// locks are the files that a process holds. The system frees them if it dies.
type locks struct {
	folder       folder
	logger       *slog.Logger
	serve, write *flock.Flock
	// served is the file that the serve lock is on. A new file under the same name is not locked.
	served os.FileInfo
}

func (l *locks) canWrite() bool { return l.write != nil }

func (l *locks) releaseWrite() (err error) {
	if l.write != nil {
		err = l.write.Unlock()
	}
	l.write = nil
	return err
}

func (l *locks) release() error {
	err := l.releaseWrite()
	if l.serve != nil {
		err = errors.Join(err, l.serve.Unlock())
	}
	l.serve = nil
	return err
}

// take takes those of the locks that a mode needs which are not held yet. In the mode Report it may go without.
func (l *locks) take(ctx context.Context, mode Mode) error {
	if mode == ReadOnly {
		return nil
	}
	if err := os.MkdirAll(string(l.folder), 0o700); err != nil {
		return err
	}
	if mode == Serve {
		if err := l.lockForServe(ctx); err != nil {
			return err
		}
	}
	if l.write != nil {
		return nil
	}
	write := flock.New(l.folder.path(writeLockName))
	var (
		locked bool
		err    error
	)
	if mode != Report {
		locked, err = l.waitFor(ctx, write)
	} else if _, serving := Server(string(l.folder)); !serving {
		locked, err = write.TryLock()
	}
	if locked {
		l.write = write
	}
	return err
}

func (l *locks) waitFor(ctx context.Context, lock *flock.Flock) (bool, error) {
	if locked, err := lock.TryLock(); locked || err != nil {
		return locked, err
	}
	notice := time.AfterFunc(patience, func() {
		l.logger.Info("Waiting for another command to finish with the ledger", "dir", string(l.folder))
	})
	defer notice.Stop()
	return lock.TryLockContext(ctx, lockRetry)
}

// lockForServe refuses a second serve.
func (l *locks) lockForServe(ctx context.Context) error {
	path := l.folder.path(serveLockName)
	if info, err := os.Stat(path); err == nil && l.serve != nil && os.SameFile(info, l.served) {
		return nil
	}
	_ = l.release() // Their files are gone, if there are any.
	serve := flock.New(path)
	// Server tries this lock for an instant.
	brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), 250*time.Millisecond)
	defer cancel()
	_, err := serve.TryLockContext(brief, lockRetry)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%w: %s, in %s; stop it, or give this one another --state-dir", ErrServing, describeServer(string(l.folder)), string(l.folder))
	} else if err != nil {
		return err
	}
	l.serve = serve
	description := fmt.Sprintf("pid %d\n", os.Getpid())
	if err := os.WriteFile(l.folder.path(serverName), []byte(description), 0o600); err != nil {
		l.logger.Warn("Cannot record the process id", "err", err)
	}
	l.served, err = os.Stat(path)
	return err
}

// Server names the serve that is running on a state folder, as "pid 123".
func Server(dir string) (description string, running bool) {
	lock := flock.New(filepath.Join(dir, serveLockName), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	if free || err != nil {
		_ = lock.Unlock() // Closing the file frees it in any case.
		return "", false
	}
	return describeServer(dir), true
}

func describeServer(dir string) string {
	text, err := wholefile.Read(filepath.Join(dir, serverName))
	if err != nil || len(text) == 0 {
		return "pid unknown"
	}
	return strings.TrimSpace(string(text))
}
