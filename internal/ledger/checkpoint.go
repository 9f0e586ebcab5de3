package ledger

import (
	"bytes"
	"compress/gzip"
	"encoding/gob"
	"errors"
	"io"
	"os"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
)

const (
	checkpointName = "counters.cache"
	// checkpointEvery bounds the publications that a start has to replay.
	checkpointEvery = 50_000
)

// Totals are the values of the counters. They can be saved, so that a start need not add up all history.
type Totals interface {
	Add(*count.Publication)
	// Layout changes whenever the same publications would give other totals.
	Layout() string
	Save(*gob.Encoder) error
	// Restore leaves the totals empty if it fails.
	Restore(*gob.Decoder) error
}

// checkpoint comes before the totals in the file. The file is only a cache, and has no promised format.
type checkpoint struct {
	Layout              string
	Series              uint64
	Sequence, Published int64
	Caps                count.Caps
}

// restoreCheckpoint returns the sequence up to which the totals now are, or 0 if there is no checkpoint that fits.
func (cs *Counters) restoreCheckpoint(totals Totals) (sequence int64) {
	if totals == nil || cs.folder == "" {
		return 0
	}
	data, err := readChecked(cs.folder.path(checkpointName))
	if err != nil {
		return 0
	}
	var saved checkpoint
	decoder := gob.NewDecoder(bytes.NewReader(data))
	fits := decoder.Decode(&saved) == nil && saved.Layout == totals.Layout() && saved.Series == cs.built.series && saved.Sequence <= cs.contents.state.Sequence
	if !fits || totals.Restore(decoder) != nil {
		return 0
	}
	cs.caps = saved.Caps
	cs.checkpointed = saved.Published
	return saved.Sequence
}

func (cs *Counters) checkpointIsDue() bool {
	return cs.contents.onDisk() && cs.contents.state.Published >= cs.checkpointed+checkpointEvery
}

// saveCheckpoint saves totals that hold all publications.
func (cs *Counters) saveCheckpoint(totals Totals) error {
	state := &cs.contents.state
	cs.checkpointed = state.Published
	file, err := os.OpenFile(cs.folder.path(checkpointName), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	// gzip is here for its checksum: a torn file fails that, and is then not used.
	checked, _ := gzip.NewWriterLevel(file, gzip.NoCompression) // Only a wrong level fails.
	encoder := gob.NewEncoder(checked)
	saved := checkpoint{Layout: totals.Layout(), Series: cs.built.series, Sequence: state.Sequence, Published: state.Published, Caps: cs.caps}
	return errors.Join(encoder.Encode(&saved), totals.Save(encoder), checked.Close(), file.Close())
}

func readChecked(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	checked, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(checked)
}
