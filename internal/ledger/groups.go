package ledger

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/ledger/group"
	"github.com/codex-exporter/codex-exporter/internal/ledger/piece"
	"github.com/codex-exporter/codex-exporter/internal/ledger/store"
	"github.com/codex-exporter/codex-exporter/usage"
)

const millisPerDay = 24 * 60 * 60 * 1000

// storedGroup is a group, with the day and the checksum under which the state counts its row.
type storedGroup struct {
	*group.Group
	day      int64
	checksum uint32
}

func openGroup(id int64, row []byte) (*storedGroup, error) {
	g, err := group.Open(row)
	if err != nil || g.Key != id {
		return nil, cmp.Or(err, missing("a session group"))
	}
	return &storedGroup{Group: g, day: g.Last / millisPerDay, checksum: piece.Checksum(row)}, nil
}

// subagentMark follows a subagent's id in a group's names.
const subagentMark = "^"

// columnsOf returns the columns by which a group is found: its last day, its last change and its sessions' ids.
func columnsOf(g *group.Group) store.Row {
	var names strings.Builder
	for _, m := range g.Members {
		names.WriteString("\n" + m.ID + "\n")
		if m.Above != "" && m.Above != m.ID {
			names.WriteString(subagentMark)
		}
	}
	return store.Row{ID: g.Key, Key: g.Last / millisPerDay, Changed: g.Changed, Names: names.String()}
}

// group returns the group with a key, or the one that it has joined. A group that is not stored is empty.
func (t *tables) group(key int64) (*storedGroup, error) {
	for hasJoined := false; ; hasJoined = true {
		row, err := t.store.Get(store.Groups, key)
		switch {
		case err != nil:
			return nil, err
		case row == nil && hasJoined:
			return nil, missing("a session group")
		case row == nil:
			return &storedGroup{Group: &group.Group{Key: key}}, nil
		}
		g, err := openGroup(key, row)
		if err != nil || g.MovedTo == 0 {
			return g, err
		}
		key = g.MovedTo
	}
}

func (t *tables) putGroup(g *storedGroup) {
	days := t.state.days
	days[g.day] -= g.checksum
	if days[g.day] == 0 {
		delete(days, g.day)
	}
	row := columnsOf(g.Group)
	row.Data = g.Seal()
	g.day = row.Key
	g.checksum = piece.Checksum(row.Data)
	days[g.day] += g.checksum
	t.store.Put(store.Groups, row)
}

// touch has a group, if it is stored, indexed and published as if all its facts were new.
func (t *tables) touch(key int64) error {
	g, err := t.group(key)
	if err != nil || len(g.Facts) == 0 {
		return err
	}
	g.Unpublished = g.Homes
	t.putGroup(g)
	t.unindexed.addTo(g.Key)
	return nil
}

// scanGroups visits the groups that meet a condition.
func (t *tables) scanGroups(c store.Condition, visit func(*storedGroup) error) error {
	return t.store.Scan(store.Groups, c, func(id int64, row []byte) error {
		g, err := openGroup(id, row)
		if err != nil {
			return err
		}
		return visit(g)
	})
}

// allGroups visits every group, and fails if one is missing.
func (t *tables) allGroups(visit func(*storedGroup) error) error {
	return t.groupsFrom(time.Time{}, visit)
}

// groupsFrom visits the groups that end on the day of start or later, and fails if one is missing.
// Unless start is zero they come in the order of those days.
func (t *tables) groupsFrom(start time.Time, visit func(*storedGroup) error) error {
	condition, firstDay := store.All(), int64(math.MinInt64)
	if start.Unix() > 0 {
		firstDay = start.UnixMilli() / millisPerDay
		condition = store.KeyFrom(firstDay)
	}
	var unseen uint32
	for day, checksums := range t.state.days {
		if day >= firstDay {
			unseen += checksums
		}
	}
	err := t.scanGroups(condition, func(g *storedGroup) error {
		unseen -= g.checksum
		if g.MovedTo != 0 {
			return nil
		}
		return visit(g)
	})
	if err == nil && unseen != 0 {
		return missing("a session group")
	}
	return err
}

// groupsOf visits the groups of some sessions, each once.
func (t *tables) groupsOf(sessions []count.SessionID, visit func(*storedGroup) error) error {
	seen := map[int64]bool{}
	for _, id := range sessions {
		g, err := t.groupOfSession(id)
		if err == nil && !seen[g.Key] {
			seen[g.Key] = true
			err = visit(g)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// groupOfSession also finds a subagent that is kept in the group of the session whose stream includes it.
func (t *tables) groupOfSession(id count.SessionID) (*storedGroup, error) {
	g, err := t.group(piece.GroupKey(id.Agent, id.ID))
	if err != nil || len(g.Members) > 0 {
		return g, err
	}
	err = t.scanGroups(store.NamesHave("\n"+id.ID+"\n"), func(other *storedGroup) error {
		if slices.ContainsFunc(other.Members, func(m group.Member) bool { return m.SessionID == id }) {
			g = other
		}
		return nil
	})
	return g, err
}

// tree returns a session, followed by its subagents at any depth.
func (t *tables) tree(top count.SessionID) ([]count.SessionID, error) {
	g, err := t.groupOfSession(top)
	if err != nil {
		return nil, err
	}
	// A subagent begins after its parent, so older groups need no look.
	below := map[string][]count.SessionID{}
	err = t.scanGroups(store.NamesHave(subagentMark).FromKey(g.First/millisPerDay), func(g *storedGroup) error {
		for _, m := range g.Members {
			if m.Agent == top.Agent && m.Above != "" {
				below[m.Above] = append(below[m.Above], m.SessionID)
			}
		}
		return nil
	})
	tree := []count.SessionID{top}
	for i := 0; i < len(tree); i++ {
		for _, id := range below[tree[i].ID] {
			if !slices.Contains(tree, id) {
				tree = append(tree, id)
			}
		}
	}
	return tree, err
}

// parentOf returns the parent of a subagent that does not name its root, or nothing.
// It ignores damage, which shows when the group is counted.
func (t *tables) parentOf(id count.SessionID) string {
	key := piece.GroupKey(id.Agent, id.ID)
	g, err := t.group(key)
	if err != nil {
		return ""
	}
	unindexed, _ := t.pieces(nil, t.unindexed.byGroup[key])
	for _, p := range unindexed {
		if p.Type == piece.Facts {
			// The caller may be in the middle of a piece, so this needs a decoder of its own.
			_ = piece.NewDecoder().Facts(p.Records, func(fact *usage.Event) { g.Join(fact.Session) })
		}
	}
	for _, m := range g.Members {
		if m.SessionID == id && m.LacksRoot {
			return m.Above
		}
	}
	return ""
}
