package codex

import (
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/usage"
)

// thread is all that the parser remembers. It is saved as JSON in cursors.
type thread struct {
	Session *usage.Session `json:"session"`
	HasMeta bool           `json:"meta,omitzero"`
	// Part tells this file from others of the same session, in keys that are made of counts.
	Part string `json:"part,omitzero"`
	// Began is the time of the first record, and Latest of the last one that was needed.
	Began  time.Time `json:"began,omitzero"`
	Latest time.Time `json:"latest,omitzero"`
	// Rewound is set from a rewrite of the file until its next record. Beheaded is set
	// if the rewrite lost the header (the session_meta), until the first new record.
	Rewound  bool `json:"rewound,omitzero"`
	Beheaded bool `json:"beheaded,omitzero"`

	Model         string `json:"model,omitzero"`
	Provider      string `json:"provider,omitzero"`
	Tier          string `json:"tier,omitzero"`
	Effort        string `json:"effort,omitzero"`
	ContextWindow int64  `json:"window,omitzero"`
	InReview      bool   `json:"review,omitzero"`
	// StartTier is from Codex's settings, and holds until the log names a tier.
	StartTier string `json:"start_tier,omitzero"`

	forkState
	requestState
	responseState
	switchState
	turnState
	toolState
	// LastLimits is the hash of the last rate limits, as text.
	LastLimits uint64 `json:"limits,omitzero"`
}

func newThread(name string) thread {
	folder, base := path.Split(strings.ReplaceAll(name, `\`, "/"))
	id := label.FirstUUID(base)
	var part string
	if id == "" {
		// A name like session.jsonl can recur in other folders. Archiving must change nothing.
		if folder != "" && folder != "sessions/" && folder != "archived_sessions/" && !strings.HasPrefix(base, "rollout-") {
			part = partOf(folder)
		}
		base = strings.TrimSuffix(base, ".zst")
		id = label.Clean(strings.TrimSuffix(base, path.Ext(base)))
	}
	return thread{Session: &usage.Session{Agent: "codex", ID: id, Role: usage.RoleMain}, Part: part}
}

// partOf is a hash, since a cursor may hold no path.
func partOf(text string, numbers ...int64) string {
	return strconv.FormatUint(usage.NewKey("part", text, numbers...), 36)
}

// sessionMeta reads the first session_meta. Later ones describe ancestors, or repeat it.
func (p *Parser) sessionMeta() error {
	s := &p.scan
	session := usage.Session{Agent: "codex", ID: p.Session.ID, Role: usage.RoleMain}
	var dir, remote, provider, created []byte
	var forkedFrom, spawnedBy string
	var base historyBase
	var hasID, paginated bool
	for key := range p.payload {
		switch string(key) {
		case "id":
			id := s.Text()
			label.Set(&session.ID, id)
			hasID = len(id) > 0
		case "timestamp":
			created = s.Text()
		case "model_provider":
			provider = s.Text()
		case "creator_account_id":
			session.Account = label.Account(s.Text())
		case "session_id":
			label.Set(&session.Root, s.Text())
		case "forked_from_id":
			label.Set(&forkedFrom, s.Text())
		case "parent_thread_id":
			label.Set(&session.Parent, s.Text())
		case "originator":
			label.Set(&session.Originator, s.Text())
		case "cli_version":
			label.Set(&session.Version, s.Text())
		case "cwd":
			dir = s.Text()
		case "base_instructions":
			// With its keys in another order than Codex's, a record could have more before history_mode.
			if dir != nil {
				p.skipInstructions()
			}
		case "git":
			remote, session.Branch = p.git()
		case "source":
			session.Role, spawnedBy = p.source()
		case "history_base":
			base = p.historyBase()
		case "history_mode":
			paginated = string(s.Text()) == "paginated"
		case "subagent_history_start_ordinal":
			p.Boundary = optionalCount(s)
		}
	}
	if err := s.End(); err != nil {
		return err
	}
	session.Project = label.Project(string(remote), string(dir))
	session.Repo = label.Repo(string(remote))
	session.Started, _ = label.UUIDMillis(session.ID)
	if session.Started == 0 && !base.present && !p.Began.IsZero() {
		session.Started = p.Began.UnixMilli()
	}
	session.Parent = firstOf(spawnedBy, session.Parent, forkedFrom)
	if session.Root == session.ID {
		session.Root = ""
	}
	switch {
	case base.present && (base.thread == session.ID || session.Parent == ""):
		// A reverted thread goes on in a new file, and can reach an earlier total again.
		p.Part = partOf(string(created), base.end)
	case hasID:
		p.Part = ""
	}
	label.Set(&p.Provider, provider)
	p.Session, p.HasMeta = &session, true
	p.StartTier = p.startTier(created)
	p.NeverRepeats = olderThan(session.Version, 40)
	p.beginFork(firstOf(forkedFrom, spawnedBy), base.present, paginated)
	p.emit(p.next(usage.KindSession, usage.InLog, 0))
	return nil
}

// startTier returns the tier that Codex took from its settings when it created the thread.
func (p *Parser) startTier(created []byte) string {
	// No earlier release is known to send a tier.
	if p.ConfiguredTier == nil || olderThan(p.Session.Version, 110) {
		return ""
	}
	// Codex writes the first record only at the first prompt, which can be much later.
	began, ok := p.times.Parse(created)
	if !ok {
		began = p.Began
	}
	setting := p.ConfiguredTier(began)
	// From 0.144 on, the releases that log no tier leave flex out of their requests.
	if setting == "" || setting == "flex" && !olderThan(p.Session.Version, 144) {
		return ""
	}
	return label.Clean(decode.Tier(setting))
}

// skipInstructions passes over what is nearly all of a session_meta.
func (p *Parser) skipInstructions() {
	s := &p.scan
	for key := range s.IfObject {
		if string(key) == "text" && !s.SkipTextBefore(`","provenance":`, longTail) {
			s.SkipTextBefore(`"},"history_mode":`, longTail)
		}
	}
}

func (p *Parser) git() (remote []byte, branch string) {
	for key := range p.scan.IfObject {
		switch string(key) {
		case "repository_url":
			remote = p.scan.Text()
		case "branch":
			branch = label.Clean(p.scan.Text())
		}
	}
	return remote, branch
}

// historyBase is the place in another file from which this one goes on.
type historyBase struct {
	present bool
	thread  string
	end     int64
}

func (p *Parser) historyBase() (base historyBase) {
	if p.scan.Null() {
		return base
	}
	base.present = true
	for key := range p.scan.IfObject {
		switch string(key) {
		case "thread_id":
			base.thread = label.Clean(p.scan.Text())
		case "end_ordinal_exclusive":
			base.end = optionalCount(&p.scan)
		}
	}
	return base
}

// source reads what started the thread.
func (p *Parser) source() (role usage.Role, spawnedBy string) {
	s, role := &p.scan, usage.RoleMain
	for key := range s.IfObject {
		if string(key) != "subagent" && string(key) != "internal" {
			continue
		}
		if s.Peek() != '{' {
			role = subagentRole(s.Text())
			continue
		}
		role = usage.RoleSubagent
		for key := range s.Fields {
			switch string(key) {
			case "other":
				role = subagentRole(s.Text())
			case "thread_spawn":
				label.Set(&spawnedBy, p.scan.Field("parent_thread_id"))
			}
		}
	}
	return role, spawnedBy
}

func subagentRole(name []byte) usage.Role {
	switch string(name) {
	case "review":
		return usage.RoleReview
	case "guardian":
		return usage.RoleGuardian
	}
	return usage.RoleSubagent
}

func (p *Parser) settingsApplied() error {
	var tier, provider, model []byte
	for key := range p.payload {
		if string(key) != "thread_settings" {
			continue
		}
		for key := range p.scan.IfObject {
			switch string(key) {
			case "service_tier":
				tier = p.scan.Text()
			case "model":
				model = p.scan.Text()
			case "model_provider_id":
				provider = p.scan.Text()
			}
		}
	}
	if err := p.scan.End(); err != nil {
		return err
	}
	if !p.InCopy {
		label.Set(&p.Provider, provider)
	}
	label.Set(&p.Chosen, model)
	if len(tier) == 0 {
		p.Tier = ""
	}
	label.Set(&p.Tier, tier)
	p.Tier = decode.Tier(p.Tier)
	return nil
}

func firstOf[T string | []byte](values ...T) (first T) {
	for _, v := range values {
		if len(v) > 0 {
			return v
		}
	}
	return first
}

// olderThan reports whether a version is 0.N.x with N below minor. 0.0.0 is a build from source, of any age.
func olderThan(version string, minor int) bool {
	rest, ok := strings.CutPrefix(version, "0.")
	digits, _, _ := strings.Cut(rest, ".")
	n, err := strconv.Atoi(digits)
	return ok && err == nil && n > 0 && n < minor
}
