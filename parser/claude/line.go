package claude

import (
	"github.com/codex-exporter/codex-exporter/internal/text/jsonscan"
)

// line is what the rules need of one record of a log.
type line struct {
	kind, subkind, uuid, stamp []byte
	origin
	effort, errorCode       []byte
	prompt, provider        []byte
	isMeta, isError, forked bool
	hasMessage, isModelCall bool
	// asked is the model to which a model_call went.
	asked, requestID []byte
	message
	// delegate is the subagent whose response, or whose final count, the line repeats. answered is the time of that response.
	delegate, answered []byte
	final              bill
	// quota is the quotaLimits of a limit hit.
	quota []byte
	// These are for the context. attachment goes on to the end of the record; compaction and sentFrom are JSON.
	parent, attachment, compaction, sentFrom []byte
	isSummary                                bool
}

// origin is what each message says about its session.
type origin struct {
	session, agent, dir, entrypoint, version, branch []byte
	sidechain                                        bool
}

// compactionAgent is the subagent as which a session's compactions are filed.
const compactionAgent = "model-calls"

func (o *origin) isCompaction() bool { return string(o.agent) == compactionAgent }

// read stops as soon as the rest of the record is of no use, so it succeeds on
// the head of a record exactly if that is enough. Most bytes of a log are in
// attachments, copies of requests and second copies of tool results.
func (l *line) read(s *jsonscan.Scanner, record []byte, wantsTime bool, open []openCall) error {
	l.reset()
	*l = line{message: l.message}
	s.Reset(record)
	for key := range s.Object {
		switch string(key) {
		case "type":
			l.kind = s.Text()
			if !wantsTime && !l.matters() {
				return s.Err()
			}
		case "timestamp":
			l.stamp = s.Text()
			if l.kind != nil && !l.matters() {
				return s.Err()
			}
		case "attachment":
			l.attachment = s.Rest()
			if !l.readAttachment(s) {
				return s.Err()
			}
		case "toolUseResult":
			if l.endsSubagent(open) {
				l.readSubagentResult(s)
			} else if string(l.kind) == "user" && len(l.results) > 0 && l.stamp != nil {
				return s.Err()
			}
		case "data":
			if l.kind != nil && string(l.kind) != progressKind {
				continue
			}
			if wantsTime || l.kind == nil {
				l.readProgressAside(s.Raw())
			} else if !l.readProgress(s) {
				return s.Err()
			}
		case "message":
			l.hasMessage = true
			l.message.read(s)
		default:
			l.readDetail(s, key)
		}
	}
	return s.End()
}

// routeKind is the record that names the API of the requests after it.
const routeKind = "api-request-route"

func (l *line) matters() bool {
	switch string(l.kind) {
	case "assistant", "user", "system", "attachment", progressKind, routeKind:
		return true
	}
	return false
}

func (l *line) readDetail(s *jsonscan.Scanner, key []byte) {
	switch string(key) {
	case "subtype":
		l.subkind = s.Text()
	case "uuid":
		l.uuid = s.Text()
	case "sessionId":
		l.session = s.Text()
	case "agentId":
		l.agent = s.Text()
	case "isSidechain":
		l.sidechain = s.Bool()
	case "cwd":
		l.dir = s.Text()
	case "entrypoint":
		l.entrypoint = s.Text()
	case "version":
		l.version = s.Text()
	case "gitBranch":
		l.branch = s.Text()
	case "promptId":
		l.prompt = s.Text()
	case "provider":
		l.provider = s.Text()
	case "effort":
		l.effort = s.Text()
	case "error":
		l.errorCode = s.Text()
	case "isMeta":
		l.isMeta = s.Bool() || l.isMeta
	case "isCompactSummary":
		l.isSummary = s.Bool()
		l.isMeta = l.isMeta || l.isSummary
	case "parentUuid":
		l.parent = s.Text()
	case "compactMetadata":
		l.compaction = s.Raw()
	case "isApiErrorMessage":
		l.isError = s.Bool()
	case "quotaLimits":
		l.quota = s.Raw()
	case "forkedFrom":
		l.forked = !s.Null()
	}
}

// readAttachment reports whether the attachment can be the record of a model call.
func (l *line) readAttachment(s *jsonscan.Scanner) bool {
	for key := range s.IfObject {
		switch string(key) {
		case "type":
			l.isModelCall = string(s.Text()) == "model_call"
			if !l.isModelCall {
				return false
			}
		case "sent":
			l.readSent(s)
		case "came":
			for key := range s.IfObject {
				switch string(key) {
				case "requestId":
					l.requestID = s.Text()
				case "usage":
					l.bill.read(s)
				}
			}
		}
	}
	return true
}

func (l *line) readSent(s *jsonscan.Scanner) {
	for key := range s.IfObject {
		switch string(key) {
		case "model":
			l.asked = s.Text()
		case "from":
			l.sentFrom = s.Raw()
		case "output_config":
			if effort := s.Field("effort"); effort != nil {
				l.effort = effort
			}
		}
	}
}
