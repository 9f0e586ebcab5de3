package count

import (
	"cmp"

	"github.com/codex-exporter/codex-exporter/pricing"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Log says where the facts that follow come from.
type Log struct {
	// Key tells the log from all others.
	Key uint64
	// Home, HomeID, Machine and Path are for the entries.
	Home          string
	HomeID        int64
	Machine, Path string
	Defaults

	// MayBeCopy says that another log may hold the same facts. Two logs are copies if they have the same session and Group.
	MayBeCopy bool
	Group     uint64
	// Origin, if set, is the same for the copies of a log that names no session, as in a cloned ledger.
	Origin uint64
	// Apart credits the facts that only this copy has to its own home, and not to the home of the session's first log.
	Apart bool
	// CountStreamFirst counts a stream's facts at once. Otherwise a Driver holds them until it has counted all logs.
	CountStreamFirst bool
}

// Counter removes the facts that several logs have in common, and prices the rest. The first
// log to give a fact keeps it, so no entry is ever taken back. Use it through a Driver.
// An entry's session is as logged, with an id and a role; see Display.
type Counter struct {
	// Emit receives the entries, and may change them.
	Emit func(*Entry)

	prices   *pricing.Table
	quoted   lastQuote
	copies   map[copyID]*copies
	requests map[uint64]counted
	activity keys
	streams  streams
	hooked   hooked
	threads  map[threadID]*thread
	runs     runs
	billings billings

	// These belong to the log and the session being counted.
	log            Log
	logged, filled *usage.Session
	copied         *copies
	thread         *thread
	// salt keeps the global keys of one agent apart from another's.
	salt  uint64
	entry Entry
}

type copyID struct {
	SessionID
	group uint64
}

// copies are the logs of one session.
type copies struct {
	first Log
	keys  keys
}

type keys map[uint64]struct{}

func (k keys) insert(key uint64) (isNew bool) {
	size := len(k)
	k[key] = struct{}{}
	return len(k) > size
}

// counted is how much of a request under a global key has been counted.
type counted struct {
	tokens             usage.Tokens
	searches           int64
	observed, streamed bool
}

// delta is what a fact adds to a request: its size now and before, and its new searches.
type delta struct {
	whole, before usage.Tokens
	searches      int64
	// counts says that the request is new, and final that histograms should now observe it.
	counts, final bool
}

// NewCounter returns a Counter that has seen nothing.
func NewCounter(prices *pricing.Table, emit func(*Entry)) *Counter {
	c := &Counter{Emit: emit, prices: prices}
	c.Reset()
	return c
}

// Reset forgets all that was counted.
func (c *Counter) Reset() {
	c.copies = emptied(c.copies)
	c.requests = emptied(c.requests)
	c.activity = emptied(c.activity)
	c.threads = emptied(c.threads)
	c.runs = emptied(c.runs)
	c.billings = emptied(c.billings)
	c.hooked = emptied(c.hooked)
	c.streams.logged = emptied(c.streams.logged)
	c.streams.unmatched = emptied(c.streams.unmatched)
}

// emptied reuses a map, unless the map has grown so large that clearing it is slow.
func emptied[M ~map[K]V, K comparable, V any](m M) M {
	if m == nil || len(m) > 256 {
		return M{}
	}
	clear(m)
	return m
}

// Begin says which log the next facts come from.
func (c *Counter) Begin(log Log) {
	c.log = log
	c.logged = nil
}

// Add counts a fact. A kind that has no case here is counted once and emitted, as a turn is.
func (c *Counter) Add(fact *usage.Event) {
	if fact.Session != c.logged {
		c.enter(fact.Session)
	}
	switch {
	case fact.Kind == usage.KindSession, fact.Kind == usage.KindRun, fact.Kind == usage.KindFinalCount, fact.Kind == usage.KindContext:
	case fact.Kind == usage.KindContent:
		c.Emit(c.start(fact))
	case c.streams.hasLog(fact.Session) && (fact.Kind != usage.KindRateLimit || !fact.RateLimit.Sparse):
	case fact.Kind == usage.KindRateLimit:
		c.Emit(c.start(fact))
	case fact.Kind == usage.KindRequest:
		c.addRequest(fact)
	default:
		c.addActivity(fact)
	}
}

func (c *Counter) enter(logged *usage.Session) {
	c.logged = logged
	c.salt = usage.NewKey("agent", logged.Agent)
	c.streams.notice(logged)

	filled := *logged
	filled.ID = cmp.Or(filled.ID, Unknown)
	filled.Role = cmp.Or(filled.Role, usage.RoleMain)
	if c.filled == nil || *c.filled != filled {
		c.filled = new(filled)
	}

	id := threadID{c.log.Key, filled.ID, filled.Role}
	if c.threads[id] == nil {
		c.threads[id] = &thread{}
	}
	c.thread = c.threads[id]

	c.copied = nil
	if c.log.MayBeCopy && (logged.ID != "" || c.log.Origin != 0) {
		id := copyID{IDOf(logged), c.log.Group}
		if logged.ID == "" {
			id.group = c.log.Origin
		}
		if c.copies[id] == nil {
			c.copies[id] = &copies{first: c.log, keys: keys{}}
		}
		c.copied = c.copies[id]
		if c.copied.first.Apart {
			c.copied.first = c.log
		}
	}
}

// start fills in what entries of every kind have.
func (c *Counter) start(fact *usage.Event) *Entry {
	e := &c.entry
	*e = Entry{}
	e.Event = *fact
	e.Path = c.log.Path
	e.Session = c.filled
	from := &c.log
	if c.copied != nil && !c.log.Apart && fact.Kind != usage.KindRateLimit {
		from = &c.copied.first
	}
	e.Home = from.Home
	e.HomeID = from.HomeID
	e.Machine = from.Machine
	if c.logged.ID == "" && fact.Scope != usage.Global {
		e.Key = Derive(e.Key, int64(c.log.Key))
		e.OwnKey = true
	}
	return e
}

func (c *Counter) inEarlierCopy(fact *usage.Event) bool {
	return c.copied != nil && fact.Scope != usage.Global && !c.copied.keys.insert(fact.Key)
}

func (c *Counter) addRequest(fact *usage.Event) {
	e := c.start(fact)
	r := &e.Request
	r.Model, r.Fallback = c.log.model(r.Model, r.Fallback)
	r.Tier, e.TierAssumed = c.log.tier(r)
	r.Effort = cmp.Or(r.Effort, Unknown)
	r.Provider = cmp.Or(r.Provider, Unknown)
	r.Tags = c.runs.tagsOf(fact)
	r.Billing = c.billings.of(fact)

	// A request that another log has counted still fills this one's cache.
	previous := *c.thread
	if !r.Aggregate {
		*c.thread = thread{input: r.Tokens.Input, model: r.Model, tier: r.Tier, effort: r.Effort, at: e.Time, cacheLife: previous.cacheLifeAfter(r.Tokens)}
	}
	if c.inEarlierCopy(fact) {
		return
	}
	d := c.deltaOf(e)
	if !d.counts && !d.final && d.whole == d.before && d.searches == 0 {
		return
	}
	e.Whole = d.whole
	e.Final = d.final
	r.Tokens = d.whole.Beyond(d.before)
	r.WebSearches = d.searches
	r.Aggregate = !d.counts
	var input int64
	if !fact.Request.Aggregate || fact.Request.Pass {
		input = fact.Request.Tokens.Input
	}
	e.Rates, r.Tier = c.quoted.ratesFor(c.prices, r, e.Time, input)
	e.SetPrice()
	e.Miss.Cause = NoMiss
	if d.counts {
		e.Miss = previous.missOf(e, d.whole)
	}
	c.Emit(e)
}

// deltaOf returns what an entry adds to its request. If the addition is exported
// as a record of its own, deltaOf also gives the entry a new key.
func (c *Counter) deltaOf(e *Entry) delta {
	r := &e.Request
	d := delta{whole: r.Tokens, searches: r.WebSearches, counts: !r.Aggregate, final: !r.Aggregate && !r.Partial}
	if e.Scope == usage.Global {
		was, known := c.requests[e.Key^c.salt]
		d.before = was.tokens
		d.whole = Grown(was.tokens, r.Tokens).Clamp()
		d.searches = max(r.WebSearches-was.searches, 0)
		d.counts = d.counts && !known
		d.final = d.final && !was.observed
		c.requests[e.Key^c.salt] = counted{
			tokens: d.whole, searches: was.searches + d.searches,
			observed: was.observed || d.final, streamed: was.streamed || !known && c.logged.Streamed,
		}
		switch {
		case known && r.Aggregate:
			e.Key = Derive(e.Key, d.whole.Total())
			e.OwnKey = true
		case was.streamed && !c.logged.Streamed:
			e.Key = Derive(e.Key)
			e.OwnKey = true
		}
	}
	c.hooked.matchRequest(c.logged, r, &d)
	c.streams.matchRequest(c.logged, &d)
	return d
}

// Grown is the larger of each count.
func Grown(was, now usage.Tokens) usage.Tokens { return was.Add(now.Beyond(was)) }

// Grow merges a later state of a request into r. It keeps the larger of each count,
// and takes the later labels only if r was partial.
func Grow(r, later *usage.Request) {
	tokens := usage.Merged(r, later)
	searches := max(r.WebSearches, later.WebSearches)
	unfinished := r.Unfinished && later.Unfinished
	if r.Partial {
		*r = *later
	}
	r.Unfinished = unfinished
	r.Tokens = tokens
	r.WebSearches = searches
}

func (c *Counter) addActivity(fact *usage.Event) {
	if fact.Kind == usage.KindCompaction {
		c.thread.compacted = true
	}
	if c.inEarlierCopy(fact) || fact.Scope == usage.Global && !c.activity.insert(fact.Key^c.salt) {
		return
	}
	if c.streams.matchActivity(fact) {
		return
	}
	e := c.start(fact)
	switch fact.Kind {
	case usage.KindTurn:
		e.Turn.Model, e.Turn.Fallback = c.log.model(e.Turn.Model, e.Turn.Fallback)
	case usage.KindCompaction:
		e.Compaction.Model, e.Compaction.Fallback = c.log.model(e.Compaction.Model, e.Compaction.Fallback)
	default:
	}
	c.Emit(e)
}
