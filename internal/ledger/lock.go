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
)

const (
	writeLockName = "write.lock"
	serveLockName = "serve.lock"
	// serverName describes the holder of the serve lock. On Windows a locked file cannot be read.
	serverName = "serve.pid"
	lockRetry  = 50 * time.Millisecond
)

// ErrServing says that another serve has the state folder.
var ErrServing = errors.New("another codex-exporter serve is using this state folder")

// locks are the files that a process holds. The system frees them if it dies.
type locks []*flock.Flock

func (l locks) release() (err error) {
	for _, lock := range l {
		err = errors.Join(err, lock.Unlock())
	}
	return err
}

// lockForServe refuses a second serve, and waits for a report.
func lockForServe(ctx context.Context, dir string, logger *slog.Logger) (locks, error) {
	serve, write := flock.New(filepath.Join(dir, serveLockName)), flock.New(filepath.Join(dir, writeLockName))
	// Server tries this lock for an instant.
	brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*lockRetry)
	defer cancel()
	if _, err := serve.TryLockContext(brief, lockRetry); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("%w: %s, in %s; stop it, or give this one another --state-dir", ErrServing, describeServer(dir), dir)
	} else if err != nil {
		return nil, err
	}
	description := fmt.Sprintf("pid %d\n", os.Getpid())
	if err := os.WriteFile(filepath.Join(dir, serverName), []byte(description), 0o600); err != nil {
		logger.Warn("Cannot record the process id", "err", err)
	}
	locked, err := write.TryLock()
	if err == nil && !locked {
		logger.Info("Waiting for another command to finish with the ledger", "dir", dir)
		_, err = write.TryLockContext(ctx, lockRetry)
	}
	if err != nil {
		return nil, errors.Join(err, serve.Unlock())
	}
	return locks{write, serve}, nil
}

// tryWriteLock returns no locks if another process is writing.
func tryWriteLock(dir string) (locks, error) {
	write := flock.New(filepath.Join(dir, writeLockName))
	if locked, err := write.TryLock(); !locked {
		return nil, err
	}
	return locks{write}, nil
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
	text, err := os.ReadFile(filepath.Join(dir, serverName))
	if err != nil || len(text) == 0 {
		return "pid unknown"
	}
	return strings.TrimSpace(string(text))
}
