package claude

import (
	"cmp"
	"slices"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/text/jsonscan"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/usage"
)

// progressKind is the record in which some releases repeat a subagent's messages in its parent's log.
const progressKind = "progress"

// subagentOf returns the session of a subagent of the given one, or of its root.
func subagentOf(parent *usage.Session, id []byte) *usage.Session {
	s := *parent
	root := cmp.Or(s.Root, s.ID)
	s.Role = usage.RoleSubagent
	s.Root, s.Parent = root, root
	s.StreamedAs = root
	s.ID = label.Clean("agent-" + string(id))
	if len(id) == 0 {
		s.ID = label.Clean("sidechain-" + root)
	}
	return &s
}

// readProgress reports whether the data can be a subagent's response. It stops as soon as it cannot.
func (l *line) readProgress(s *jsonscan.Scanner) bool {
	for key := range s.IfObject {
		switch string(key) {
		case "type":
			if string(s.Text()) != "agent_progress" {
				l.tokens = usage.Tokens{}
				return false
			}
		case "agentId":
			l.delegate = s.Text()
		case "message":
			if !l.readRepeated(s) {
				return false
			}
		}
	}
	return true
}

// readProgressAside is readProgress for a line of which more is needed.
func (l *line) readProgressAside(data []byte) {
	var s jsonscan.Scanner
	s.Reset(data)
	l.readProgress(&s)
}

// readRepeated reads a line of the subagent's log, if it is a response.
func (l *line) readRepeated(s *jsonscan.Scanner) bool {
	for key := range s.IfObject {
		switch string(key) {
		case "type":
			if string(s.Text()) != "assistant" {
				return false
			}
		case "timestamp":
			l.answered = s.Text()
		case "message":
			l.message.read(s)
		}
	}
	return true
}

// progress emits a subagent's response under the key that it has in the subagent's
// own log, which may be missing. A short id would have another key there.
func (p *logParser) progress() {
	l := &p.line
	if l.tokens.Total() == 0 || len(l.id) < uniqueLength || l.isLocal() || p.isCopy() {
		return
	}
	p.identify()
	at := cmp.Or(p.timeOf(l.answered), p.at)
	request := p.requestOf(&l.bill)
	request.Model = label.Clean(l.model)
	request.Unfinished = len(l.stopReason) == 0
	request.Partial = request.Unfinished
	e := p.next(usage.KindRequest, usage.NewKey("claude message", l.id), at)
	e.Session, e.Request = p.subagent(), request
	p.emit(e)
}

// subagent returns the session of the line's delegate.
func (p *logParser) subagent() *usage.Session {
	known := p.delegate
	if known == nil || known.Root != cmp.Or(p.Saved.Session.Root, p.Saved.Session.ID) || strings.TrimPrefix(known.ID, "agent-") != string(p.line.delegate) ||
		known.Branch != p.Saved.Session.Branch {
		p.delegate = subagentOf(p.Saved.Session, p.line.delegate)
	}
	return p.delegate
}

// endsSubagent reports whether the line has the result of a subagent's call.
func (l *line) endsSubagent(open []openCall) bool {
	return slices.ContainsFunc(open, func(c openCall) bool {
		return c.Tool == usage.ToolSubagent && slices.ContainsFunc(l.results, func(r result) bool { return callID(r.id) == c.ID })
	})
}

func (l *line) readSubagentResult(s *jsonscan.Scanner) {
	for key := range s.IfObject {
		switch string(key) {
		case "agentId":
			l.delegate = s.Text()
		case "usage":
			l.final.read(s)
		}
	}
}

// finalCount emits the usage in a subagent's result. That repeats its last request,
// and can be the only place that has more than the opening output count.
func (p *logParser) finalCount() {
	request := p.requestOf(&p.line.final)
	if request.Implausible() {
		return
	}
	session := p.subagent()
	key := usage.NewKey("claude final count", session.ID, request.Tokens.Input, request.Tokens.Output)
	e := p.next(usage.KindFinalCount, key, p.at)
	e.Session, e.Request = session, request
	p.emit(e)
}
