package query

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/usage"
)

// model returns the model that a limit is named for, if it is.
func (t *track) model() string {
	name := strings.ToLower(t.name)
	if version, ok := strings.CutPrefix(name, "gpt-"); ok && !t.isMain && strings.IndexAny(version, "0123456789") == 0 {
		return name
	}
	return ""
}

// isMisplaced reports whether a thread has read only an unused limit of a model that it never asked. Codex can log that in place of the main one.
func (t *quotaThread) isMisplaced(track *track) bool {
	model := track.model()
	return model != "" && !slices.ContainsFunc(track.readings, func(r logged) bool { return r.Used > 0 }) &&
		!slices.ContainsFunc(t.requests, func(r quotaRequest) bool { return strings.HasPrefix(r.model.Value(), model) })
}

// limitsOfModels has the limits that were read in answer to each model, or that are named for it.
type limitsOfModels struct {
	answered map[string][]string
	// named maps a model to the limit that has its name.
	named map[string]string
}

func (m *limitsOfModels) note(t *quotaThread) {
	for _, track := range t.tracks {
		if model := track.model(); model != "" {
			m.named[model] = track.limit
			continue
		}
		next := 0
		for _, r := range track.readings {
			for next < len(t.requests) && t.requests[next].millis <= r.Millis {
				next++
			}
			if next == 0 {
				continue
			}
			if model := t.requests[next-1].model.Value(); !slices.Contains(m.answered[model], track.limit) {
				m.answered[model] = append(m.answered[model], track.limit)
			}
		}
	}
}

// drawsOn reports whether a model uses a limit. A model with no limit of its own uses the main one.
func (m *limitsOfModels) drawsOn(model string, t *track) bool {
	for name, limit := range m.named {
		if strings.HasPrefix(model, name) {
			return t.limit == limit
		}
	}
	return slices.Contains(m.answered[model], t.limit) || t.isMain && len(m.answered[model]) == 0
}

// chooseQuotas decides which quotas each model of each thread draws on.
func (log *quotaLog) chooseQuotas() {
	limits := limitsOfModels{answered: map[string][]string{}, named: map[string]string{}}
	for _, t := range log.threads {
		slices.SortStableFunc(t.requests, func(a, b quotaRequest) int { return cmp.Compare(a.millis, b.millis) })
		limits.note(t)
		// A subagent's log may not name the provider that it shares with its session.
		if root := log.byID[threadKey{t.Origin, t.machine, t.root}]; root != nil && t.provider == count.Unknown {
			t.provider = root.provider
		}
	}
	joined := map[signIn][]*track{}
	for _, t := range log.threads {
		tracks := t.tracks
		// A thread that does not log the main limit with its requests borrows the readings of the others.
		if !slices.ContainsFunc(tracks, func(own *track) bool { return own.isMain && !own.sparse }) {
			id := t.signIn()
			if _, known := joined[id]; !known {
				joined[id] = log.tracksOf(id)
			}
			tracks = joined[id]
		}
		t.drawsOn = map[string][]*track{}
		for _, r := range t.requests {
			model := r.model.Value()
			if _, known := t.drawsOn[model]; !known {
				t.drawsOn[model] = slices.DeleteFunc(slices.Clone(tracks), func(track *track) bool { return !limits.drawsOn(model, track) })
			}
		}
	}
}

// signIn is what sessions have in common that draw on the same quotas.
type signIn struct {
	Origin
	machine, account, provider string
}

// signIn takes the providers that mean the agent's own vendor for one, since not every log names it.
func (t *quotaThread) signIn() signIn {
	id := signIn{t.Origin, t.machine, t.account, t.provider}
	if slices.Contains([]string{count.Unknown, "openai", "anthropic"}, id.provider) {
		id.provider = ""
	}
	return id
}

// tracksOf joins the readings of a sign-in.
func (log *quotaLog) tracksOf(id signIn) (tracks []*track) {
	for _, t := range log.threads {
		if t.signIn() != id {
			continue
		}
		for _, own := range t.tracks {
			i := slices.IndexFunc(tracks, func(joined *track) bool { return joined.drafts == own.drafts })
			if i < 0 {
				i = len(tracks)
				tracks = append(tracks, &track{limit: own.limit, name: own.name, isMain: own.isMain, drafts: own.drafts})
			}
			tracks[i].readings = append(tracks[i].readings, own.readings...)
		}
	}
	for _, joined := range tracks {
		slices.SortStableFunc(joined.readings, func(a, b logged) int { return cmp.Compare(a.Millis, b.Millis) })
	}
	return tracks
}

// windowAt returns the window of a request: that of the reading which answered it, else that of the one before.
func (t *track) windowAt(millis int64) *draft {
	next := sort.Search(len(t.readings), func(i int) bool { return t.readings[i].Millis >= millis })
	for _, i := range [...]int{next, next - 1} {
		if i < 0 || i == len(t.readings) || t.readings[i].of == nil {
			continue
		}
		d := t.readings[i].of
		// A response that began before the reset still brings a reading of the old window.
		answered := i == next && t.readings[i].Millis == millis
		if millis >= d.StartsAt.Add(-resetDrift).UnixMilli() && (millis < d.ResetsAt.UnixMilli() || answered) {
			return d
		}
	}
	return nil
}

// weigh puts each request's cost between the readings of its windows.
func (log *quotaLog) weigh(all []*draft) {
	type totals struct{ cost, priced, unpriced float64 }
	sums := map[*draft]*totals{}
	for _, d := range all {
		d.cost = make([]float64, len(d.Readings)+1)
		d.unpriced = map[int]float64{}
		sums[d] = &totals{}
	}
	for _, t := range log.threads {
		for _, r := range t.requests {
			for _, track := range t.drawsOn[r.model.Value()] {
				d := track.windowAt(r.millis)
				switch sum := sums[d]; {
				case sum == nil:
				case r.priced:
					d.cost[d.readingFrom(r.millis)] += r.cost
					sum.cost += r.cost
					sum.priced += float64(r.tokens)
				default:
					d.unpriced[d.readingFrom(r.millis)] += float64(r.tokens)
					sum.unpriced += float64(r.tokens)
				}
			}
		}
		t.requests = nil
	}
	const mostUnpriced = 0.02
	for d, sum := range sums {
		d.perToken = 1
		if sum.cost > 0 {
			d.perToken = sum.cost / max(sum.priced, 1)
		}
		d.mostlyPriced = sum.unpriced <= mostUnpriced*(sum.priced+sum.unpriced)
	}
}

// sum adds a request to the wanted windows that it drew on, and once to models if there are any.
func (log *quotaLog) sum(e *count.Entry, models Sums[string]) {
	if e.Kind != usage.KindRequest {
		return
	}
	var request Sum
	request.Add(e)
	counted := false
	for _, track := range log.thread(e).drawsOn[e.Request.Model] {
		if d := track.windowAt(request.First); d != nil && d.wanted {
			d.add(e, &request)
			counted = true
		}
	}
	if counted {
		models.At(e.Request.Model).Merge(&request)
	}
}

func (d *draft) add(e *count.Entry, request *Sum) {
	if d.sessions == nil {
		d.sessions = map[string]*WindowSession{}
		d.models = Sums[string]{}
	}
	session := d.sessions[e.Session.Root]
	if session == nil {
		session = &WindowSession{ID: e.Session.Root, Project: e.Session.Project}
		d.sessions[session.ID] = session
		d.Sessions = append(d.Sessions, session)
	}
	session.Merge(request)
	d.models.At(e.Request.Model).Merge(request)
	i := d.readingFrom(request.First)
	if d.Shared {
		session.Used += d.quotaPerWeight[i] * (float64(request.Cost) + float64(request.Unpriced)*d.perToken)
	}
	if i > 0 && d.Readings[i-1].Used >= 1 {
		d.PastLimit.Merge(request)
	}
}

// finish sums the window's sessions.
func (d *draft) finish() {
	explained := 0.0
	for _, s := range d.Sessions {
		d.Merge(&s.Sum)
		explained += s.Used
	}
	if d.Shared {
		d.Unexplained = max(d.Used-explained, 0)
	}
	d.Models = Rank(d.models)
	slices.SortFunc(d.Sessions, func(a, b *WindowSession) int {
		return cmp.Or(cmp.Compare(b.Used, a.Used), dearestFirst(&a.Sum, &b.Sum), cmp.Compare(a.ID, b.ID))
	})
}
