package appserver

import (
	"cmp"
	"encoding/json"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
)

// settings are the labels of a request. No usage update names them.
type settings struct {
	Model  string `json:"model,omitzero"`
	Tier   string `json:"tier,omitzero"`
	Effort string `json:"effort,omitzero"`
}

// change is what one request of the client sets; the empty fields stay as they are.
type change struct {
	Request decode.ID `json:"request"`
	settings
	TierForTurn string `json:"tier_for_turn,omitzero"`
}

func (c *change) applyTo(s *settings) {
	*s = settings{Model: cmp.Or(c.Model, s.Model), Tier: cmp.Or(c.Tier, s.Tier), Effort: cmp.Or(c.Effort, s.Effort)}
}

// threadSettings is how messages spell settings.
type threadSettings struct {
	Model, Effort, ReasoningEffort, ModelProvider decode.Label
	// ServiceTier is null for the standard tier, and absent for no word on it.
	ServiceTier json.RawMessage
}

func (given *threadSettings) applyTo(s *settings) {
	given.Model.Update(&s.Model)
	cmp.Or(given.Effort, given.ReasoningEffort).Update(&s.Effort)
	if given.ServiceTier != nil {
		s.Tier = decode.Tier(label.Clean(decode.PeekText(given.ServiceTier)))
	}
}

type settingsRequest struct {
	ThreadID decode.Label
	threadSettings
	ServiceTierForTurn decode.Label
	// CollaborationMode takes precedence over the plain fields.
	CollaborationMode struct {
		Settings struct {
			Model  decode.Label
			Effort decode.Label `json:"reasoning_effort"`
		}
	}
}

func (p *Parser) settingsRequested(id decode.ID, params *settingsRequest) error {
	t := p.find(params.ThreadID)
	if t == nil {
		return nil
	}
	if t.Asked != nil {
		t.Asked.applyTo(&t.Next)
	}
	t.Asked = &change{Request: id}
	params.applyTo(&t.Asked.settings)
	params.CollaborationMode.Settings.Model.Update(&t.Asked.Model)
	params.CollaborationMode.Settings.Effort.Update(&t.Asked.Effort)
	if params.ServiceTierForTurn != "" {
		t.Asked.TierForTurn = decode.Tier(string(params.ServiceTierForTurn))
	}
	return nil
}

// refused forgets a request that got an error.
func (p *Parser) refused(id decode.ID) {
	if t := p.Saved.Threads.Find(func(t *thread) bool { return t.Asked != nil && t.Asked.Request == id }); t != nil {
		t.Asked = nil
	}
	p.Saved.Samples.Remove(p.Saved.Samples.Find(func(s *sample) bool { return s.Request == id }))
}

// applyNextSettings puts the settings that were asked for into force, at the start of a turn.
func (t *thread) applyNextSettings() {
	asked := cmp.Or(t.Asked, &change{})
	asked.applyTo(&t.Next)
	t.Now, t.Asked = t.Next, nil
	t.Now.Tier = cmp.Or(asked.TierForTurn, t.Now.Tier)
}

func (p *Parser) settingsUpdated(params *struct {
	ThreadID       decode.Label
	ThreadSettings threadSettings
}) error {
	t := p.thread(params.ThreadID)
	t.Next.Effort = ""
	params.ThreadSettings.ModelProvider.Update(&t.Provider)
	params.ThreadSettings.applyTo(&t.Next)
	return nil
}

// rerouted reads that the API served the turn with another model than was asked for.
func (p *Parser) rerouted(params *struct{ ThreadID, ToModel decode.Label }) error {
	params.ToModel.Update(&p.thread(params.ThreadID).Now.Model)
	return nil
}
