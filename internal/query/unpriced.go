package query

import (
	"strings"
	"unicode"

	"github.com/codex-exporter/codex-exporter/pricing"
)

// UnpricedModels names the models of a Sum that have no price, in a fixed size: the first few by name.
type UnpricedModels [4]string

func (u *UnpricedModels) add(model string) {
	for i := range u {
		switch {
		case model == "" || model == u[i]:
			return
		case u[i] == "" || model < u[i]:
			u[i], model = model, u[i]
		}
	}
}

func (u *UnpricedModels) merge(other *UnpricedModels) {
	for i := 0; i < len(other) && other[i] != ""; i++ {
		u.add(other[i])
	}
}

// Names lists the models for a message. If there may be more than it holds, the last is "others".
func (u UnpricedModels) Names() (names []string) {
	for _, name := range u {
		if name != "" {
			names = append(names, inert(name))
		}
	}
	if len(names) == len(u) {
		names[len(names)-1] = "others"
	}
	return names
}

// inert replaces what no model's name has, since the name is from a log and the message may be read as Markdown.
func inert(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-._/:@ ", r) {
			return r
		}
		return '?'
	}, name)
}

// PriceAdvice is the sentence that names the unpriced models and the command that may price them. It is empty if all is priced.
func (s Sum) PriceAdvice() string {
	if s.Unpriced == 0 {
		return ""
	}
	return pricing.Advice(s.UnpricedModels.Names()...)
}
