package codex

import (
	"bytes"
	"slices"
	"strconv"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/jsonscan"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/usage"
)

// turnsKept bounds the open turns: a killed turn never ends.
const turnsKept = 4

// turnState follows turns. Since 0.120 they have ids; before, a prompt opens one and its answer ends it.
type turnState struct {
	// OpenTurns holds the keys of turns with ids.
	OpenTurns []uint64 `json:"open_turns,omitzero"`
	// Turn is the key of the latest turn, or 0 if that has no id.
	Turn     uint64 `json:"turn,omitzero"`
	Prompted bool   `json:"prompted,omitzero"`
	// TurnID is the latest turn's id, else its number among the Turns of the file.
	// Named holds until the end of a turn that has an id.
	TurnID string `json:"turn_id,omitzero"`
	Turns  int    `json:"turns,omitzero"`
	Named  bool   `json:"named,omitzero"`
	// HeldTurn is when a turn ended that may yet prove not to be a copy.
	HeldTurn time.Time `json:"held_turn,omitzero"`
}

// turnCounter follows turns, and emits each when it ends.
type turnCounter struct {
	*thread
	rec         *record
	out         *emitter
	forks       *forkTracker
	compactions *compactionCounter
}

func (t *turnCounter) taskStarted() error {
	s := &t.rec.scan
	var id []byte
	var window, started int64
	var attributed bool
	for key := range t.rec.payload {
		switch string(key) {
		case "turn_id":
			id = s.Text()
		case "model_context_window":
			window = optionalCount(s)
		case "started_at":
			started = optionalCount(s)
		case "turn_attribution":
			attributed = !s.Null()
		}
	}
	if err := s.End(); err != nil {
		return err
	}
	t.compactions.release(nil)
	t.Recorded = false
	t.endResponse()
	t.Attributed = attributed
	t.AwaitsContext = true
	if window > 0 {
		t.ContextWindow = window
	}
	t.openTurn(id)
	t.forks.meetTurnStart(id, started)
	return nil
}

func (t *turnCounter) turnContext() error {
	s := &t.rec.scan
	var id, effort, dir, hash []byte
	var named reading
	for key := range t.rec.payload {
		switch string(key) {
		case "turn_id":
			id = s.Text()
		case "model":
			named.models[3] = s.Text()
		case "metadata":
			named.models[4] = t.rec.scan.Field("model")
		case "info":
			if s.Peek() == '{' {
				named.readInfo(s, t.Recorded)
			}
		case "effort":
			effort = s.Text()
		case "cwd":
			dir = s.Text()
		case "comp_hash":
			hash = s.Text()
		}
		// The rest is instructions, which can be long.
		if id != nil && effort != nil && dir != nil && named.models[3] != nil && t.Held == nil && t.rec.isClosed() {
			s.Abandon()
			break
		}
	}
	if err := s.End(); err != nil {
		return err
	}
	label.Set(&t.Model, firstOf(named.models[:]...))
	t.Chosen = t.Model
	t.compactions.release(hash)
	label.Set(&t.Effort, effort)
	if len(effort) == 0 {
		t.Effort = ""
	}
	if t.Attributed {
		t.AttributedModel = t.Model
	}
	if t.Session.Project == "" && len(dir) > 0 {
		session := *t.Session
		session.Project = label.Project("", string(dir))
		t.Session = &session
	}
	t.endResponse()
	t.InReview = false
	t.AwaitsContext = false
	t.HeldTurn = time.Time{}
	if t.InCopy {
		t.ContextAt = t.Latest
	}
	// A context without an id belongs to the turn that is open, if there is one.
	if id != nil || !slices.Contains(t.OpenTurns, t.Turn) {
		t.openTurn(id)
	}
	return nil
}

func (t *turnCounter) openTurn(id []byte) {
	t.forks.meetTurn(id)
	// A turn's context repeats the id of its start.
	if string(id) == t.TurnID && t.Named && slices.Contains(t.OpenTurns, t.Turn) {
		t.Prompted = false
		return
	}
	t.nameTurn(ownTurnID(id))
	if !label.IsUUID(id) {
		t.Turn = 0
		return
	}
	t.Turn, t.Prompted = usage.NewKey("turn", id), false
	if t.InReview || slices.Contains(t.OpenTurns, t.Turn) {
		return
	}
	t.OpenTurns = append(t.OpenTurns[max(len(t.OpenTurns)+1-turnsKept, 0):], t.Turn)
}

// ownTurnID drops the ids that Codex's migration makes up, so that such a turn keeps its number.
func ownTurnID(id []byte) []byte {
	if bytes.HasPrefix(id, []byte("rollout-")) {
		return nil
	}
	return id
}

func (t *turnCounter) nameTurn(id []byte) {
	if len(id) == 0 || string(id) == t.TurnID {
		return
	}
	t.Turns++
	t.TurnID, t.Named = label.Clean(id), true
}

func (t *turnCounter) taskComplete() error { return t.endTurn(usage.Completed) }

func (t *turnCounter) turnAborted() error { return t.endTurn(usage.Interrupted) }

func (t *turnCounter) endTurn(status usage.Status) error {
	s := &t.rec.scan
	turn := usage.Turn{Status: status}
	var id []byte
	var timed bool
	for key := range t.rec.payload {
		switch string(key) {
		case "turn_id":
			id = s.Text()
		case "duration_ms":
			timed = !s.Null()
			if timed {
				turn.Duration = decode.ScanDuration(s, time.Millisecond)
			}
		case "time_to_first_token_ms":
			turn.FirstToken = decode.ScanDuration(s, time.Millisecond)
		case "error":
			if status == usage.Completed && !s.Null() {
				turn.Status, turn.Error = usage.Failed, errorCode(s)
			}
		}
	}
	if err := s.End(); err != nil {
		return err
	}
	t.compactions.release(nil)
	t.TurnIsOld = false
	t.out.namedTurn, t.Named = ownTurnID(id), false
	key := usage.NewKey("turn", id)
	// A fork of a running turn gets a made-up end, which has no duration.
	if i := slices.Index(t.OpenTurns, key); i >= 0 && timed {
		t.OpenTurns = slices.Delete(t.OpenTurns, i, i+1)
		if !t.foreign() {
			t.turn(t.out.next(usage.KindTurn, usage.InLog, key), turn)
		}
	} else if status == usage.Interrupted {
		t.answerPrompt(status)
	}
	return nil
}

// errorCode reads an error's code, which is a string or the one key of an object.
func errorCode(s *jsonscan.Scanner) string {
	code := "other"
	for key := range s.IfObject {
		if string(key) != "codex_error_info" {
			continue
		}
		if s.Peek() != '{' {
			label.Set(&code, s.Text())
			continue
		}
		for key := range s.Fields {
			label.Set(&code, key)
		}
	}
	return code
}

func (t *turnCounter) userSpoke() error {
	t.Prompted = !t.InReview && !slices.Contains(t.OpenTurns, t.Turn)
	if t.Prompted && !t.Named {
		t.Turns++
		t.TurnID = strconv.Itoa(t.Turns)
	}
	return nil
}

func (t *turnCounter) message() error {
	for key := range t.rec.payload {
		if string(key) == "role" {
			if string(t.rec.scan.Text()) == "assistant" {
				t.Silent = false
				t.answerPrompt(usage.Completed)
			}
			break
		}
	}
	return t.rec.scan.Err()
}

// answerPrompt ends a turn that has no id.
func (t *turnCounter) answerPrompt(status usage.Status) {
	if !t.Prompted {
		return
	}
	t.Prompted = false
	if !t.foreign() {
		t.untitledTurn(t.Latest, status)
	} else if t.InCopy && status == usage.Completed {
		t.HeldTurn = t.Latest
	}
}

func (t *turnCounter) releaseHeldTurn() {
	if !t.HeldTurn.IsZero() {
		t.untitledTurn(t.HeldTurn, usage.Completed)
		t.HeldTurn = time.Time{}
	}
}

func (t *turnCounter) untitledTurn(ended time.Time, status usage.Status) {
	e := t.out.next(usage.KindTurn, usage.Numbered, usage.NewKey("turn at", t.Session.ID, ended.UnixMilli()))
	e.Time = ended
	t.turn(e, usage.Turn{Status: status})
}

func (t *turnCounter) turn(e *usage.Event, turn usage.Turn) {
	turn.Model, turn.Fallback = t.Model, t.Model == ""
	e.Turn = turn
	t.out.emit(e)
}
