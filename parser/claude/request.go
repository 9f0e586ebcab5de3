package claude

import (
	"bytes"
	"cmp"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/usage"
)

// response is the newest answer of the API. The log has a line for each of its blocks.
type response struct {
	// ID is the hash of the message's id.
	ID      uint64        `json:"id"`
	Key     uint64        `json:"key"`
	Time    time.Time     `json:"time,omitzero"`
	Request usage.Request `json:"request"`
	Context usage.Context `json:"context,omitzero"`
	// Stopped is set once a line has had a stop reason, and Followed once a user's line has come after.
	Stopped  bool `json:"stopped,omitzero"`
	Followed bool `json:"followed,omitzero"`
}

// uniqueLength is below the length of any id that is drawn at random.
const uniqueLength = 12

// looksRandom reports whether an id is too long and varied to come from a counter or a clock.
func looksRandom(id []byte) bool {
	const (
		leastLength   = 20
		leastDistinct = 11
	)
	drawn := id[bytes.LastIndexByte(id, '_')+1:]
	drawn = bytes.TrimPrefix(drawn, []byte("chatcmpl-"))
	var seen [256]bool
	distinct := 0
	for _, c := range drawn {
		if !seen[c] {
			seen[c] = true
			distinct++
		}
	}
	return len(drawn) >= leastLength && distinct >= leastDistinct
}

func (p *logParser) assistant() {
	l := &p.line
	if l.isLocal() {
		p.limitHit()
		p.localMessage()
		return
	}
	label.Set(&p.Saved.Model, l.model)
	p.count()
	openCalls(&p.Saved.Calls, l.calls, p.at)
	closeCalls(&p.Saved.Calls, l.results, p.at, "claude tool", p.toolCall)
	p.answered()
}

// count emits the line's request if it is new, has grown or has become final.
// Older releases have the final counts on a response's last line alone.
func (p *logParser) count() {
	l, r := &p.line, &p.Saved.Response
	if l.tokens.Total() == 0 {
		return
	}
	id := usage.NewKey("claude message", l.id)
	if alone := (usage.Request{Tokens: l.tokens}); alone.Implausible() {
		// The reader skips it. Its counts must not spoil those of the response's other lines.
		p.request(id, p.at, alone, "")
		return
	}
	if sameID := id == r.ID; !sameID || p.reusesID() {
		p.finishResponse()
		key := id
		if sameID || len(l.id) < uniqueLength {
			key = usage.NewKey("claude message", l.id, p.at.UnixMilli(), l.tokens.Input)
		}
		*r = response{ID: id, Key: key, Time: p.at}
	}
	if len(l.effort) == 0 {
		p.Saved.Effort = ""
	}
	label.Set(&p.Saved.Effort, l.effort)
	r.Stopped = r.Stopped || len(l.stopReason) > 0
	request := p.requestOf(&l.bill)
	request.Effort = p.Saved.Effort
	request.Billing = billingOfMessage(l.id)
	request.WeakID = r.Key == id && !looksRandom(l.id)
	request.Partial, request.Unfinished = !r.Stopped, !r.Stopped
	request.Tokens = usage.Merged(&r.Request, &request).Clamp()
	request.WebSearches = max(request.WebSearches, r.Request.WebSearches)
	request.Region = cmp.Or(request.Region, r.Request.Region)
	if len(l.model) > 0 {
		request.Model = p.Saved.Model
	}
	if request != r.Request {
		r.Request, r.Context = request, p.context
		// A proxy's guess of the input waits for the response's end, since a counter cannot take it back.
		if isGuess := request.Partial && request.Tokens == (usage.Tokens{Input: request.Tokens.Input}); !isGuess {
			p.request(r.Key, r.Time, request, p.context)
		}
	}
	for i, a := range l.advice {
		key := usage.NewKey("claude advice", "", int64(r.Key), int64(i))
		p.request(key, r.Time, usage.Request{Model: label.Clean(a.model), Region: request.Region, Billing: request.Billing, Tokens: a.tokens, WeakID: request.WeakID}, "")
	}
	_, later := l.split()
	for i, tokens := range later {
		pass := usage.Request{Model: request.Model, Tier: request.Tier, Effort: request.Effort, Region: request.Region, Billing: request.Billing, Tokens: tokens, Aggregate: true, Pass: true}
		if tokens.Total() > 0 {
			p.request(usage.NewKey("claude pass", "", int64(r.Key), int64(i), tokens.Input), r.Time, pass, "")
		}
	}
}

// requestOf returns what a usage object says of its request.
func (p *logParser) requestOf(b *bill) usage.Request {
	request := usage.Request{Tier: b.tier, WebSearches: b.searches}
	request.Tokens, _ = b.split()
	if len(b.region) > 0 {
		label.Set(&p.region, b.region)
		request.Region = p.region
	}
	return request
}

// reusesID reports whether the line is another response under the id of the
// last one, as from a gateway that gives them all the same.
func (p *logParser) reusesID() bool {
	l, r := &p.line, &p.Saved.Response
	first, _ := l.split()
	differs := first.Input != r.Request.Tokens.Input
	if len(l.id) == 0 {
		return r.Followed || differs
	}
	// The last line of a response can correct its input. The lines before it all have the opening count.
	opensAgain := len(l.stopReason) == 0 && r.Request.Tokens.Input > 0
	return r.Followed && differs && (r.Stopped || opensAgain || len(l.id) < uniqueLength)
}

// finishResponse makes final a response whose last line never came.
func (p *logParser) finishResponse() {
	if r := &p.Saved.Response; r.Request.Partial {
		r.Request.Partial = false
		p.request(r.Key, r.Time, r.Request, r.Context)
	}
}

// modelCall reads the two records of a compaction's request: what was sent, and what came.
func (p *logParser) modelCall() {
	l := &p.line
	label.Set(&p.Saved.Model, l.asked)
	label.Set(&p.Saved.Effort, l.effort)
	if l.tokens.Total() == 0 {
		return
	}
	key := usage.NewKey("claude call", l.uuid)
	if len(l.uuid) == 0 {
		key = usage.NewKey("claude call", l.requestID, p.at.UnixMilli())
	}
	request := p.requestOf(&l.bill)
	request.Model, request.Effort = p.Saved.Model, p.Saved.Effort
	request.Tokens = l.tokens
	p.request(key, p.at, request, p.context)
}

func (p *logParser) request(key uint64, at time.Time, request usage.Request, context usage.Context) {
	e := p.next(usage.KindRequest, key, at)
	e.Context = context
	e.Request = request
	e.Request.Provider = p.Saved.Provider
	p.emit(e)
}

func (p *logParser) toolCall(key uint64, call usage.ToolCall) {
	e := p.next(usage.KindToolCall, key, p.at)
	e.ToolCall = call
	p.emit(e)
}
