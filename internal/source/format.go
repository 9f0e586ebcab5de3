package source

import (
	"bytes"
	"path/filepath"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/parser/transcript"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Format is one kind of line-by-line log or stream.
type Format struct {
	// Name is stored in cursors.
	Name string
	// Revision is raised when the parser would find more, or count better, in logs that it has read.
	Revision int
	// Detect reports whether a record can only be of this format. It is asked
	// about each record until one format says yes, and may get just a head.
	Detect func(record []byte) bool
	New    func(Input) parser.Parser
	// Documents are patterns for the ends of the paths of files that hold one JSON document, which may be indented.
	// Such a file is one record. It is rewritten in place, so it is read from its start each time.
	Documents []string
	// Duplex marks a protocol whose parser also wants the lines that a command is sent.
	Duplex bool
}

// Input tells a new parser what it reads.
type Input struct {
	// Name is the log's name, or what stands for one.
	Name string
	// Path is empty for a pipe.
	Path string
	// OtherHomes are the other homes of the same agent, where a fork's parent may be.
	OtherHomes []string
	// Content asks for events of usage.KindContent.
	Content bool
	// Context says what a parser may tell of a request's context.
	Context transcript.Options
	// Command is the process whose output is being read as it runs, or nil.
	Command *Command
}

// Beside returns a small file at a slash-separated path from the log's folder. It is empty if there is none.
func (in Input) Beside(path string) []byte {
	if in.Path == "" {
		return nil
	}
	return ReadSmallFile(filepath.Join(filepath.Dir(in.Path), path))
}

// Command is what a stream may leave out, and its process can tell.
type Command struct {
	// Args begins with the program.
	Args     []string
	Dir      string
	Getenv   func(string) string
	UserHome string
	Started  time.Time
	// Earlier emits the events of a session that were recorded from earlier commands.
	Earlier func(session string, emit parser.Emit)
}

// rewinder is a parser that can use its old state when its log is rewritten.
type rewinder interface{ Rewind() }

// locator is a parser that embeds a label.Locator.
type locator interface {
	UseCheckouts(func(dir string) label.Checkout)
}

// Detector is the parser of a text of unknown format. Until a record gives the
// format away, it reads the text as the first of its formats. It passes on
// no implausible request.
type Detector struct {
	formats []Format
	input   Input
	format  *Format
	parser  parser.Parser
	sure    bool
	// changed, if set, is called when the format proves to be another.
	changed func()

	// screened is the method screen, which is made into a function only once.
	screened parser.Emit
	emit     parser.Emit
	// refused is the error for a request of this record that was not passed on.
	refused error
}

// NewDetector returns a Detector for at least one format.
func NewDetector(formats []Format, input Input) *Detector {
	d := &Detector{formats: formats, input: input}
	d.screened = d.screen
	d.use(0)
	return d
}

func (d *Detector) use(i int) {
	d.format = &d.formats[i]
	d.renew()
}

func (d *Detector) renew() {
	d.parser = d.format.New(d.input)
	if l, ok := d.parser.(locator); ok {
		l.UseCheckouts(checkoutAt)
	}
}

// Format is the name of the format, or empty while it is not known.
func (d *Detector) Format() string {
	if !d.sure {
		return ""
	}
	return d.format.Name
}

// Duplex reports whether the format is known, and is a Duplex one.
func (d *Detector) Duplex() bool { return d.sure && d.format.Duplex }

// Recognize looks at a line as Parse does, but does not read it.
func (d *Detector) Recognize(line []byte) { d.detect(trim(line)) }

// End tells the parser of a live stream that no line follows.
func (d *Detector) End(emit parser.Emit) {
	if ender, ok := d.parser.(parser.Ender); ok {
		d.emit = emit
		ender.End(d.screened)
	}
}

// Parse reads one line, with or without its ending. Blank lines are no records.
func (d *Detector) Parse(line []byte, emit parser.Emit) error {
	line = trim(line)
	if len(line) == 0 {
		return nil
	}
	if string(line) == "{" {
		return errIndented
	}
	d.detect(line)
	d.emit, d.refused = emit, nil
	if err := d.parser.Parse(line, d.screened); err != nil {
		return err
	}
	return d.refused
}

func (d *Detector) screen(e *usage.Event) {
	if e.Kind == usage.KindRequest && e.Request.Implausible() {
		d.refused = ErrImplausible
		return
	}
	d.emit(e)
}

// NeedsAll is as in parser.Parser.
func (d *Detector) NeedsAll(head []byte) bool {
	head = trim(head)
	if len(head) == 0 {
		return true
	}
	d.detect(head)
	return d.parser.NeedsAll(head)
}

func (d *Detector) detect(record []byte) {
	for i := 0; !d.sure && i < len(d.formats); i++ {
		d.sure = d.formats[i].Detect(record)
		if d.sure && d.format != &d.formats[i] {
			d.use(i)
			if d.changed != nil {
				d.changed()
			}
		}
	}
}

// indexOf returns the index of a cursor's format, or -1.
func (d *Detector) indexOf(c *lineCursor) int {
	return slices.IndexFunc(d.formats, func(f Format) bool { return f.Name == c.Format })
}

// revised reports whether the format has a higher revision than the one that wrote the cursor.
func (d *Detector) revised(c *lineCursor) bool {
	i := d.indexOf(c)
	return i >= 0 && c.Revision < d.formats[i].Revision
}

// restore loads a saved parser, and reports whether it can go on from the cursor.
// Under another revision of its format it cannot: the log must be read again.
func (d *Detector) restore(c *lineCursor) bool {
	i := d.indexOf(c)
	if i < 0 {
		return false
	}
	d.use(i)
	if d.parser.Restore(c.State) != nil {
		d.use(0)
		return false
	}
	d.sure = c.Sure
	return c.Revision == d.format.Revision
}

// Rewind prepares to read the same log from its start, in whatever format it now is.
func (d *Detector) Rewind() {
	d.sure = false
	if r, ok := d.parser.(rewinder); ok {
		r.Rewind()
	} else {
		d.renew()
	}
}

// trim drops line endings, the NULs that a power cut leaves, and UTF-8's byte order
// mark. Plain logs pass through no decoder, so that offsets in them are the file's own.
func trim(line []byte) []byte {
	for len(line) > 0 && line[len(line)-1] <= ' ' {
		line = line[:len(line)-1]
	}
	if len(line) > 0 && line[0] == '{' {
		return line
	}
	return bytes.TrimLeftFunc(line, func(r rune) bool { return r <= ' ' || r == '\uFEFF' })
}
