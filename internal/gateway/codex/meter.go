package codex

import (
	"encoding/json"
	"log/slog"
	"sync"

	"github.com/codex-exporter/codex-exporter/parser/appserver"
	"github.com/codex-exporter/codex-exporter/usage"
)

// meter turns one connection's traffic into usage events. The gateway's threads
// are ephemeral, so these events are the only record of their tokens.
type meter struct {
	record func(*usage.Event) error
	logger *slog.Logger

	mu      sync.Mutex
	parser  *appserver.Parser
	threads map[string]*account
}

// account is the usage of one open thread.
type account struct {
	// total is Codex's last running total, and owed the response that it does not include yet.
	total usage.Tokens
	owed  responseDone
	// turn is what the running turn has used.
	turn usage.Tokens
	// handedOver says that the turn is being stopped only to return its tool calls.
	handedOver bool
}

func newMeter(record func(*usage.Event) error, logger *slog.Logger) *meter {
	return &meter{record: record, logger: logger, parser: appserver.New(appserver.Options{}), threads: map[string]*account{}}
}

// beginTurn starts the count of what a turn uses.
func (m *meter) beginTurn(thread string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.threads[thread] == nil {
		m.threads[thread] = &account{}
	}
	m.threads[thread].turn = usage.Tokens{}
}

// used returns the tokens of a thread's latest turn, as the exporter will count them.
func (m *meter) used(thread string) usage.Tokens {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.threads[thread].turn
}

func (m *meter) handOver(thread string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.threads[thread].handedOver = true
}

func (m *meter) forget(thread string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.threads, thread)
}

func (m *meter) sent(line []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.parse(line)
}

func (m *meter) received(msg message, line []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if a := m.threads[msg.thread]; a != nil {
		switch msg.Method {
		case methodResponseDone:
			a.owed = paramsOf[responseDone](msg)
		case methodUsage:
			if total := paramsOf[usageUpdate](msg).TokenUsage.Total.tokens(); total != a.total {
				a.total, a.owed = total, responseDone{}
			}
		case methodTurnDone:
			m.settle(a)
		}
	}
	m.parse(line)
}

// settle writes the usage update that Codex owes. It holds one back until the
// response's tools have finished, and never sends it if it is stopped too hard or dies.
func (m *meter) settle(a *account) {
	owed := a.owed.Usage.tokens()
	if owed.Total() == 0 {
		return
	}
	update := usageUpdate{turnRef: a.owed.turnRef}
	a.total, a.owed = a.total.Add(owed), responseDone{}
	update.TokenUsage.Total, update.TokenUsage.Last = countsOf(a.total), countsOf(owed)
	params, _ := json.Marshal(update) // numbers and strings cannot fail
	line, _ := json.Marshal(message{Method: methodUsage, Params: params})
	m.parse(line)
}

func (m *meter) end() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, a := range m.threads {
		m.settle(a)
	}
	m.parser.End(m.emit)
}

func (m *meter) parse(line []byte) {
	if err := m.parser.Parse(line, m.emit); err != nil {
		m.logger.Debug("skipped a line of Codex's", "err", err)
	}
}

func (m *meter) emit(parsed *usage.Event) {
	e := *parsed
	if a := m.threads[e.Session.ID]; a != nil {
		a.turn = a.turn.Add(e.Request.Tokens)
		// To Codex these are an interrupt and failed calls, which would look like trouble on a dashboard.
		if a.handedOver && e.Turn.Status == usage.Interrupted {
			e.Turn.Status = usage.Completed
		}
		if e.ToolCall.Tool == usage.ToolOther && a.handedOver {
			e.ToolCall.Status, e.ToolCall.Duration = usage.Unknown, 0
		}
	}
	if err := m.record(&e); err != nil {
		m.logger.Error("cannot record usage", "err", err)
	}
}
