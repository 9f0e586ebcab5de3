package piece

import (
	"encoding/binary"

	"github.com/codex-exporter/codex-exporter/usage"
)

// contextCodec stores a context as its change from the one before it in the piece, which it mostly repeats.
//
// A change is a list of steps, each of which begins with a number. 0 is followed by a new part. An odd number
// copies that many halves, rounded down, of the old parts from where the last step ended. An even number names
// an old part and a stage, and is followed by the difference in the amount.
type contextCodec struct {
	// change is the stored field.
	change     string
	last, next []usage.Part
	packed     []byte
}

const stages = 4

// bindContext completes the fields of a request, and gives usage.KindContext its own.
func (t *table) bindContext() {
	t.fact[usage.KindRequest].packed = &t.context.change
	t.fact[usage.KindContext] = fields{
		numbers: []*int64{&t.millis, &t.Amends},
		texts:   []*string{&t.context.change, &t.ToolCall.Server},
		packed:  &t.context.change,
	}
}

func hasContext(kind usage.Kind) bool { return kind == usage.KindRequest || kind == usage.KindContext }

// loadContext unpacks the context of the record that was just read. Call it for each record of a piece, or for none.
func (t *table) loadContext() {
	if hasContext(t.Kind) {
		t.Context = t.context.load()
	}
}

// reset starts a new piece, and keeps the memory.
func (c *contextCodec) reset() {
	c.change = ""
	c.last = c.last[:0]
}

// store sets the change that gives a context.
func (c *contextCodec) store(context usage.Context) {
	if context == "" {
		c.change = ""
		return
	}
	c.packed, c.next = c.packed[:0], c.next[:0]
	var at, same int
	for p := range context.All {
		c.next = append(c.next, p)
		if at < len(c.last) && c.last[at] == p {
			at++
			same++
			continue
		}
		c.copyParts(same)
		same = 0
		i := c.find(p.Origin, at)
		if i < 0 {
			c.packed = usage.AppendPart(append(c.packed, 0), p)
			continue
		}
		c.packed = binary.AppendUvarint(c.packed, uint64(i*stages+int(p.Stage)+1)*2)
		c.packed = binary.AppendUvarint(c.packed, zigzag(p.Amount-c.last[i].Amount))
		at = i + 1
	}
	c.copyParts(same)
	c.change = string(c.packed)
	c.last, c.next = c.next, c.last
}

func (c *contextCodec) copyParts(n int) {
	if n > 0 {
		c.packed = binary.AppendUvarint(c.packed, uint64(n)*2+1)
	}
}

// find returns the index of an old part of an origin, or -1. It searches from an index on, and then from the start.
func (c *contextCodec) find(origin usage.Origin, from int) int {
	for n := range c.last {
		i := from + n
		if i >= len(c.last) {
			i -= len(c.last)
		}
		if old := &c.last[i]; old.Source == origin.Source && old.Name == origin.Name {
			return i
		}
	}
	return -1
}

// load returns the context that the change gives.
func (c *contextCodec) load() usage.Context {
	if c.change == "" {
		return ""
	}
	c.packed, c.next = c.packed[:0], c.next[:0]
	var at, step int64
	known := int64(len(c.last))
	for rest := usage.Context(c.change); rest != ""; {
		var p usage.Part
		step, rest = rest.CutNumber()
		switch i := (step/2 - 1) / stages; {
		case step == 0:
			p, rest = rest.Cut()
			c.next = append(c.next, p)
		case step%2 == 1:
			end := min(at+step/2, known)
			c.next = append(c.next, c.last[at:end]...)
			at = end
		case i < known:
			var difference int64
			difference, rest = rest.CutNumber()
			p = c.last[i]
			p.Stage = usage.Stage((step/2 - 1) % stages)
			p.Amount += difference>>1 ^ -(difference & 1)
			c.next = append(c.next, p)
			at = i + 1
		}
	}
	for _, p := range c.next {
		c.packed = usage.AppendPart(c.packed, p)
	}
	c.last, c.next = c.next, c.last
	return usage.Context(c.packed)
}

func zigzag(n int64) uint64 { return uint64(n<<1 ^ n>>63) }
