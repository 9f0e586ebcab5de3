package spool

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/usage"
)

// seenKept is how many sessions' last readings are remembered.
const seenKept = 256

// WriteNewReading records a quota reading, unless it is its session's last one again. An idle status
// line repeats an old reading, which must not pass for a fresh one. response differs for each response of the API.
func WriteNewReading(stateDir string, now func() time.Time, e *usage.Event, response int64) error {
	// Each line has the hashes of a session and of its reading's windows. Losing one only repeats a reading.
	path := filepath.Join(stateDir, "statusline.seen")
	seen, _ := os.ReadFile(path)
	session := fmt.Appendf(nil, "%016x", usage.NewKey("", e.Session.ID))
	line := slices.Clone(session)
	isNew := false
	for _, w := range e.RateLimit.Windows {
		hash := fmt.Appendf(nil, " %016x", usage.NewKey(e.Session.ID, fmt.Sprint(w.Length, w.UsedPercent, w.ResetsAt.Unix()), response))
		// A window drops out of the input at its reset, which is no news of the other.
		isNew = isNew || w.Length > 0 && !bytes.Contains(seen, hash)
		line = append(line, hash...)
	}
	if !isNew {
		return nil
	}
	line = append(line, '\n')
	w := NewWriter(stateDir, now)
	if err := errors.Join(w.Write(e), w.Close()); err != nil {
		return err
	}
	var kept []byte
	for other := range bytes.Lines(seen[max(len(seen)-seenKept*len(line), 0):]) {
		if len(other) == len(line) && !bytes.HasPrefix(other, session) {
			kept = append(kept, other...)
		}
	}
	return os.WriteFile(path, append(kept, line...), 0o600)
}
