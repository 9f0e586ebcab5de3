package count

import "github.com/codex-exporter/codex-exporter/usage"

// hooked keeps a request from counting twice when a hook reported it and a stream shows it too.
// It holds what each session's hooks have counted and its stream has yet to show.
// Codex waits for the hook before it tells the stream, so the hook's request comes first.
type hooked map[SessionID]*unmatched

// of adds the session if it is new.
func (h hooked) of(session *usage.Session) *unmatched {
	id := IDOf(session)
	if h[id] == nil {
		h[id] = &unmatched{}
	}
	return h[id]
}

func (h hooked) has(session *usage.Session) bool { return len(h) > 0 && h[IDOf(session)] != nil }

// matchRequest notes a hook's request, or takes out of a stream's request what the hooks counted.
func (h hooked) matchRequest(session *usage.Session, r *usage.Request, d *delta) {
	switch {
	case r.FromHook:
		h.of(session).add(d)
	case session.Streamed && h.has(session):
		h.of(session).match(d)
	}
}
