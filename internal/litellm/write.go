package litellm

import (
	"io"
	"strconv"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/codex-exporter/codex-exporter/internal/text/yamlfile"
	"github.com/codex-exporter/codex-exporter/pricing"
)

// plain is a scalar that is written without quotes.
type plain string

func (p plain) MarshalYAML() (any, error) {
	return yaml.Node{Kind: yaml.ScalarNode, Value: string(p)}, nil
}

type fileYAML struct {
	Date        plain                    `yaml:"date"`
	Multipliers map[string]float64       `yaml:"tier_multipliers,omitempty"`
	Models      map[string]modelYAML     `yaml:"models"`
	Sections    map[string]yamlfile.Node `yaml:",inline"`
}

type modelYAML struct {
	Only    periodYAML   `yaml:",inline"`
	Periods []periodYAML `yaml:"periods,omitempty"`
}

type periodYAML struct {
	From     plain               `yaml:"from,omitempty"`
	Source   string              `yaml:"source,omitempty"`
	Note     string              `yaml:"note,omitempty"`
	PricedAs string              `yaml:"priced_as,omitempty"`
	Standard tierYAML            `yaml:",inline"`
	Tiers    map[string]tierYAML `yaml:"tiers,omitempty"`
}

type tierYAML struct {
	Estimate       bool      `yaml:"estimate,omitempty"`
	Above          int64     `yaml:"above_input_tokens,omitempty"`
	Input          plain     `yaml:"input_cost_per_mtoken,omitempty"`
	CachedInput    plain     `yaml:"cached_input_cost_per_mtoken,omitempty"`
	CacheWrite     plain     `yaml:"cache_write_cost_per_mtoken,omitempty"`
	CacheWriteLong plain     `yaml:"cache_write_long_cost_per_mtoken,omitempty"`
	Output         plain     `yaml:"output_cost_per_mtoken,omitempty"`
	LongContext    *tierYAML `yaml:"long_context,omitempty"`
}

// Write prints the overlay as a price file.
func (o *Overlay) Write(w io.Writer) error {
	file := fileYAML{Date: plain(o.today.Format(time.DateOnly)), Multipliers: o.multipliers, Models: map[string]modelYAML{}, Sections: o.sections}
	for _, m := range o.models {
		var entry modelYAML
		for _, p := range m.Periods {
			entry.Periods = append(entry.Periods, periodOf(p))
		}
		if len(entry.Periods) == 1 {
			entry = modelYAML{Only: entry.Periods[0]}
		}
		file.Models[m.Name] = entry
	}
	if _, err := io.WriteString(w, "# A price overlay for codex-exporter, in US dollars per million tokens.\n"); err != nil {
		return err
	}
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	if err := encoder.Encode(file); err != nil {
		return err
	}
	return encoder.Close()
}

func periodOf(p pricing.Period) periodYAML {
	y := periodYAML{Source: p.Source, Note: p.Note, PricedAs: p.PricedAs, Tiers: map[string]tierYAML{}}
	if !p.From.IsZero() {
		y.From = plain(p.From.Format(time.DateOnly))
	}
	for name, t := range p.Tiers {
		tier := ratesOf(t.Rates)
		tier.Estimate = t.Rates.Estimate
		if t.Above > 0 {
			tier.LongContext = new(ratesOf(t.LongContext))
			tier.LongContext.Above = t.Above
		}
		if name == pricing.Standard {
			y.Standard = tier
		} else {
			y.Tiers[name] = tier
		}
	}
	y.Standard.Estimate = p.Estimate
	return y
}

func ratesOf(r pricing.Rates) tierYAML {
	unless := func(rate, implied int64) plain {
		if rate == implied {
			return ""
		}
		return plain(strconv.FormatFloat(pricing.NanoUSD(rate).USD(), 'f', -1, 64))
	}
	return tierYAML{
		Input:          unless(r.Input, -1),
		CachedInput:    unless(r.CachedInput, r.Input),
		CacheWrite:     unless(r.CacheWrite, r.Input),
		CacheWriteLong: unless(r.CacheWriteLong, r.CacheWrite),
		Output:         unless(r.Output, -1),
	}
}
