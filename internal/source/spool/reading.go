package spool

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/atomicfile"
	"github.com/codex-exporter/codex-exporter/usage"
)

// seenKept is how many sessions' last readings are remembered.
const seenKept = 256

// WriteNewReading records a quota reading, unless it is its session's last one again. An idle status
// line repeats an old reading, which must not pass for a fresh one. response differs for each response of the API.
func WriteNewReading(stateDir string, now func() time.Time, e *usage.Event, response int64) error {
	// Each line has the hashes of a session and of its reading. Losing one only repeats a reading.
	path := filepath.Join(stateDir, "statusline.seen")
	session := fmt.Appendf(nil, "%016x ", usage.NewKey("", e.Session.ID))
	line := fmt.Appendf(nil, "%s%016x\n", session, usage.NewKey("", fmt.Sprint(e.RateLimit.Windows), response))
	seen, _ := os.ReadFile(path)
	if bytes.Contains(seen, line) {
		return nil
	}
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
	return atomicfile.Write(path, append(kept, line...), 0o600)
}
