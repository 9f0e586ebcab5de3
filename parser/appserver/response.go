package appserver

import (
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/usage"
)

// response reads an answer. Results are known by their shape, since the
// requests may be unseen, and since ids collide between the two directions.
func (p *Parser) response(record []byte) error {
	var r struct {
		ID     decode.ID
		Error  *struct{}
		Result struct {
			UserAgent decode.Label
			Thread    *threadInfo
			threadSettings
			limitsParams
			sampleResult
		}
	}
	if err := decode.Decode(record, &r); err != nil {
		return err
	}
	switch result := &r.Result; {
	case r.Error != nil:
		p.refused(r.ID)
	case r.ID == "":
		return decode.Unknown("app-server message", "")
	case result.UserAgent != "":
		p.endProcess()
		p.Saved.Originator, _, _ = strings.Cut(string(result.UserAgent), "/")
	case result.Thread != nil && result.Model != "":
		p.threadOpened(result.Thread, &result.threadSettings)
	case result.ResponseID != "":
		p.sampled(r.ID, &result.sampleResult)
	default:
		return p.limitsUpdated(&result.limitsParams)
	}
	return nil
}

// sample is a thread/sample request: one call of the model beside a thread.
type sample struct {
	Request decode.ID `json:"request"`
	Thread  thread    `json:"thread"`
}

type sampleResult struct {
	ResponseID                                   decode.Label
	InputTokens, CachedInputTokens, OutputTokens decode.Count
}

func (p *Parser) sampleRequested(id decode.ID, params *settingsRequest) error {
	t := p.thread(params.ThreadID)
	s := &sample{Request: id, Thread: thread{Session: t.Session, Provider: t.Provider, Next: t.Next}}
	params.applyTo(&s.Thread.Next)
	p.Saved.Samples.Use(s)
	return nil
}

// sampled counts a sample as a session of its own: its thread's rollout does not hold it.
func (p *Parser) sampled(id decode.ID, result *sampleResult) {
	t, parent := p.newThread(string(result.ResponseID)), p.newThread("")
	if s := p.Saved.Samples.Find(func(s *sample) bool { return s.Request == id && s.Thread.Session != nil }); s != nil {
		p.Saved.Samples.Remove(s)
		parent = &s.Thread
	}
	t.descendFrom(parent)
	size := usage.Tokens{Input: int64(result.InputTokens), CachedInput: int64(result.CachedInputTokens), Output: int64(result.OutputTokens)}
	if size.Total() > 0 {
		p.request(t, usage.NewKey("sample", t.Session.ID), size, 0)
	}
}
