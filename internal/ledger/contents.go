package ledger

import (
	"cmp"
	"log/slog"
	"slices"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

// RulesRevision is raised when the same facts and settings give other sums, or the same publications other totals.
// A release that leaves it alone keeps the stored sums and the counters' checkpoint.
const RulesRevision = 3

// View is the settings through which facts become entries.
type View struct {
	count.Settings
	Zone           *time.Location
	MaxLabelValues int
	// Labels are the constant labels.
	Labels map[string]string
	// Repos are the patterns of the repositories that metrics and records may name. Empty is all.
	Repos []string
	// SendSince is the time of the first request whose record is sent, or zero.
	SendSince time.Time
	Now       func() time.Time
}

// NewView takes a view's settings from the config.
func NewView(c *config.Config, prices *pricing.Table, now func() time.Time) View {
	view := View{Zone: c.Timezone.Location, MaxLabelValues: c.Metrics.MaxLabelValues, Labels: c.Labels.Constant, Now: now, Settings: count.Settings{
		Prices: prices, FallbackModel: c.FallbackModel, Machine: c.Machine,
		HashProjects: c.Labels.Project == config.ProjectHash, HideProjects: c.Labels.Project == config.ProjectOff,
	}}
	view.Repos = c.Labels.Repos
	view.SendSince = c.OTLP.Since.Start(c.Timezone)
	return view
}

// contents is a ledger's tables as seen through a view. The parts of a Ledger share one.
// A file that is merged, compared or rebuilt has contents too, and no Ledger.
type contents struct {
	tables
	homes  *Homes
	logger *slog.Logger
	// serves says that the ledger is open in the mode Serve.
	serves bool
	// epoch rises whenever counters that were built earlier may no longer fit.
	epoch int

	// These follow from the view, the homes and the forgotten sessions; see applyView.
	counting group.View
	reader   *group.Reader
	display  count.Display
	outgoing outgoing
	// settingsDigest is a hash of the settings that bear on the sums of every group.
	settingsDigest uint64

	// unpublished are the keys of the groups whose facts have changed since serve published them.
	unpublished []int64
	// changedFrom is the earliest time of a fact in the groups that have changed, in Unix milliseconds, or 0.
	changedFrom int64
}

func newContents(path string, view View, logger *slog.Logger) *contents {
	c := &contents{tables: tables{path: path, view: view, decoder: piece.NewDecoder()}, logger: logger}
	c.homes = &Homes{contents: c}
	return c
}

// load drops all changes in memory, and starts over from what is stored.
func (c *contents) load() error {
	c.epoch++
	c.reader = nil
	c.unpublished, c.changedFrom = nil, 0
	if err := c.loadTables(); err != nil {
		return err
	}
	c.homes.load()
	return nil
}

// applyView must be called whenever the settings, the homes or the forgotten sessions change.
func (c *contents) applyView() {
	c.counting = group.View{
		Settings: c.view.Settings, Zone: c.view.Zone, Home: c.homes.resolve, Family: c.state.family(),
		Forgetting: forgettingIn(&c.tables), LoggedSince: c.homes.loggedSince(),
	}
	c.settingsDigest = usage.NewKey("sums", c.view.FallbackModel, RulesRevision, int64(c.view.Prices.Digest()))
	c.reader = group.NewReader(&c.counting)
	c.display = count.Display{Settings: c.view.Settings, Parent: c.parentOf}
	c.outgoing = outgoing{display: &c.display, repos: c.view.Repos}
}

// sumsDigest is a hash of all that bears on a group's sums, apart from its pieces. It is never 0.
func (c *contents) sumsDigest(g *group.Group) uint64 {
	digest := c.settingsDigest
	homes := make([]*group.Home, 0, 4)
	for _, id := range g.Homes {
		if h := c.homes.resolve(id); h.InView() {
			homes = append(homes, h)
		}
	}
	slices.SortStableFunc(homes, func(a, b *group.Home) int { return cmp.Compare(a.Rank, b.Rank) })
	for _, h := range homes {
		digest = usage.NewKey("home", h.AssumeTier, int64(digest), h.ID)
	}
	for _, m := range g.Members {
		if c.counting.IsForgotten(m) {
			digest = usage.NewKey("forgotten", m.ID, int64(digest))
		}
		if m.ID == count.Unknown {
			digest = usage.NewKey("logged", "", int64(digest), c.counting.LoggedSince[piece.GroupKey(m.Agent, "")])
		}
	}
	return digest | 1
}

// keepSums stores the results of Reader.Encode in a group.
func (c *contents) keepSums(g *group.Group, sums []byte, complete bool) {
	g.SumsFor, g.Sums = 0, sums
	if complete {
		g.SumsFor = c.sumsDigest(g)
	}
}

// refreshSums makes a group's sums anew if they are for other settings.
func (c *contents) refreshSums(g *storedGroup) error {
	if g.SumsFor == c.sumsDigest(g.Group) {
		return nil
	}
	// A command that leaves a group's homes out must not store empty sums over those that other commands need.
	if !slices.ContainsFunc(g.Homes, c.homes.isInView) {
		g.SumsFor, g.Sums = c.sumsDigest(g.Group), nil
		return nil
	}
	pieces, err := c.pieces(g.Facts, nil)
	if err != nil {
		return err
	}
	sums := c.reader.NewSums()
	if err := c.reader.Count(pieces, (*group.Home).InView, sums.Add); err != nil {
		return err
	}
	before := g.SumsFor
	encoded, complete := c.reader.Encode(sums)
	c.keepSums(g.Group, encoded, complete)
	if c.onDisk() && g.SumsFor != before {
		c.putGroup(g)
	}
	return nil
}
