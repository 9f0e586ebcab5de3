package web

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

// named is how many models or logs a warning names.
const named = 3

// moveHelp stands for ledger move, which needs a folder that only the user knows.
const moveHelp = "ledger move --help"

// warning says why the figures may be wrong, and what to do.
type warning struct {
	Title, Text string
	// Step is the next step, and Command one that helps with it. It must work as it is copied.
	Step, Command string
	// Level is empty where usage or its cost is missing from the figures.
	Level level
}

// level is a warning's class in the style sheet.
type level string

const (
	// mild is a caveat on figures that are there.
	mild level = "mild"
	// grave is a threat to the history itself, or a limit that is reached.
	grave level = "grave"
)

// warn adds a warning. The demo's have no step, since a command would mix the user's own logs and settings with its ledger.
func (v *visit) warn(w warning) {
	if v.Demo {
		w.Step = ""
		w.Command = ""
	}
	v.Warnings = append(v.Warnings, w)
}

// warnOfFailures needs no ledger, so these show also when that cannot be read.
func (v *visit) warnOfFailures() {
	for _, loss := range v.Losses {
		v.warn(warning{Title: "The ledger was damaged or gone", Text: fmt.Sprintf("Found on %s: %s.", v.moment(loss.At), loss), Level: grave,
			Step: "If you have another copy of it, give that to ledger repair. Then clear this with", Command: "ledger check --acknowledge"})
	}
	if v.CannotSave {
		v.warn(warning{Title: "The ledger cannot be saved", Text: "The totals stand still until it can.", Level: grave,
			Step: "The exporter's log has the cause, and so has", Command: "doctor"})
	}
	if v.CannotRead {
		v.warn(warning{Title: "Some logs cannot be read", Text: "Their usage is missing.", Step: "To list them, run", Command: "doctor"})
	}
	if v.CannotReload {
		v.warn(warning{Title: "The new settings were refused", Text: "The old ones are in force.", Step: "To see the mistake, run", Command: "doctor"})
	}
}

// shows reports whether the filter lets any usage of a home through.
func (v *visit) shows(agent, home string) bool {
	return v.Place.filter.Allows("agent", agent) && v.Place.filter.Allows("home", home)
}

func (v *visit) warnOfLedger() {
	histories := v.ledger.Homes.Histories()
	v.warnOfHidden(histories)
	v.warnOfMissing(histories)
	v.warnOfEmpty(histories)
	v.warnOfSkips()
	v.warnOfUnread()
}

func (v *visit) warnOfUnread() {
	unread := slices.DeleteFunc(slices.Clone(v.Unread), func(agent string) bool { return !v.Place.filter.Allows("agent", agent) })
	if len(unread) > 0 {
		v.warn(warning{Title: "Logs that are not read", Text: "The figures and budgets leave out " + strings.Join(unread, ", ") + ".",
			Step: "To count every agent, set agents to auto, or start the exporter with --agents auto."})
	}
}

// warnOfHidden names the homes whose history is out of view, the last used first.
func (v *visit) warnOfHidden(histories []ledger.History) {
	var homes []string
	for _, h := range slices.SortedStableFunc(slices.Values(histories), func(a, b ledger.History) int { return b.Last.Compare(a.Last) }) {
		if !h.InView && v.shows(h.Agent, h.Label) {
			homes = append(homes, fmt.Sprintf("%s (%s, last used %s)", h.Label, cmp.Or(h.Path, h.Machine, h.Agent), v.date(h.Last)))
		}
	}
	if len(homes) > 0 {
		v.warn(warning{Title: "History out of view", Text: "The ledger keeps the usage of " + human.Some(homes, named) + ", but the figures leave it out.",
			Step: "Name the home in the settings again. If it has moved, see", Command: moveHelp})
	}
}

func (v *visit) warnOfMissing(histories []ledger.History) {
	missing := slices.DeleteFunc(slices.Clone(v.Missing), func(path string) bool {
		return slices.ContainsFunc(v.ledger.Homes.InView(), func(h *ledger.Home) bool { return h.Path == path && !v.shows(h.Agent, h.Label) })
	})
	// Someone who has yet to run an agent has made no mistake.
	if len(missing) == 0 || len(histories) == 0 && len(v.Config.Homes) == 0 {
		return
	}
	w := warning{Title: "A home is missing", Text: "There is no folder at " + human.Some(missing, named) + ", or it cannot be read.",
		Step: "Correct the path, and check it with", Command: "doctor"}
	if slices.ContainsFunc(histories, func(h ledger.History) bool { return slices.Contains(missing, h.Path) }) {
		w.Step = "Its history is kept. If it has moved, see"
		w.Command = moveHelp
	}
	v.warn(w)
}

// warnOfEmpty names the chosen homes that have no usage. If none has any, the overview names the folders itself.
func (v *visit) warnOfEmpty(histories []ledger.History) {
	var empty []string
	for _, h := range v.ledger.Homes.InView() {
		used := slices.ContainsFunc(histories, func(past ledger.History) bool { return past.Label == h.Label })
		chosen := slices.ContainsFunc(v.Config.Homes, func(c config.Home) bool { return c.Path == h.Path })
		if chosen && !used && v.shows(h.Agent, h.Label) && !slices.Contains(v.Missing, h.Path) {
			empty = append(empty, h.Path)
		}
	}
	if len(empty) > 0 && anyInView(histories) {
		v.warn(warning{Title: "A home is empty", Text: "No usage has been found in " + human.Some(empty, named) + ".",
			Step: "If you expected some, run", Command: "doctor", Level: mild})
	}
}

func anyInView(histories []ledger.History) bool {
	return slices.ContainsFunc(histories, func(h ledger.History) bool { return h.InView })
}

// warnOfSkips leaves out the logs that ended before the span.
func (v *visit) warnOfSkips() {
	var lines int64
	var files []string
	for _, s := range v.Skips {
		if v.shows(s.Agent, s.Home) && !s.Written.Before(v.Place.span.Start) {
			lines += s.Records
			files = append(files, s.File)
		}
	}
	if lines > 0 {
		v.warn(warning{
			Title: "Skipped lines",
			Text:  fmt.Sprintf("%s of %s could not be read, and any usage there is missing.", human.Plural(lines, "line"), human.Some(files, named)),
			Step:  "This clears when the file is mended or moved out of its home. To see each line, run", Command: "doctor",
		})
	}
}

// warnOfUsage says what a page's total leaves out or guesses. offers may be nil.
func (v *visit) warnOfUsage(total query.Sum, offers query.Sums[query.Offer]) {
	v.total = total
	if total.Unpriced > 0 {
		v.warn(v.unpriced(total, offers))
	}
	if total.Estimated > 0 {
		v.warn(warning{Title: "Estimated prices", Text: fmt.Sprintf("Costs marked ~ rest on an estimate for %s tokens.", human.Brief(total.Estimated)),
			Step: "To see which rates, run", Command: "doctor", Level: mild})
	}
	if total.Fallback > 0 {
		v.warn(warning{Title: "Model assumed", Text: fmt.Sprintf("The logs name no model for %s tokens, so their cost is a guess.", human.Brief(total.Fallback)),
			Step: "If you know the model, set fallback_model.", Level: mild})
	}
	if total.Unfinished > 0 {
		text := fmt.Sprintf("Costs marked + may be too low: the logs lack the full output count of %s.", human.Plural(total.Unfinished, "request"))
		v.warn(warning{Title: "Incomplete counts", Text: text, Step: "To see whose they are, run", Command: "doctor", Level: mild})
	}
}

func (v *visit) unpriced(total query.Sum, offers query.Sums[query.Offer]) warning {
	var causes []string
	for _, o := range slices.SortedFunc(maps.Keys(offers), func(a, b query.Offer) int {
		return cmp.Or(cmp.Compare(offers[b].Unpriced, offers[a].Unpriced), cmp.Compare(a.Model, b.Model), cmp.Compare(a.Tier, b.Tier))
	}) {
		if cause := v.lacking(o); offers[o].Unpriced > 0 && !slices.Contains(causes, cause) {
			causes = append(causes, cause)
		}
	}
	share := portion(float64(total.Unpriced) / float64(total.Tokens.Total()))
	text := fmt.Sprintf("Costs marked + leave out %s tokens (%s of all).", human.Brief(total.Unpriced), share)
	if !total.Priced() {
		text = fmt.Sprintf("The cost of all %s tokens is unknown.", human.Brief(total.Unpriced))
	}
	if len(causes) == 0 {
		return warning{Title: "Unpriced usage", Text: text, Step: "To see what lacks a price, run", Command: "doctor"}
	}
	text = strings.TrimSuffix(text, ".") + ": there is no price for " + human.Some(causes, named) + "."
	return warning{Title: "Unpriced usage", Text: text, Step: "To fetch the newest prices, run", Command: "prices update"}
}

// lacking names what has no price: the model, its tier, or the model at the time.
func (v *visit) lacking(o query.Offer) string {
	switch o.Lack(v.Prices, v.Now) {
	case query.NoModelLogged:
		return "requests that name no model"
	case query.NoModel:
		return o.Model
	case query.NoTier:
		return fmt.Sprintf("the %s tier of %s", o.Tier, o.Model)
	default:
		return o.Model + " on the days that it was used"
	}
}
