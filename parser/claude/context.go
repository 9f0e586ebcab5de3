package claude

import (
	"bytes"
	"slices"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/jsonscan"
	"github.com/codex-exporter/codex-exporter/parser/transcript"
	"github.com/codex-exporter/codex-exporter/usage"
)

// History calls each with the lines of the session's log, or of a subagent's, until it returns false.
// A compaction's request is logged apart from the context that it read.
type History func(agent string, each func(line []byte) bool)

// contextState follows what the context of the file's conversation is made of.
type contextState struct {
	transcript.Tracker
	// Owner is the hash of that conversation's agent, once there is one. Old releases mix subagents' lines in.
	Owner    uint32       `json:"owner,omitzero"`
	Response openResponse `json:"response,omitzero"`
	Calls    []sentCall   `json:"calls,omitzero"`
	// LackedHistory says that a compaction's request sent lines that could not be read.
	LackedHistory bool `json:"lacked,omitzero"`
	// Replies compares the measured replies with their estimates.
	Replies transcript.Ratio `json:"replies,omitzero"`
	// Thinking compares the estimated thinking with the output of the responses that thought, and did not say how much.
	Thinking transcript.Ratio `json:"thinking,omitzero"`
}

// openResponse is the newest response. Its output is divided when the next request reads it.
type openResponse struct {
	ID uint32 `json:"id,omitzero"`
	// Mark is that of its first line.
	Mark     uint32        `json:"mark,omitzero"`
	Context  usage.Context `json:"context,omitzero"`
	Input    int64         `json:"input,omitzero"`
	Output   int64         `json:"output,omitzero"`
	Thinking int64         `json:"thinking,omitzero"`
	// Reply estimates the tokens of its text and calls.
	Reply   int64 `json:"reply,omitzero"`
	Thought bool  `json:"thought,omitzero"`
	Stopped bool  `json:"stopped,omitzero"`
}

// sentCall has the origin of a call's result.
type sentCall struct {
	ID     uint32       `json:"id"`
	Origin usage.Origin `json:"origin"`
}

// contextReader tells the Tracker of the lines that the model reads, those that a fork has copied too.
type contextReader struct {
	*contextState
	options transcript.Options
	history History
	line    *line
	scan    jsonscan.Scanner
	// text is room for unescaped text.
	text []byte
}

func markOf(id []byte) uint32 { return uint32(usage.NewKey("mark", id)) | 1 }

// read takes a line, and returns the context of the request that the line reports, if it reports one.
func (c *contextReader) read(record []byte) usage.Context {
	l := c.line
	c.Itemized = c.options.Itemize
	switch {
	case l.isModelCall:
		return c.modelCall()
	case !c.owns():
	case l.attachment != nil:
		c.attachment(record)
	case string(l.subkind) == "compact_boundary":
		c.compact()
	case string(l.kind) == "user":
		c.user()
	case string(l.kind) == "assistant" && !l.isLocal():
		return c.assistant()
	}
	return ""
}

// owns reports whether the line is of the file's conversation.
func (c *contextReader) owns() bool {
	l := c.line
	if !l.hasMessage && l.attachment == nil && l.subkind == nil || string(l.kind) == progressKind {
		return false
	}
	owner := markOf(nil)
	if l.sidechain {
		owner = markOf([]byte("sidechain"))
	}
	if c.Owner == 0 {
		c.Owner = owner
	}
	return owner == c.Owner || l.isCompaction()
}

func (c *contextReader) assistant() usage.Context {
	l, r := c.line, &c.Response
	size, _ := l.split()
	if (&usage.Request{Tokens: size}).Implausible() {
		return ""
	}
	// A gateway can give every response one id.
	if id := markOf(l.id); id != r.ID || len(c.New) > 0 && r.Input > 0 && size.Input != r.Input {
		c.closeResponse()
		*r = openResponse{ID: id, Mark: markOf(l.uuid)}
		c.Respond()
	}
	for i := range l.blocks {
		c.modelBlock(&l.blocks[i])
	}
	if r.Input == 0 && size.Input > 0 {
		r.Input = size.Input
		r.Context = c.Request(size, l.searches > 0)
		if r.Thought {
			r.Context += usage.NewContext(usage.Part{Origin: transcript.Of(usage.SourceReasoning), Stage: usage.Produced, Amount: c.thinkingShare()})
		}
	}
	r.Output = max(r.Output, l.tokens.Output)
	r.Thinking = max(r.Thinking, l.tokens.Reasoning)
	r.Stopped = r.Stopped || len(l.stopReason) > 0
	return r.Context
}

// thinkingShare estimates the thousandths of a response that are thinking. A request is counted at its
// first line, before its reply is logged. So this is the share in the session's responses so far.
func (c *contextReader) thinkingShare() int64 {
	const prior = 200
	return 1000 * (c.Thinking.Measured + prior/2) / (max(c.Thinking.Estimated, 0) + prior)
}

// closeResponse divides the output of the last response into thinking and reply.
func (c *contextReader) closeResponse() {
	r := &c.Response
	reasoning := transcript.Item{Origin: transcript.Of(usage.SourceReasoning), Tokens: r.Thinking, Measured: true, Mark: r.Mark}
	reply := transcript.Item{Origin: transcript.Of(usage.SourceReply), Measured: true, Mark: r.Mark}
	switch expected := c.Replies.Apply(r.Reply); {
	case !r.Stopped && r.Output < expected/2:
		// The log has only the opening count, so the step must tell the size.
		reply.Tokens, reply.Measured = expected, false
	case r.Thought && r.Thinking == 0:
		reply.Tokens = min(expected, r.Output)
		reasoning.Tokens = r.Output - reply.Tokens
		c.Thinking.Learn(reasoning.Tokens, r.Output)
	default:
		reply.Tokens = r.Output - r.Thinking
		c.Replies.Learn(reply.Tokens, r.Reply)
	}
	c.Output(reasoning, reply)
	*r = openResponse{}
}

// compact keeps the messages that a compaction preserves.
func (c *contextReader) compact() {
	c.closeResponse()
	head := decode.PeekText(c.line.compaction, "preservedSegment", "headUuid")
	all := c.All()
	first := slices.IndexFunc(all, func(i transcript.Item) bool { return i.Mark == markOf([]byte(head)) })
	if first < 0 {
		first = len(all)
	}
	c.Compact(all[first:])
}

// modelCall reads the two records of a compaction's request. The first names the lines that it sent.
func (c *contextReader) modelCall() usage.Context {
	l := c.line
	if l.sentFrom != nil {
		c.Tracker = transcript.Tracker{Orphan: true, Itemized: c.Itemized}
		c.takeUp(l.sentFrom)
	}
	if l.tokens.Input == 0 || (&usage.Request{Tokens: l.tokens}).Implausible() {
		return ""
	}
	context := c.Request(l.tokens, false)
	c.Tracker = transcript.Tracker{Orphan: true}
	return context
}

// takeUp reads another log as far as a compaction's request sent it.
func (c *contextReader) takeUp(from []byte) {
	var agent, last string
	s := &c.scan
	s.Reset(decode.Peek(from, "runs"))
	for range s.Items {
		if run := s.Raw(); decode.PeekText(run, "agentId") != compactionAgent {
			agent, last = decode.PeekText(run, "agentId"), decode.PeekText(run, "last")
		}
	}
	if c.history == nil || last == "" {
		return
	}
	other := contextReader{contextState: &contextState{}, options: c.options, line: &line{}}
	lastID := []byte(`"uuid":"` + last + `"`)
	var found bool
	c.history(agent, func(record []byte) bool {
		if other.line.read(s, record, false, nil) == nil && !other.line.isModelCall {
			other.read(record)
		}
		found = bytes.Contains(record, lastID)
		return !found
	})
	other.closeResponse()
	if found {
		c.Tracker = other.Tracker
	} else {
		c.LackedHistory = true
	}
}

// Outdated asks for another try at the lines that were missing, as they can be while a home is being copied.
// The file of a session's compactions is short, and seldom grows.
func (p *logParser) Outdated() bool { return p.Saved.Context.LackedHistory }
