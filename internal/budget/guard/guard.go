package guard

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/codex-exporter/codex-exporter/internal/budget"
	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/follow"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

const (
	// longestWindow is how old a reading of a quota can be and still hold.
	longestWindow = 7 * 24 * time.Hour
	day           = 24 * time.Hour
	// prefix tells the user who is speaking.
	prefix = "codex-exporter: "
)

// Guard decides one call of a hook. It never writes the ledger.
type Guard struct {
	Config *config.Config
	Agent  source.Agent
	// Home is where the agent that calls keeps its logs.
	Home source.Home
	Now  time.Time
	// Unread names the agents whose logs are there, but count against no budget.
	Unread []string
	// PauseCommand returns the command line that pauses this guard.
	PauseCommand func() string
}

// Answer takes a read-only ledger whose homes are set. After an error nothing may be refused.
func (g *Guard) Answer(ctx context.Context, l *ledger.Ledger, h Hook) (Answer, error) {
	if err := l.Fault(); err != nil {
		return Answer{}, err
	}
	limits, err := g.limits(ctx, l, h)
	if err != nil {
		return Answer{}, err
	}
	spent := slices.DeleteFunc(slices.Clone(limits), func(l query.Limit) bool { return !l.Spent() })
	stopped := len(spent) > 0 && g.Config.Guard.Mode == config.GuardBlock
	switch {
	case stopped && h.canRefuse():
		return h.refuse(g.reason(spent), g.Agent.Hooks.CanEndTurn), nil
	case stopped && h.Event == InterruptEvent:
		// The hook that interrupted the turn was killed before it could say why.
		return Answer{Message: g.reason(spent)}, nil
	case h.Event == RequestEvent, h.Event == InterruptEvent:
		return Answer{}, nil
	}
	return Answer{Message: g.warnOnce(limits)}, nil
}

// limits returns those that bear on the hook's session.
func (g *Guard) limits(ctx context.Context, l *ledger.Ledger, h Hook) ([]query.Limit, error) {
	session := count.SessionID{Agent: g.Agent.Name, ID: h.Session}
	began, err := g.catchUp(ctx, l, session, h.Transcript)
	if err != nil {
		return nil, err
	}
	limits, err := query.ReadLimits(l, g.Config, g.Now)
	if err != nil {
		return nil, err
	}
	// Another home's quota is another account's.
	own := query.Origin{Agent: g.Agent.Name}
	if i := slices.IndexFunc(l.Homes.InView(), func(h *ledger.Home) bool { return h.SameAs(&g.Home) }); i >= 0 {
		own.Home = l.Homes.InView()[i].Label
	}
	limits = slices.DeleteFunc(limits, func(l query.Limit) bool { return l.Quota != nil && l.Home != own })
	if g.Config.Budgets.Session == 0 || began.IsZero() {
		return limits, nil
	}
	limit, err := query.ReadSessionBudget(l, g.Config.Budgets, session)
	limit.Name = "this session's budget"
	return append(limits, limit), err
}

// catchUp reads what the ledger lacks and the limits need, and returns when the session began, if it has a log.
func (g *Guard) catchUp(ctx context.Context, l *ledger.Ledger, session count.SessionID, transcript string) (time.Time, error) {
	calendar := query.NewCalendar(g.Config)
	lookBack := day
	if g.Config.Budgets.QuotaReserve > 0 {
		lookBack = longestWindow
	}
	starts := []time.Time{g.Now.Add(-lookBack), calendar.Start(calendar.FirstBudgetDay(g.Config.Budgets, g.Now))}
	resumed := loadResumed(g.Config.StateDir)
	glance := follow.Glance{From: slices.MinFunc(starts, time.Time.Compare), Path: transcript, Resumed: resumed.days()}

	// The follower's warnings would name the transcript.
	follower := follow.New(l, slog.New(slog.DiscardHandler))
	if err := follower.Glance(ctx, glance); err != nil {
		return time.Time{}, err
	}
	began, err := l.Sessions.Began(session)
	if err != nil || began.IsZero() {
		return began, err
	}
	resumed.note(began, g.Now)
	if g.Config.Budgets.Session > 0 && began.Before(glance.From) {
		glance.From = began // Its subagents can be as old.
		err = follower.Glance(ctx, glance)
	}
	return began, err
}

// reason names each limit, its figure and the way out.
func (g *Guard) reason(spent []query.Limit) string {
	var sentences, ways []string
	for _, limit := range spent {
		sentences = append(sentences, g.describe(limit))
		switch {
		case limit.Quota != nil:
			ways = append(ways, "lower "+limit.Setting)
		case len(spent) == 1 && limit.Session.ID != "":
			ways = append(ways, "start a new session or raise "+limit.Setting)
		default:
			ways = append(ways, "raise "+limit.Setting)
		}
	}
	return fmt.Sprintf("%s%s To go on, run `%s` in another terminal, or %s.",
		prefix, strings.Join(sentences, " "), g.PauseCommand(), strings.Join(slices.Compact(ways), " and "))
}

func (g *Guard) describe(limit query.Limit) string {
	return limit.Describe(g.Now.In(g.Config.Timezone.Location))
}

// topicOf names what there is to warn of, if anything.
func (g *Guard) topicOf(limit query.Limit) string {
	switch {
	case limit.Spent():
		return "spent"
	case limit.Reached(g.Config.Guard.WarnAt):
		return "near"
	case limit.Usage.Unpriced > 0:
		return "unpriced"
	case len(g.Unread) > 0 && limit.Quota == nil && limit.Session.ID == "":
		return "unread"
	}
	return ""
}

// warnOnce returns the warnings that have not been given in their periods.
func (g *Guard) warnOnce(limits []query.Limit) string {
	limits = slices.DeleteFunc(limits, func(l query.Limit) bool { return g.topicOf(l) == "" })
	if len(limits) == 0 {
		return ""
	}
	// Tools that run side by side call their hooks at once. A state folder that cannot be written only repeats warnings.
	path := filepath.Join(g.Config.StateDir, warnedName)
	_ = os.MkdirAll(g.Config.StateDir, 0o700)
	lock := flock.New(path + ".lock")
	if locked, err := lock.TryLock(); !locked && err == nil {
		return ""
	}
	defer lock.Close()

	warned := budget.Load(path)
	var sentences []string
	for _, limit := range limits {
		if topic := g.topicOf(limit); !warned.Has(limit, topic, g.Now) {
			warned.Put(limit, topic, g.Now)
			sentences = append(sentences, g.describe(limit))
		}
	}
	if len(sentences) == 0 {
		return ""
	}
	_ = warned.Save(path, g.Now)
	if len(g.Unread) > 0 {
		sentences = append(sentences, agents.UnreadNote(g.Unread)+".")
	}
	return prefix + strings.Join(sentences, " ")
}

// Failed tells the user, at a prompt, that nothing is being guarded.
func (h Hook) Failed(cause error) Answer {
	if h.Event != PromptEvent {
		return Answer{}
	}
	return Answer{Message: prefix + "budgets are not being checked: " + human.Printable(cause.Error())}
}
