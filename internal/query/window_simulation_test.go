package query

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/usage"
)

var (
	simulations = flag.Int("simulations", 40, "how many users TestSharesOfASimulatedQuota makes up")
	firstSeed   = flag.Uint64("first-seed", 1000, "the seed of the first of those users")
)

// simRequest is one request of any device. Its quota is in dollars too, but differs from its cost by up to 10%, and by up to 3% for a whole session.
type simRequest struct {
	at          time.Time
	session     *usage.Session // nil on the second device
	cost, quota float64
}

// simWindow is the truth of one window.
type simWindow struct {
	start, resets        time.Time
	used, foreign, worth float64
	sessions             map[string]float64
	levels               []Reading
}

type simAccount struct {
	plan  string
	worth float64
	// cutAt is when the vendor cuts the worth by 30%. It is zero if it never does.
	cutAt   time.Time
	windows []*simWindow
}

func within(r *rand.Rand, low, high time.Duration) time.Duration {
	return low + time.Duration(r.Int64N(int64(high-low)))
}

// simRequests makes working days of 12 sessions here and 3 elsewhere, which overlap as they fall.
func simRequests(r *rand.Rand, days int) (requests []simRequest) {
	for i := range days * 15 {
		var session *usage.Session
		if i%5 != 0 {
			id := fmt.Sprint("s", i)
			session = &usage.Session{Agent: "codex", ID: id, Root: id, Account: count.Unknown}
		}
		at := simStart.AddDate(0, 0, i/15).Add(within(r, 8*time.Hour, 17*time.Hour))
		price := []float64{0.3, 1, 1, 2}[r.IntN(4)]
		weight := 0.97 + 0.06*r.Float64()
		for n := range 15 + r.IntN(110) {
			at = at.Add(within(r, 3*time.Second, 40*time.Second)).Truncate(time.Millisecond)
			cost := price * (0.02 + 0.0006*float64(n)) * math.Exp(0.4*r.NormFloat64())
			if r.IntN(30) == 0 { // A pause, and then a cache miss.
				at = at.Add(within(r, 5*time.Minute, 15*time.Minute)).Truncate(time.Millisecond)
				cost *= 6
			}
			requests = append(requests, simRequest{at, session, cost, weight * cost * (0.9 + 0.2*r.Float64())})
		}
	}
	slices.SortFunc(requests, func(a, b simRequest) int { return a.at.Compare(b.at) })
	return requests
}

// windowAt starts a window with the first request after a reset.
func (a *simAccount) windowAt(now, earlyReset time.Time) *simWindow {
	if n := len(a.windows); n > 0 {
		w := a.windows[n-1]
		if now.Before(w.resets) && (now.Before(earlyReset) || w.start.After(earlyReset)) {
			return w
		}
	}
	worth := a.worth
	if !a.cutAt.IsZero() && now.After(a.cutAt) {
		worth *= 0.7
	}
	a.windows = append(a.windows, &simWindow{start: now, resets: now.Add(5 * time.Hour), worth: worth, sessions: map[string]float64{}})
	return a.windows[len(a.windows)-1]
}

// reading is rounded down to a whole percent. Half of them lack their own request, and one in ten is up to 3 minutes old.
// One in a hundred waited up to 40 minutes for a command, and one in three hundred is stray.
func (w *simWindow) reading(r *rand.Rand, now time.Time) usage.Window {
	asOf := now.Add(-time.Duration(r.IntN(2)) * time.Millisecond)
	if r.IntN(10) == 0 {
		asOf = now.Add(-within(r, 0, 3*time.Minute))
	}
	if r.IntN(100) == 0 {
		asOf = now.Add(-within(r, 0, 40*time.Minute))
	}
	used := 0.0
	for _, level := range w.levels {
		if level.Millis <= asOf.UnixMilli() {
			used = level.Used
		}
	}
	if r.IntN(300) == 0 {
		used /= 8
	}
	return usage.Window{Length: 5 * time.Hour, UsedPercent: min(math.Floor(100*used), 100), ResetsAt: w.resets.Add(within(r, -5*time.Second, 5*time.Second))}
}

// simulate has one early reset, and an account of another plan that takes over the home for some hours.
// A session goes on past 100% for ten minutes, as Codex lets a turn finish.
func simulate(seed uint64, days int, cutAt time.Time) (accounts [2]simAccount, log *entryList) {
	r := rand.New(rand.NewPCG(seed, 15))
	accounts = [2]simAccount{{plan: "plus", cutAt: cutAt, worth: 25 + 50*r.Float64()}, {plan: "team", worth: 25 + 50*r.Float64()}}
	earlyReset := simStart.Add(within(r, 10*time.Hour, 16*time.Hour))
	takeover := simStart.AddDate(0, 0, 1).Add(within(r, 10*time.Hour, 14*time.Hour))
	log = &entryList{}
	thinned := map[*usage.Session]*group.Limits{}
	for _, request := range simRequests(r, days) {
		account := &accounts[0]
		if since := request.at.Sub(takeover); request.session != nil && since > 0 && since < 3*time.Hour {
			account = &accounts[1]
		}
		w := account.windowAt(request.at, earlyReset)
		if w.used >= 1 {
			if request.session != nil && request.at.UnixMilli()-w.levels[len(w.levels)-1].Millis < 600_000 {
				log.Add(spent(request.session, request.at, request.cost))
			}
			continue
		}
		share := request.quota / w.worth
		w.used += share
		w.levels = append(w.levels, Reading{request.at.UnixMilli(), w.used})
		if request.session == nil {
			continue
		}
		// Foreign use counts as far as a later reading could show it.
		w.sessions[request.session.ID] += share
		w.foreign = w.used
		for _, used := range w.sessions {
			w.foreign -= used
		}
		log.Add(spent(request.session, request.at, request.cost))
		if thinned[request.session] == nil {
			thinned[request.session] = &group.Limits{Keep: func(e *usage.Event) { log.Add(&count.Entry{Event: *e, Home: "codex"}) }}
		}
		reading := read(request.session, request.at, w.reading(r, request.at))
		reading.RateLimit.Plan = account.plan
		thinned[request.session].Add(&reading.Event)
	}
	for _, id := range slices.SortedFunc(maps.Keys(thinned), func(a, b *usage.Session) int { return strings.Compare(a.ID, b.ID) }) {
		thinned[id].Flush()
	}
	return accounts, log
}

// errorsOf is how far estimates are from the truth, in points or percent.
type errorsOf []float64

func (e errorsOf) share(within float64) float64 {
	return float64(len(slices.DeleteFunc(slices.Clone(e), func(x float64) bool { return x > within }))) / float64(len(e))
}

func (e errorsOf) String() string {
	slices.Sort(e)
	return fmt.Sprintf("%d cases, %.1f%% within 3; median %.2f, 90th percentile %.2f, worst %.1f", len(e), 100*e.share(3), e[len(e)/2], e[len(e)*9/10], e[len(e)-1])
}

func TestSharesOfASimulatedQuota(t *testing.T) {
	var sessions, unexplained, worst, worth errorsOf
	for seed := range uint64(*simulations) {
		accounts, log := simulate(*firstSeed+seed, 3, time.Time{})
		found := log.windows().Windows
		for _, account := range accounts {
			for _, truth := range account.windows {
				seen := truth.foreign
				for _, used := range truth.sessions {
					seen += used
				}
				if seen < 0.2 {
					continue
				}
				// A window that is lost, or has no figures, counts as wholly wrong.
				w := &Window{Unexplained: 1}
				if i := slices.IndexFunc(found, func(w *Window) bool { return w.Shared && w.ResetsAt.Sub(truth.resets).Abs() < 10*time.Second }); i >= 0 {
					w = found[i]
				}
				largest := 100 * math.Abs(w.Unexplained-truth.foreign)
				unexplained = append(unexplained, largest)
				estimates := map[string]float64{}
				sum := w.Unexplained
				for _, s := range w.Sessions {
					estimates[s.ID] = s.Used
					sum += s.Used
				}
				if w.Shared && math.Abs(sum-w.Used) > 1e-9 {
					t.Errorf("seed %d: the shares add up to %v, and not %v", seed, sum, w.Used)
				}
				for id, used := range truth.sessions {
					sessions = append(sessions, 100*math.Abs(estimates[id]-used))
					largest = max(largest, sessions[len(sessions)-1])
				}
				worst = append(worst, largest)
				worth = append(worth, 100*math.Abs(w.Worth.USD()/account.worth-1))
			}
		}
	}
	t.Logf("a session's share, in points: %v", sessions)
	t.Logf("the unexplained share, in points: %v", unexplained)
	t.Logf("a window's worst share, in points: %v", worst)
	t.Logf("the worth, in percent: %v", worth)
	if sessions.share(3) < 0.9 || unexplained.share(3) < 0.9 || worst.share(3) < 0.9 {
		t.Error("fewer than 90% are within 3 points")
	}
}

func TestASimulatedCutShowsWithinThreeWindows(t *testing.T) {
	cutAt := simStart.AddDate(0, 0, 4)
	shown := 0
	for seed := range uint64(*simulations) {
		accounts, log := simulate(*firstSeed+seed, 8, cutAt)
		cut := slices.DeleteFunc(accounts[0].windows, func(w *simWindow) bool { return w.start.Before(cutAt) || len(w.sessions) == 0 })
		sofar := slices.DeleteFunc(*log, func(e *count.Entry) bool { return e.Time.After(cut[2].resets) })
		for _, trend := range sofar.windows().Trends() {
			if trend.Newest.Plan == "plus" && math.Abs(trend.Change()+0.3) < 0.1 {
				shown++
			}
		}
	}
	t.Logf("the third window shows a cut of 20%% to 40%% for %d of %d users", shown, *simulations)
	if float64(shown) < 0.9*float64(*simulations) {
		t.Error("that is fewer than 90%")
	}
}
