package codex

import (
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/jsonscan"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/usage"
)

// sessionReader reads what a thread is and how it is set up.
type sessionReader struct {
	*thread
	*label.Locator
	rec      *record
	out      *emitter
	forks    *forkTracker
	contexts *contextReader
}

// sessionMeta reads the first session_meta. Later ones describe ancestors, or repeat it.
func (r *sessionReader) sessionMeta(configuredTier func(time.Time) string) error {
	s := &r.rec.scan
	session := usage.Session{Agent: "codex", ID: r.Session.ID, Role: usage.RoleMain}
	var dir, remote, provider, created []byte
	var forkedFrom, spawnedBy string
	var base historyBase
	var hasID, paginated bool
	for key := range r.rec.payload {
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
		case "git":
			remote, session.Branch = readGit(s)
		case "source":
			session.Role, spawnedBy = readSource(s)
		case "history_base":
			base = readHistoryBase(s)
		case "history_mode":
			paginated = string(s.Text()) == "paginated"
		case "subagent_history_start_ordinal":
			r.Boundary = optionalCount(s)
		}
	}
	if err := s.End(); err != nil {
		return err
	}
	session.Project, session.Repo = r.Locate(string(remote), string(dir))
	session.Started, _ = label.UUIDMillis(session.ID)
	if session.Started == 0 && !base.present && !r.Began.IsZero() {
		session.Started = r.Began.UnixMilli()
	}
	session.Parent = firstOf(spawnedBy, session.Parent, forkedFrom)
	if session.Root == session.ID {
		session.Root = ""
	}
	switch {
	case base.present && (base.thread == session.ID || session.Parent == ""):
		// A reverted thread goes on in a new file, and can reach an earlier total again.
		r.Part = partOf(string(created), base.end)
	case hasID:
		r.Part = ""
	}
	label.Set(&r.Provider, provider)
	r.Session, r.HasMeta = &session, true
	r.StartTier = r.startTier(created, configuredTier)
	r.NeverRepeats = olderThan(session.Version, 40)
	r.forks.beginFork(firstOf(forkedFrom, spawnedBy), base.present, paginated)
	if base.present {
		r.contexts.inherit(base)
	}
	r.out.emit(r.out.next(usage.KindSession, usage.InLog, 0))
	return nil
}

// startTier returns the tier that Codex took from its settings when it created the thread.
func (r *sessionReader) startTier(created []byte, configuredTier func(time.Time) string) string {
	// No earlier release is known to send a tier.
	if configuredTier == nil || olderThan(r.Session.Version, 110) {
		return ""
	}
	// Codex writes the first record only at the first prompt, which can be much later.
	began, ok := jsonscan.ParseTime(created)
	if !ok {
		began = r.Began
	}
	setting := configuredTier(began)
	// From 0.144 on, the releases that log no tier leave flex out of their requests.
	if setting == "" || setting == "flex" && !olderThan(r.Session.Version, 144) {
		return ""
	}
	return label.Clean(decode.Tier(setting))
}

func readGit(s *jsonscan.Scanner) (remote []byte, branch string) {
	for key := range s.IfObject {
		switch string(key) {
		case "repository_url":
			remote = s.Text()
		case "branch":
			branch = label.Clean(s.Text())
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

func readHistoryBase(s *jsonscan.Scanner) (base historyBase) {
	if s.Null() {
		return base
	}
	base.present = true
	for key := range s.IfObject {
		switch string(key) {
		case "thread_id":
			base.thread = label.Clean(s.Text())
		case "end_ordinal_exclusive":
			base.end = optionalCount(s)
		}
	}
	return base
}

// readSource reads what started the thread.
func readSource(s *jsonscan.Scanner) (role usage.Role, spawnedBy string) {
	role = usage.RoleMain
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
				label.Set(&spawnedBy, s.Field("parent_thread_id"))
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

func (r *sessionReader) settingsApplied() error {
	var tier, provider, model []byte
	for key := range r.rec.payload {
		if string(key) != "thread_settings" {
			continue
		}
		for key := range r.rec.scan.IfObject {
			switch string(key) {
			case "service_tier":
				tier = r.rec.scan.Text()
			case "model":
				model = r.rec.scan.Text()
			case "model_provider_id":
				provider = r.rec.scan.Text()
			}
		}
	}
	if err := r.rec.scan.End(); err != nil {
		return err
	}
	if !r.InCopy {
		label.Set(&r.Provider, provider)
	}
	label.Set(&r.Chosen, model)
	if len(tier) == 0 {
		r.Tier = ""
	}
	label.Set(&r.Tier, tier)
	r.Tier = decode.Tier(r.Tier)
	return nil
}
