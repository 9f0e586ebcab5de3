package config

import (
	"maps"
	"net/url"
	"slices"
	"strings"
)

// Source is a way to give a setting. A later one beats an earlier one.
type Source int

// The sources.
const (
	FromDefault Source = iota
	// FromSystem is the config file for all users, and FromFile the user's own.
	FromSystem
	FromFile
	FromEnv
	FromFlag
)

// Origin is where a value came from.
type Origin struct {
	Source Source
	// Place is "file:line", a variable's name, or a flag with its dashes.
	Place string
}

func (o Origin) String() string {
	if o.Source == FromDefault {
		return "default"
	}
	return o.Place
}

// InFile reports whether the value is from the system's config file or the user's.
func (o Origin) InFile() bool { return o.Source == FromSystem || o.Source == FromFile }

// MarshalText makes an Origin a string in JSON.
func (o Origin) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// Origin says where the setting with a dotted key, such as "otlp.endpoint", came
// from. A map's entries have keys of their own: "otlp.headers.Authorization".
func (c Config) Origin(key string) Origin { return c.origins[key] }

// Setting is a value in force, fit to be shown: secrets are masked.
type Setting struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Origin Origin `json:"origin"`
}

// Settings lists every setting, with a row for each home and each entry of a map.
func (c Config) Settings() []Setting {
	var settings []Setting
	for _, f := range fieldsOf(&c) {
		entries, _ := f.value.Interface().(map[string]string)
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			key := f.key + "." + name
			settings = append(settings, Setting{key, f.shown(entries[name]), c.Origin(key)})
		}
		if f.key == keyHomes {
			for _, h := range c.Homes {
				settings = append(settings, Setting{keyHomes, h.describe(), c.Origin(homeKey(h))})
			}
		} else if len(entries) == 0 {
			settings = append(settings, Setting{f.key, f.shown(f.text()), c.Origin(f.key)})
		}
	}
	return settings
}

func (h Home) describe() string {
	parts := []string{h.Path}
	if h.Agent != agentCodex {
		parts = append(parts, "agent="+h.Agent)
	}
	if h.Name != "" {
		parts = append(parts, "name="+h.Name)
	}
	if h.AssumeTier != "" {
		parts = append(parts, "assume_tier="+h.AssumeTier)
	}
	return strings.Join(parts, " ")
}

const mask = "xxxxx"

func (f field) shown(text string) string {
	switch {
	case text != "" && f.is("secret"):
		return mask
	case f.is("url"):
		return MaskURL(text)
	}
	return text
}

// MaskURL hides the parts of a URL that can hold a credential: user, password and query.
func MaskURL(text string) string {
	if !strings.ContainsAny(text, "@?") {
		return text
	}
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || strings.Contains(u.Path+u.Fragment, "@") {
		return mask
	}
	if u.User != nil {
		u.User = url.User(mask)
	}
	if u.RawQuery != "" {
		u.RawQuery = mask
	}
	return u.String()
}
