package server

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/gateway/api"
	"github.com/codex-exporter/codex-exporter/internal/gateway/apierror"
	"github.com/codex-exporter/codex-exporter/internal/gateway/exchange"
	"github.com/codex-exporter/codex-exporter/internal/gateway/history"
)

// issuedPrefix begins the conversation ids that the gateway makes. An unknown one
// of these was forgotten, while any other unknown id begins a conversation.
const issuedPrefix = "conv_gw_"

// conversationID returns the id under which the client can continue after this call.
func conversationID(call *api.Call) string {
	// A chain of responses can branch, so it is no conversation.
	if call.ConversationID != "" || call.PreviousResponseID != "" || !call.Store {
		return call.ConversationID
	}
	return exchange.NewID(issuedPrefix)
}

// converse answers a call in the light of what went before, and remembers the exchange.
func (s *server) converse(ctx context.Context, call *api.Call, head api.Head, sink exchange.Sink) (exchange.Result, error) {
	if head.ConversationID != "" {
		release, ok := s.History.Claim(head.ConversationID)
		if !ok {
			return exchange.Result{}, apierror.ConversationBusy.At("conversation_id", "Another request is continuing this conversation.")
		}
		defer release()
	}
	if err := s.recall(call); err != nil {
		return exchange.Result{}, err
	}
	result, err := s.ask(ctx, call, sink)
	if err != nil {
		return result, err
	}
	said := history.Conversation{Instructions: call.Instructions, Items: slices.Concat(call.Items, result.Items)}
	if head.ConversationID != "" {
		s.History.Put(history.Key{ID: head.ConversationID}, said)
	}
	if call.Store && call.Chains {
		s.History.Put(history.Key{Response: true, ID: head.ID}, said)
	}
	return result, nil
}

// recall puts the earlier part of the conversation before the call's own items.
func (s *server) recall(call *api.Call) error {
	const lifetime = "The gateway keeps conversations in memory, and for a limited time."
	key := history.Key{Response: call.PreviousResponseID != "", ID: cmp.Or(call.PreviousResponseID, call.ConversationID)}
	past, found := s.History.Get(key)
	switch {
	case !found && key.Response:
		return apierror.ResponseNotFound.At("previous_response_id", "There is no response %.100q. %s", key.ID, lifetime)
	case !found && strings.HasPrefix(key.ID, issuedPrefix):
		return apierror.ConversationNotFound.At("conversation_id", "There is no conversation %.100q. %s", key.ID, lifetime)
	}
	call.Items = past.Then(call.Items)
	if call.KeepsInstructions && call.Instructions == nil {
		call.Instructions = past.Instructions
	}
	if len(call.Items) == 0 && len(call.Instructions) == 0 {
		return apierror.InvalidValue.At(call.InputParam, "There is nothing in %s for the model to answer.", call.InputParam)
	}
	return api.CheckCalls(call.InputParam, call.Items)
}
