package follow

import (
	"context"
	"errors"

	"github.com/codex-exporter/codex-exporter/internal/ledger"
)

// CatchUp reads what is new in the logs, and then calls ask. If the ledger proves
// to be damaged or cannot be written, it does both again, so ask must start afresh.
func (f *Follower) CatchUp(ctx context.Context, ask func() error) (err error) {
	// A ledger can need two recoveries: from a corrupt file, and then from a full disk.
	for range 3 {
		if err = f.Sweep(ctx); err == nil {
			err = f.ledger.Intake.Index()
		}
		if err == nil {
			err = ask()
			// Any other error may be the question's own.
			if !errors.Is(err, ledger.ErrCorrupt) && !errors.Is(err, ledger.ErrFull) {
				return err
			}
		}
		if err := f.ledger.Recover(err); err != nil {
			return err
		}
	}
	return err
}
