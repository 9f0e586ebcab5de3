package pricing

import (
	"regexp"
	"strings"
	"testing"
)

func TestANewModelHasItsVendorsStandIn(t *testing.T) {
	for model, like := range map[string]string{
		"gpt-9-nova": "gpt-5", "openai/GPT-9": "gpt-5", "o9-mini": "gpt-5", "codex-next": "gpt-5",
		"us.anthropic.claude-epic-9-v1:0": "claude-opus-4", "models/gemini-9": "gemini-2.5-pro",
	} {
		if got := StandIn(model); got == "" || got != StandIn(like) {
			t.Errorf("%s stands in for %s, and %s for %s", got, model, StandIn(like), like)
		}
	}
	for _, model := range []string{"", "unknown", "gpt-oss:20b", "openai/gpt-oss-120b", "llama-4", "my-gpt-5", "olmo-3"} {
		if got := StandIn(model); got != "" {
			t.Errorf("%s stands in for %s", got, model)
		}
	}
}

func TestEachStandInIsTheNewestOfItsLine(t *testing.T) {
	table := Default()
	version := regexp.MustCompile(`\d+([.-]\d+)?`)
	// Versions compare as decimals: grok-4.20 came before grok-4.3.
	numbers := func(name string) string { return strings.ReplaceAll(version.FindString(name), "-", ".") }
	for _, m := range table.Models() {
		if StandIn(m.Name) == "" {
			t.Errorf("the vendor of %s is not in mainModels", m.Name)
		}
	}
	for _, main := range mainModels() {
		if _, priced := table.Rates(Query{Model: main.name, Time: table.Date()}); !priced {
			t.Errorf("%s has no price", main.name)
		}
		for _, m := range table.Models() {
			sameLine := version.ReplaceAllString(m.Name, "") == version.ReplaceAllString(main.name, "")
			if sameLine && numbers(m.Name) > numbers(main.name) {
				t.Errorf("%s is newer than %s; put it in mainModels", m.Name, main.name)
			}
		}
	}
}
