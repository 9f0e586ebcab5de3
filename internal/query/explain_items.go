package query

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/parser/transcript"
	"github.com/codex-exporter/codex-exporter/usage"
)

// Item is one prompt or result in a context.
type Item struct {
	Source, Name string
	// Text is the start of its command, or its file's name. It is content: it is read from the log, and must only be shown.
	Text string
	// Session is the one that read it. Turn is the number of the turn in which that first happened, or 0.
	Session string
	Turn    int
	// Size is its tokens in the first request that read it.
	Size int64
	// Sum has the requests that read it, and what they paid for that.
	Sum

	turn *Turn
	// lastRead numbers the last of those requests.
	lastRead int
}

// itemized has the contexts of a session's requests, item by item. A request is known by its session and its input.
type itemized map[requestSize]usage.Context

type requestSize struct {
	session                string
	input, cached, written int64
}

func sizeOf(e *usage.Event) requestSize {
	t := e.Request.Tokens
	return requestSize{e.Session.ID, t.Input, t.CachedInput, t.CacheWrite}
}

// readItems reads the logs of some sessions again. The agents put a session's id into the names of its logs.
func readItems(ctx context.Context, homes []source.Home, tree []count.SessionID) itemized {
	contexts := itemized{}
	for _, home := range homes {
		folder, isFolder := home.Source.(*source.Folder)
		if !isFolder || home.Agent != tree[0].Agent {
			continue
		}
		detailed := *folder
		detailed.Context.Itemize = true
		for _, log := range folder.List().Logs {
			if slices.ContainsFunc(tree, func(s count.SessionID) bool { return strings.Contains(log.Name, s.ID) }) {
				// The scan has warned of a log that cannot be read. Its items are left out.
				_ = detailed.Read(ctx, log, nil, itemSink{contexts: contexts})
			}
		}
	}
	return contexts
}

// itemSink is a source.Sink that keeps only the contexts.
type itemSink struct {
	source.NoCursor
	contexts itemized
}

func (s itemSink) Event(e *usage.Event) {
	if e.Kind == usage.KindRequest && e.Context != "" {
		s.contexts[sizeOf(e)] = e.Context
	}
}

// itemSums adds up what each item cost.
type itemSums struct {
	contexts itemized
	items    map[itemID]*Item
	requests int
}

type itemID struct {
	usage.Origin
	session string
}

func (s *itemSums) add(e *count.Entry, turn *Turn) {
	detailed := *e
	detailed.Context = s.contexts[sizeOf(&e.Event)]
	s.requests++
	detailed.Divide(e.Price.Cost, func(share count.Share) {
		id := itemID{share.Origin, e.Session.ID}
		item := s.items[id]
		if item == nil {
			name, text, isItem := transcript.Unlabel(share.Name)
			if !isItem {
				return
			}
			item = &Item{Source: share.Source.String(), Name: name, Text: text, Session: e.Session.ID, turn: turn}
			item.First = e.Time.UnixMilli()
			s.items[id] = item
		}
		if item.lastRead != s.requests {
			item.lastRead = s.requests
			item.Requests++
		}
		if item.Requests == 1 {
			item.Size += share.Input
		}
		item.addShare(e, share)
	})
}

// list returns the items, the dearest first. The turns must have their numbers.
func (s *itemSums) list() []*Item {
	for _, item := range s.items {
		item.Turn = cmp.Or(item.turn.startedBy, item.turn).Number
	}
	return slices.SortedFunc(maps.Values(s.items), func(a, b *Item) int {
		return cmp.Or(dearestFirst(&a.Sum, &b.Sum), cmp.Compare(a.First, b.First), cmp.Compare(a.Text, b.Text))
	})
}
