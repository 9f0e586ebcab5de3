package pricing

import (
	_ "embed" // for the built-in table
	"fmt"
	"strings"
	"sync"
)

//go:embed prices.yaml
var builtIn string

const (
	creditsHeading = "\ncredits:"
	modelsHeading  = "\nmodels:"
)

// Default returns the built-in table.
func Default() *Table {
	// Parsing every entry would take a good part of a report's time, and few
	// are ever used. So the text is only cut apart here, by its indentation.
	head, body, _ := strings.Cut(builtIn, modelsHeading)
	head, credits, _ := strings.Cut(head, creditsHeading)
	f := readBuiltIn(head)
	t := newTable()
	t.date = f.date
	t.multipliers = f.multipliers
	t.addToDigest(builtIn)
	mustBeSound(t.surcharges.read(*f.surcharges))
	t.rateCard = sync.OnceValue(func() rateCard {
		card := rateCard{}
		for _, n := range readBuiltIn(creditsHeading + credits).credits {
			mustBeSound(card.add(n.Key, n))
		}
		return card
	})
	for end := len(body); ; {
		start := lastEntry(body[:end])
		if start < 0 {
			return t
		}
		text := body[start:end]
		name, _, _ := strings.Cut(strings.TrimSpace(text), ":")
		t.put(name, sync.OnceValue(func() *Model {
			m := readBuiltIn(modelsHeading + text).entries[0].model
			m.Place = ""
			return m
		}))
		end = start
	}
}

// lastEntry finds the last line that has a key after two spaces.
func lastEntry(text string) int {
	for {
		i := strings.LastIndex(text, "\n  ")
		if i < 0 || text[i+3] != ' ' && text[i+3] != '#' {
			return i
		}
		text = text[:i]
	}
}

func readBuiltIn(text string) file {
	f, err := parseFile("prices.yaml", text)
	mustBeSound(err)
	return f
}

func mustBeSound(err error) {
	if err != nil {
		panic(fmt.Sprintf("pricing: the built-in table is broken: %v", err))
	}
}
