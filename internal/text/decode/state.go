package decode

import (
	"encoding/json"
	"fmt"

	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/parser"
)

// State is all that a parser remembers from one record to the next. It is saved
// as JSON in cursors, so the names of its fields must stay, and it holds no content.
type State interface {
	// Valid reports whether a parser can go on from a restored state.
	Valid() bool
}

// Resumable is all of a parser.Parser but Parse. A parser embeds it.
type Resumable[S State] struct {
	label.Locator
	Saved S
}

// NeedsAll asks for every record whole. A parser that can skip long records has its own.
func (*Resumable[S]) NeedsAll([]byte) bool { return true }

// State implements parser.Parser.
func (r *Resumable[S]) State() []byte { return Save(&r.Saved) }

// Restore implements parser.Parser. It changes nothing unless the whole state is valid.
func (r *Resumable[S]) Restore(state []byte) error {
	var restored S
	if json.Unmarshal(state, &restored) != nil || !restored.Valid() {
		return fmt.Errorf("parser state: %w", parser.ErrMalformed)
	}
	r.Saved = restored
	return nil
}

// Save returns a parser's state as JSON.
func Save[T any](state *T) []byte {
	saved, _ := json.Marshal(state) // Parsers keep times within the years that JSON can hold.
	return saved
}
