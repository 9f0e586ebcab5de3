package history

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/gateway/exchange"
)

// items reads words such as "user:Hi", "assistant:Ho", "call:1", "result:1" and "thought:x".
func items(words string) (list []exchange.Item) {
	for word := range strings.FieldsSeq(words) {
		switch kind, text, _ := strings.Cut(word, ":"); kind {
		case "call":
			list = append(list, exchange.Item{Type: exchange.Call, CallID: text})
		case "result":
			list = append(list, exchange.Item{Type: exchange.CallOutput, CallID: text})
		case "thought":
			list = append(list, exchange.Item{Type: exchange.Reasoning, EncryptedContent: text})
		default:
			list = append(list, exchange.TextMessage(kind, text))
		}
	}
	return list
}

func TestNothingIsSaidTwice(t *testing.T) {
	for _, c := range []struct{ past, input, want string }{
		{"", "user:a", "user:a"},
		{"user:a assistant:b", "user:c", "user:a assistant:b user:c"},
		{"user:a assistant:b", "user:a", "user:a assistant:b user:a"},
		{"user:a assistant:b", "user:a assistant:b user:c", "user:a assistant:b user:c"},
		{"user:a assistant:b", "user:a assistant:edited user:c", "user:a assistant:edited user:c"},
		{"user:a assistant:b", "assistant:b user:c", "user:a assistant:b user:c"},
		{"user:a assistant:b", "assistant:new user:c", "user:a assistant:b assistant:new user:c"},
		{"user:a assistant:b", "call:1 result:1", "user:a assistant:b call:1 result:1"},
		{"user:a thought:x assistant:b call:1 call:2", "assistant:b call:1 call:2 result:1 result:2", "user:a thought:x assistant:b call:1 call:2 result:1 result:2"},
	} {
		if got := (Conversation{Items: items(c.past)}).Then(items(c.input)); !slices.EqualFunc(got, items(c.want), exchange.Item.Same) {
			t.Errorf("%s, then %s: got %+v, want %s", c.past, c.input, got, c.want)
		}
	}
}

func TestTheStoreIsBounded(t *testing.T) {
	now := time.Unix(0, 0)
	store := New(350_000, time.Hour, func() time.Time { return now })
	put := func(id string, bytes int) {
		store.Put(Key{ID: id}, Conversation{Items: items("user:" + strings.Repeat("x", bytes))})
	}
	holds := func(want string) {
		t.Helper()
		var got []string
		for key := range store.entries {
			got = append(got, key.ID)
		}
		if slices.Sort(got); strings.Join(got, "") != want {
			t.Errorf("the store holds %v, want %s", got, want)
		}
	}
	for _, id := range []string{"a", "b", "c", "c"} {
		put(id, 100_000)
	}
	holds("abc")
	store.Get(Key{ID: "a"})
	put("d", 100_000)
	holds("acd")
	put("c", 400_000) // too large, and its older state would be a wrong one
	holds("ad")

	now = now.Add(59 * time.Minute)
	store.Get(Key{ID: "a"})
	now = now.Add(time.Minute)
	if _, ok := store.Get(Key{ID: "d"}); ok {
		t.Error("a conversation outlived its lifetime")
	}
	holds("a")
}
