package codex

import (
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/usage"
)

// thread is all that the parser remembers. It is saved as JSON in cursors.
type thread struct {
	Session *usage.Session `json:"session"`
	HasMeta bool           `json:"meta,omitzero"`
	// Part tells this file from others of the same session, in keys that are made of counts.
	Part string `json:"part,omitzero"`
	// Began is the time of the first record, and Latest of the last one that was needed.
	Began  time.Time `json:"began,omitzero"`
	Latest time.Time `json:"latest,omitzero"`
	// Rewound is set from a rewrite of the file until its next record. Beheaded is set
	// if the rewrite lost the header (the session_meta), until the first new record.
	Rewound  bool `json:"rewound,omitzero"`
	Beheaded bool `json:"beheaded,omitzero"`

	Model         string `json:"model,omitzero"`
	Provider      string `json:"provider,omitzero"`
	Tier          string `json:"tier,omitzero"`
	Effort        string `json:"effort,omitzero"`
	ContextWindow int64  `json:"window,omitzero"`
	InReview      bool   `json:"review,omitzero"`
	// StartTier is from Codex's settings, and holds until the log names a tier.
	StartTier string `json:"start_tier,omitzero"`

	forkState
	requestState
	responseState
	switchState
	turnState
	toolState
	Context contextState `json:"context"`
	// LastLimits is the hash of the last rate limits, as text.
	LastLimits uint64 `json:"limits,omitzero"`
}

func newThread(name string) thread {
	folder, base := path.Split(strings.ReplaceAll(name, `\`, "/"))
	id := label.FirstUUID(base)
	var part string
	if id == "" {
		// A name like session.jsonl can recur in other folders. Archiving must change nothing.
		if folder != "" && folder != "sessions/" && folder != "archived_sessions/" && !strings.HasPrefix(base, "rollout-") {
			part = partOf(folder)
		}
		base = strings.TrimSuffix(base, ".zst")
		id = label.Clean(strings.TrimSuffix(base, path.Ext(base)))
	}
	return thread{Session: &usage.Session{Agent: "codex", ID: id, Role: usage.RoleMain}, Part: part}
}

// partOf is a hash, since a cursor may hold no path.
func partOf(text string, numbers ...int64) string {
	return strconv.FormatUint(usage.NewKey("part", text, numbers...), 36)
}

func firstOf[T string | []byte](values ...T) (first T) {
	for _, v := range values {
		if len(v) > 0 {
			return v
		}
	}
	return first
}

// olderThan reports whether a version is 0.N.x with N below minor. 0.0.0 is a build from source, of any age.
func olderThan(version string, minor int) bool {
	rest, ok := strings.CutPrefix(version, "0.")
	digits, _, _ := strings.Cut(rest, ".")
	n, err := strconv.Atoi(digits)
	return ok && err == nil && n > 0 && n < minor
}

// foreign reports whether the record describes work that another file counts.
func (t *thread) foreign() bool { return t.InReview || t.InCopy }

func (t *thread) modelSpoke() error {
	t.Silent = false
	return nil
}

// A review runs in a thread with a file of its own, but shows in its parent's too.
func (t *thread) enterReview() error {
	t.InReview = true
	return nil
}

func (t *thread) exitReview() error {
	t.InReview = false
	return nil
}
