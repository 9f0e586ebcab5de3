package record

import "cmp"

// Scope is the instrumentation scope of the records in OTLP.
const Scope = "codex-exporter"

// conventional has the names that OpenTelemetry's conventions 1.41 give to fields. Any other field keeps its own.
var conventional = map[string]string{
	"model":                    "gen_ai.request.model",
	"session":                  "gen_ai.conversation.id",
	"input_tokens":             "gen_ai.usage.input_tokens",
	"output_tokens":            "gen_ai.usage.output_tokens",
	"cached_input_tokens":      "gen_ai.usage.cache_read.input_tokens",
	"cache_write_input_tokens": "gen_ai.usage.cache_creation.input_tokens",
	"reasoning_output_tokens":  "gen_ai.usage.reasoning.output_tokens",
	"repo":                     "vcs.repository.name",
	"branch":                   "vcs.ref.head.name",
}

// AttributeName is a field's name in OTLP.
func AttributeName(field string) string { return cmp.Or(conventional[field], field) }
