package appserver

import (
	"cmp"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/usage"
)

type thread struct {
	Session  *usage.Session `json:"session"`
	Provider string         `json:"provider,omitzero"`
	// Now is what requests run with, and Next what the next turn will.
	Now  settings `json:"now,omitzero"`
	Next settings `json:"next,omitzero"`
	// Asked is a change that the client has asked for, and that the server may yet refuse.
	Asked *change   `json:"asked,omitzero"`
	Turn  turnState `json:"turn,omitzero"`
	totalState

	text decode.TextBuffer
}

type threadInfo struct {
	ID, SessionID, ForkedFromID, ParentThreadID  decode.Label
	Model, ModelProvider, Originator, CLIVersion decode.Label
	Cwd                                          string
	GitInfo                                      struct {
		OriginURL string
		Branch    decode.Label
	}
	Turns []struct{}
}

func (p *Parser) newThread(id string) *thread {
	started, _ := label.UUIDMillis(id)
	return &thread{Session: &usage.Session{Agent: "codex", ID: id, Role: usage.RoleMain, Started: started, Originator: p.Saved.Originator, Streamed: true}}
}

func (p *Parser) find(id decode.Label) *thread {
	return p.Saved.Threads.Find(func(t *thread) bool { return t.Session.ID == string(id) })
}

// thread returns the thread with an id, which need not have been announced: subagents never are.
func (p *Parser) thread(id decode.Label) *thread {
	t := p.find(id)
	if t == nil {
		t = p.newThread(string(id))
	}
	p.Saved.Threads.Use(t)
	return t
}

// threadOpened reads the result of thread/start, thread/resume or thread/fork.
func (p *Parser) threadOpened(info *threadInfo, given *threadSettings) {
	t := p.thread(info.ID)
	given.applyTo(&t.Next)
	if !t.Turn.Active {
		// Another process may have added to the thread since it was last seen.
		t.Now, t.totalState = t.Next, totalState{HasHistory: len(info.Turns) > 0}
	}
	p.describe(t, info)
	given.ModelProvider.Update(&t.Provider)
}

func (p *Parser) threadStarted(params *struct{ Thread threadInfo }) error {
	info := &params.Thread
	if t := p.thread(info.ID); t.Session.Version == "" {
		if t.Next.Model == "" {
			t.Now.Model, t.Next.Model = string(info.Model), string(info.Model)
		}
		t.HasHistory = len(info.Turns) > 0
		p.describe(t, info)
	}
	return nil
}

func (p *Parser) describe(t *thread, info *threadInfo) {
	s := *t.Session
	s.Project, s.Version = label.Project(info.GitInfo.OriginURL, info.Cwd), string(info.CLIVersion)
	s.Repo, s.Branch = label.Repo(info.GitInfo.OriginURL), string(info.GitInfo.Branch)
	info.ModelProvider.Update(&t.Provider)
	info.Originator.Update(&s.Originator)
	cmp.Or(info.ParentThreadID, info.ForkedFromID).Update(&s.Parent)
	if info.ParentThreadID != "" {
		s.Role = usage.RoleSubagent
	}
	if info.SessionID != info.ID {
		info.SessionID.Update(&s.Root)
	}
	if origin := p.find(info.ForkedFromID); origin != nil && info.ForkedFromID != "" {
		t.Inherited = origin.Total
	}
	t.Session = &s
	p.send(t, usage.Event{Kind: usage.KindSession})
}

// descendFrom makes t a subagent, which starts with its parent's settings.
func (t *thread) descendFrom(parent *thread) {
	if t == parent || t.Session.Role == usage.RoleSubagent {
		return
	}
	s := *parent.Session
	s.ID, s.Started = t.Session.ID, t.Session.Started
	s.Role = usage.RoleSubagent
	s.Parent = parent.Session.ID
	s.Root = cmp.Or(s.Root, s.Parent)
	t.Session = &s
	t.Provider = cmp.Or(t.Provider, parent.Provider)
	if t.Next.Model == "" {
		t.Next = cmp.Or(parent.Now, parent.Next)
		t.Now = t.Next
	}
}

func (p *Parser) threadClosed(params *struct{ ThreadID decode.Label }) error {
	if t := p.find(params.ThreadID); t != nil && !t.Turn.Active {
		p.Saved.Threads.Remove(t)
	}
	return nil
}
