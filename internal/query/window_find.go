package query

import (
	"cmp"
	"slices"
	"time"
	"unique"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/usage"
)

// quotaLog gathers the readings, and the least that must be known of the requests, in any order. It answers one query.
type quotaLog struct {
	threads []*quotaThread
	byID    map[threadKey]*quotaThread
	last    *quotaThread
	// drafts has each quota's windows, in order of reset.
	drafts   map[quotaKey]*[]*draft
	requests int
}

// threadKey names one session's entries in one home.
type threadKey struct {
	Origin
	machine, session string
}

// quotaKey names one quota of one home.
type quotaKey struct {
	Origin
	machine, limit, window string
}

type quotaThread struct {
	threadKey
	root, account, provider string
	began                   time.Time
	requests                []quotaRequest
	trimmed                 bool
	// tracks are the thread's own readings, and drawsOn those of the quotas that each of its models uses.
	tracks  []*track
	drawsOn map[string][]*track
}

// quotaRequest is small, since a query holds one for each request of several weeks.
type quotaRequest struct {
	millis int64
	model  unique.Handle[string]
	cost   float64
	tokens float32
	priced bool
}

// track is a thread's readings of one quota.
type track struct {
	limit, name, window string
	isMain, sparse      bool
	length              time.Duration
	drafts              *[]*draft
	readings            []logged
}

// logged is a reading as it was logged, which may be stale.
type logged struct {
	Reading
	of *draft
	by *reader
}

// reader is a thread while it was on one plan.
type reader struct {
	thread *quotaThread
	plan   string
}

// draft is a Window in the making.
type draft struct {
	*Window
	machine string
	// newestReset is the reset time in the newest reading, which was logged at newestAt.
	newestReset, newestAt time.Time
	// logged is in order of time, once find has run.
	logged []*logged
	// accounts counts the readings by their session's account.
	accounts map[string]int
	// grain is the step in which the readings move.
	grain float64
	weights
	// wanted says that the query has chosen the window, so that it needs its requests.
	wanted   bool
	sessions map[string]*WindowSession
	models   Sums[string]
}

// add takes an entry of any kind.
func (log *quotaLog) add(e *count.Entry) {
	switch e.Kind {
	case usage.KindRequest:
		t := log.thread(e)
		t.provider = cmp.Or(t.provider, e.Request.Provider)
		t.requests = append(t.requests, requestOf(e))
		log.requests++
	case usage.KindRateLimit:
		for _, w := range readingOf(e).Windows {
			// Without a reset time, a reading cannot be placed.
			if w.Length > 0 && !w.ResetsAt.IsZero() {
				log.addReading(e, w)
			}
		}
	default:
	}
}

func requestOf(e *count.Entry) quotaRequest {
	return quotaRequest{
		millis: e.Time.UnixMilli(), model: unique.Make(e.Request.Model),
		cost: float64(e.Price.Cost.Total()), tokens: float32(e.Request.Tokens.Total()), priced: e.Price.Priced,
	}
}

// addReading keeps only the first two and the last of equal readings. The ledger
// thins them too, but only where both windows stay the same.
func (log *quotaLog) addReading(e *count.Entry, w usage.Window) {
	t := log.track(e, w.Length)
	r := logged{Reading: Reading{e.Time.UnixMilli(), ratioOf(w.UsedPercent)}, of: t.draftOf(e, w)}
	r.of.noteReset(w.ResetsAt, e.Time)
	if n := len(t.readings); n > 0 && t.readings[n-1].by.plan == e.RateLimit.Plan {
		r.by = t.readings[n-1].by
	} else {
		r.by = &reader{log.thread(e), e.RateLimit.Plan}
	}
	if n := len(t.readings); n >= 3 && !slices.ContainsFunc(t.readings[n-3:], func(was logged) bool {
		return was.Used != r.Used || was.of != r.of || was.by != r.by || was.Millis > r.Millis
	}) {
		t.readings = t.readings[:n-1]
	}
	t.readings = append(t.readings, r)
}

func (log *quotaLog) thread(e *count.Entry) *quotaThread {
	key := threadKey{Origin{e.Session.Agent, e.Home}, e.Machine, e.Session.ID}
	if log.last != nil && log.last.threadKey == key {
		return log.last
	}
	if log.last != nil {
		log.last.trim()
	}
	if log.byID == nil {
		log.byID = map[threadKey]*quotaThread{}
		log.drafts = map[quotaKey]*[]*draft{}
	}
	if log.byID[key] == nil {
		log.byID[key] = &quotaThread{threadKey: key, root: e.Session.Root, account: e.Session.Account, began: e.Time}
		log.threads = append(log.threads, log.byID[key])
	}
	log.last = log.byID[key]
	return log.last
}

// trim gives back the spare room of a thread's lists, once. Most threads get all their entries in one run.
func (t *quotaThread) trim() {
	if t.trimmed {
		return
	}
	t.trimmed = true
	t.requests = slices.Clone(t.requests)
	for _, track := range t.tracks {
		track.readings = slices.Clone(track.readings)
	}
}

func (log *quotaLog) track(e *count.Entry, length time.Duration) *track {
	t := log.thread(e)
	for _, track := range t.tracks {
		if track.limit == e.RateLimit.Limit && track.length == length {
			return track
		}
	}
	key := quotaKey{t.Origin, t.machine, e.RateLimit.Limit, WindowName(length)}
	// Lengths that differ by a minute have one name.
	for _, track := range t.tracks {
		if track.limit == key.limit && track.window == key.window {
			return track
		}
	}
	if log.drafts[key] == nil {
		log.drafts[key] = new([]*draft)
	}
	t.tracks = append(t.tracks, &track{
		limit: key.limit, name: nameOf(&e.RateLimit), window: key.window, isMain: key.limit == t.Agent, sparse: e.RateLimit.Sparse,
		length: length, drafts: log.drafts[key],
	})
	return t.tracks[len(t.tracks)-1]
}

// draftOf knows a window by its reset time. The plan does not tell, since it can change
// within a window. Nor does the session's account: a session that another account resumes keeps it.
func (t *track) draftOf(e *count.Entry, w usage.Window) *draft {
	drafts := *t.drafts
	byReset := func(d *draft, at time.Time) int { return d.ResetsAt.Compare(at) }
	i, _ := slices.BinarySearchFunc(drafts, w.ResetsAt.Add(-resetDrift), byReset)
	if i < len(drafts) && sameReset(drafts[i].ResetsAt, w.ResetsAt) {
		drafts[i].Plan = cmp.Or(drafts[i].Plan, e.RateLimit.Plan)
		return drafts[i]
	}
	d := &draft{machine: e.Machine, accounts: map[string]int{}, Window: &Window{
		Agent: e.Session.Agent, Home: e.Home, Homes: []string{e.Home}, Plan: e.RateLimit.Plan, Limit: t.limit, LimitName: t.name,
		Window: t.window, Length: w.Length, StartsAt: w.ResetsAt.Add(-w.Length), ResetsAt: w.ResetsAt,
	}}
	i, _ = slices.BinarySearchFunc(drafts, w.ResetsAt, byReset)
	*t.drafts = slices.Insert(drafts, i, d)
	return d
}

// noteReset keeps the newest reading's reset time. Readings disagree on it by seconds, and the order in which they come must not decide.
func (d *draft) noteReset(reset, at time.Time) {
	if cmp.Or(at.Compare(d.newestAt), reset.Compare(d.newestReset)) > 0 {
		d.newestReset, d.newestAt = reset, at
	}
}

// agree reports whether two values are equal, or one of them is not known.
func agree(a, b, unknown string) bool { return a == b || a == unknown || b == unknown }

// find returns the windows with their readings, but no requests yet.
func (log *quotaLog) find() (found []*draft) {
	// Threads in order of time leave each window's readings and requests nearly sorted, which a stable sort is quick on.
	slices.SortStableFunc(log.threads, func(a, b *quotaThread) int { return a.began.Compare(b.began) })
	var drafts []*draft
	for _, t := range log.threads {
		t.tracks = slices.DeleteFunc(t.tracks, t.isMisplaced)
		for _, track := range t.tracks {
			slices.SortStableFunc(track.readings, func(a, b logged) int { return cmp.Compare(a.Millis, b.Millis) })
			for i := range track.readings {
				r := &track.readings[i]
				if r.of.logged == nil {
					drafts = append(drafts, r.of)
				}
				r.of.logged = append(r.of.logged, r)
				r.of.accounts[t.account]++
			}
		}
	}
	for _, d := range drafts {
		d.StartsAt, d.ResetsAt = d.newestReset.Add(-d.Length), d.newestReset
	}
	for _, d := range joinHomes(drafts) {
		slices.SortStableFunc(d.logged, func(a, b *logged) int { return cmp.Or(cmp.Compare(a.Millis, b.Millis), cmp.Compare(a.Used, b.Used)) })
		d.grain = grainOf(d.logged, func(r *logged) float64 { return r.Used })
		d.followPlan()
		for d != nil {
			later := d.splitAtReset()
			d.fillReadings()
			found = append(found, d)
			d = later
		}
	}
	found = dropUnbegun(dropStrays(found))
	markReplaced(found)
	for _, d := range found {
		d.logged = nil
	}
	return found
}

// joinHomes makes one window of those that several homes or machines saw of one account.
func joinHomes(drafts []*draft) (joined []*draft) {
	slices.SortStableFunc(drafts, func(a, b *draft) int { return cmp.Or(a.ResetsAt.Compare(b.ResetsAt), cmp.Compare(a.Home, b.Home)) })
	near := 0
	for _, d := range drafts {
		d.Account = commonest(d.accounts)
		for near < len(joined) && d.ResetsAt.Sub(joined[near].ResetsAt) > resetDrift {
			near++
		}
		i := slices.IndexFunc(joined[near:], d.sharesAccountWith)
		if i < 0 {
			joined = append(joined, d)
			continue
		}
		first := joined[near+i]
		first.take(d.logged)
		if !slices.Contains(first.Homes, d.Home) {
			first.Homes = append(first.Homes, d.Home)
			slices.Sort(first.Homes)
			first.Home = first.Homes[0]
		}
	}
	return joined
}

func commonest(counts map[string]int) (commonest string) {
	most := 0
	for name, n := range counts {
		if n > most || n == most && name < commonest {
			commonest, most = name, n
		}
	}
	return commonest
}

// sharesAccountWith is for windows with one reset time. Two homes on one machine are
// mostly kept for two accounts, so those must name theirs; two machines need not.
func (d *draft) sharesAccountWith(other *draft) bool {
	if d.Agent != other.Agent || d.Limit != other.Limit || d.Window.Window != other.Window.Window || !agree(d.Plan, other.Plan, "") {
		return false
	}
	if d.machine != other.machine {
		return agree(d.Account, other.Account, count.Unknown)
	}
	return d.Account == other.Account && d.Account != count.Unknown
}

func (d *draft) take(readings []*logged) {
	for _, r := range readings {
		r.of = d
	}
	d.logged = append(d.logged, readings...)
}
