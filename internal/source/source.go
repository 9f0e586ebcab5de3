// Package source is the seam between agents and the ledger: find an agent's
// homes, list the logs in one, and read a log from an opaque cursor. It also
// has the parts from which a source of line-by-line logs is put together.
package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"time"

	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Agent is one entry of the registry. For an agent with line logs, Layout.Complete fills in most of it.
type Agent struct {
	Name string
	// Homes returns the folders that the agent uses when the user names none.
	// They need not exist; the agent counts as installed if one does.
	Homes func(getenv func(string) string, userHome string) []string
	// HomeName, if set, returns the label of a default home whose folder's name would not do.
	HomeName func(dir string) string
	// Signs are patterns for Match, one of which fits in a home that has logs.
	Signs []string
	// Open returns the source of one home, which need not exist yet. It is
	// handed the formats of all agents, since captures can lie anywhere.
	// otherHomes are the other homes of the same agent.
	Open func(dir string, all []Format, otherHomes ...string) Source
	// HomeOf, if set, recognises a path from the command line: it returns the
	// home that the path plainly is, or among whose logs it lies, else nothing.
	HomeOf func(path string) string
	// Titles, if set, reads the names that the agent gave the sessions of a home, by id.
	Titles func(home string) map[string]string
	// Formats are the agent's line-by-line logs and streams.
	Formats []Format
	// Env lists the environment variables that Homes reads.
	Env []Variable
	// Provider is the API that the agent speaks. It is zero for an agent that speaks many.
	Provider Provider
	// Hooks is zero for an agent that guard cannot stop.
	Hooks Hooks
}

// Hooks says how an agent runs a command before each prompt and tool call.
type Hooks struct {
	// File is the name of the file in a home that lists them.
	File string
	// NotIn, if set, reports whether a home is a mere folder of logs, from which the agent reads no hooks.
	NotIn func(home string) bool
	// Trust tells the user what remains to be done after a hook is added.
	Trust string
	// CanEndTurn says that the answer to a tool call can end the turn. Codex takes that for a fault, and runs the tool.
	CanEndTurn bool
}

// Variable is an environment variable that moves an agent's home. It holds no secret.
type Variable struct {
	Name string
	// Path marks a path that is relative to the working folder, and List several with commas between.
	Path, List bool
	// Home is where a Layout finds the home below the variable's value: "." for that folder itself.
	// It is empty for a variable that only the agent's own Homes reads.
	Home string
}

// Provider is a model API, named as in OpenTelemetry's conventions for generative AI.
type Provider struct {
	Name, Operation string
	// ModelPrefix is how the names of its models begin.
	ModelPrefix string
}

// Home is a folder or database of one agent's logs, as a command was given it.
type Home struct {
	Agent string
	// Path is absolute, or empty for the spool.
	Path string
	// Name is the label that the user asked for, if any.
	Name       string
	AssumeTier string
	Source     Source
}

// Source is one home of one agent. It never writes there. Read is called from
// several goroutines at once, but never twice at once for one log.
type Source interface {
	// List finds every log. A home that does not exist has none, and is no problem.
	List() Listing
	// ListNew is a cheap List of only the places where new logs appear.
	ListNew(now time.Time) Listing
	// ListRecent lists at least the recent logs. Where folders do not show when a log began, it lists all.
	ListRecent(Recent) Listing
	// Stamp looks at a listed log again.
	Stamp(log Log) (Stamp, error)
	// Read sends what the log holds beyond the cursor, which is nil at first.
	// What it sent after its last Commit is forgotten.
	Read(ctx context.Context, log Log, cursor []byte, sink Sink) error
	// ReadContent reads a whole log, with the events of usage.KindContent that its format has.
	ReadContent(ctx context.Context, log Log, sink Sink) error
	// SharesLogs reports whether unrelated sessions write to one log, as they do to a database.
	// If they do not, the process that has a log open owns the sessions in it.
	SharesLogs() bool
}

// Recent describes the logs that may have changed lately, for a command that has no time for List.
type Recent struct {
	// Since asks for every log that began then or later.
	Since time.Time
	// Began asks for the older logs that began at about these times.
	Began []time.Time
	// Path asks for one more log, of any age.
	Path string
}

// Listing is the logs of a home, with each name once.
type Listing struct {
	Logs     []Log
	Problems []Problem
}

// Add lists a log with its stamp, or else the problem with it.
func (l *Listing) Add(log Log, stampOf func(Log) (Stamp, error)) {
	stamp, err := stampOf(log)
	l.AddProblem(log.Path, err)
	if err == nil {
		l.Logs = append(l.Logs, Log{Name: log.Name, Path: log.Path, Stamp: stamp})
	}
}

// AddProblem records an error, unless it only says that something is not, or no longer, there.
func (l *Listing) AddProblem(path string, err error) {
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		l.Problems = append(l.Problems, Problem{Path: path, Err: err})
	}
}

// Problem is a file or folder that could not be looked at.
type Problem struct {
	Path string
	Err  error
}

// Log is a growing file, a rewritten one or a database.
type Log struct {
	// Name says where the log's cursor is kept, and stays when the log is archived or
	// compressed. What the log adds depends only on its events.
	Name  string
	Path  string
	Stamp Stamp
}

// Stamp changes whenever a log needs reading. It is only compared, except that
// ModTime ranks logs by activity and dates events that have no time.
type Stamp struct {
	Size int64
	// ModTime is in Unix nanoseconds.
	ModTime int64
	Inode   uint64
	// Revision changes with the revision of the log's format.
	Revision int
}

// Sink receives what a source reads. It drops events whose keys it already has,
// so a source that is in doubt reads again.
type Sink interface {
	// Restart says that the log is being read again from its start. intact means
	// that only the revision rose, and that the log still holds all that was ever
	// read from it, so that the new reading can replace the old.
	Restart(intact bool)
	// Revision gives the revision of the log's format, which is 1 or more. It comes
	// after any Restart and before the events, and again if the format proves to be another.
	Revision(n int)
	Event(*usage.Event)
	// Skip reports a record that could not be used.
	Skip(offset int64, cause error)
	// Commit stores the cursor with all that was sent before it. Long reads call
	// it every few megabytes. read is the number of bytes since the last call.
	Commit(cursor []byte, read int64) error
}

// NoCursor is embedded by a Sink that reads a log once, and keeps no place in it. Its methods do nothing.
type NoCursor struct{}

// Restart implements Sink.
func (NoCursor) Restart(bool) {}

// Revision implements Sink.
func (NoCursor) Revision(int) {}

// Skip implements Sink.
func (NoCursor) Skip(int64, error) {}

// Commit implements Sink.
func (NoCursor) Commit([]byte, int64) error { return nil }

// Readers is how many logs are best read at once. Each reader holds a buffer, so more would cost memory.
func Readers() int { return min(runtime.GOMAXPROCS(0), 8) }

// ErrTooLong is the cause of skipping a needed record of over 64 MiB.
var ErrTooLong = errors.New("record longer than 64 MiB")

// ErrImplausible is the cause of skipping a request that is usage.Request.Implausible.
var ErrImplausible = errors.New("implausible token count: over 100 million input or 10 million output tokens in one request")

// errIndented is the cause of skipping the first line of indented JSON in a file that is not one of a format's Documents.
var errIndented = fmt.Errorf("%w: this JSON is indented over several lines; put each record on one line, as jq -c does", parser.ErrMalformed)

// Reason names the cause of a Skip for the metrics.
func Reason(cause error) string {
	switch {
	case errors.Is(cause, ErrTooLong):
		return "too_long"
	case errors.Is(cause, ErrImplausible):
		return "implausible"
	case errors.Is(cause, parser.ErrTooDeep):
		return "too_deep"
	case errors.Is(cause, parser.ErrUnknown):
		return "unknown_type"
	}
	return "malformed"
}

// Reasons lists every result of Reason.
func Reasons() []string {
	return []string{"implausible", "malformed", "too_deep", "too_long", "unknown_type"}
}
