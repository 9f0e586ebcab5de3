package status

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// Screen redraws a terminal in place. To a pipe or a file it appends each pane that differs from the last.
type Screen struct {
	out io.Writer
	// terminal is nil for a pipe or a file.
	terminal *os.File
	shown    string
}

const (
	enterPane      = "\x1b[?1049h\x1b[?25l"
	leavePane      = "\x1b[?25h\x1b[?1049l"
	cursorHome     = "\x1b[H"
	clearLine      = "\x1b[2K"
	clearRemainder = "\x1b[J"
)

// OpenScreen takes over a terminal until Close.
func OpenScreen(out io.Writer) *Screen {
	s := &Screen{out: out}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		s.terminal = file
		fmt.Fprint(out, enterPane)
	}
	return s
}

// Close gives the terminal back as it was.
func (s *Screen) Close() {
	if s.terminal != nil {
		fmt.Fprint(s.out, leavePane)
	}
}

// Draw shows a pane, unless the last one looked the same.
func (s *Screen) Draw(pane Pane) error {
	width, height := 60, 1000
	if s.terminal != nil {
		if columns, rows, err := term.GetSize(int(s.terminal.Fd())); err == nil && columns > 1 && rows > 0 {
			// The last column stays free, since terminals differ on where the cursor is after it.
			width, height = columns-1, rows
		}
	}
	lines := pane.Lines(width, height)
	frame := strings.Join(lines, "\n") + "\n\n"
	if s.terminal != nil {
		frame = cursorHome + clearLine + strings.Join(lines, "\r\n"+clearLine) + clearRemainder
	}
	// A terminal rewraps its text when it is resized, so a new size needs a new frame too.
	shown := fmt.Sprint(width, height, frame)
	if shown == s.shown {
		return nil
	}
	s.shown = shown
	_, err := io.WriteString(s.out, frame)
	return err
}
