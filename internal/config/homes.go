package config

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/yamlfile"
)

const (
	keyHomes   = "homes"
	agentCodex = "codex"
)

func homeKey(h Home) string { return keyHomes + "." + h.Agent + "." + h.Path }

func (l *loader) readHomes(list yamlfile.Node) error {
	l.c.origins[keyHomes] = l.originOf(list)
	l.c.Homes = nil
	for _, n := range list.Items() {
		h, err := l.readHome(n)
		if err == nil {
			err = l.addHome(h, l.originOf(n))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readHome reads a home's keys, or the short form that --codex-home takes.
func (l *loader) readHome(n yamlfile.Node) (h Home, err error) {
	if !n.IsScalar() {
		own := loader{c: &Config{origins: map[string]Origin{}}, env: l.env, base: l.base, source: l.source}
		err = own.readSection(n, "", fieldsOf(&h))
		return h, err
	}
	return yamlfile.Value(n, func(text string) (Home, error) {
		if strings.Contains(text, ",") {
			return h, errors.New("give each home a line of its own, or use the key path if the comma is part of it")
		}
		return l.parseHome(cmp.Or(text, n.Raw()))
	})
}

// parseHome reads [NAME=]DIR. An = after a slash belongs to the folder.
func (l *loader) parseHome(text string) (h Home, err error) {
	if name, dir, ok := strings.Cut(text, "="); ok && !strings.ContainsAny(name, `/\`) {
		h.Name, text = name, dir
	}
	h.Path, err = l.env.absolute(text, l.base)
	return h, err
}

// nameCodexHomes lets the flags, else CODEX_HOME, replace the file's Codex homes.
func (l *loader) nameCodexHomes(named []string) error {
	from, parse := Origin{FromFlag, "--codex-home"}, l.parseHome
	if len(named) == 0 {
		from, named = Origin{FromEnv, "CODEX_HOME"}, splitList(l.env.get("CODEX_HOME"))
		parse = func(text string) (h Home, err error) {
			h.Path, err = l.env.absolute(text, "")
			return h, err
		}
	}
	if len(named) == 0 {
		return nil
	}
	l.c.origins[keyHomes] = from
	inFile := l.c.Homes
	l.c.Homes = slices.DeleteFunc(slices.Clone(inFile), func(h Home) bool { return h.Agent == agentCodex })
	for _, text := range named {
		h, err := parse(text)
		if err != nil {
			return badValue(from, "the home", text, err.Error())
		}
		if i := slices.IndexFunc(inFile, func(f Home) bool { return f.Agent == agentCodex && f.Path == h.Path }); i >= 0 {
			h.Name, h.AssumeTier = cmp.Or(h.Name, inFile[i].Name), inFile[i].AssumeTier
		}
		if err := l.addHome(h, from); err != nil {
			return err
		}
	}
	if from.Source == FromEnv {
		l.c.HomesReplacedByEnv = slices.DeleteFunc(inFile, func(h Home) bool { return slices.Contains(l.c.Homes, h) })
	}
	return nil
}

func (l *loader) addHome(h Home, from Origin) error {
	h.Agent = cmp.Or(strings.ToLower(h.Agent), agentCodex)
	l.c.namesHomes = l.c.namesHomes || from.Source != FromEnv
	h.AssumeTier = strings.ToLower(h.AssumeTier)
	if h.AssumeTier != "" {
		h.AssumeTier = decode.Tier(h.AssumeTier) // Users copy it from config.toml.
	}
	switch {
	case h.Path == "":
		return badValue(from, "the home's path", "", "it must name a folder")
	case h.Name != "" && !isLabelValue(h.Name):
		return badValue(from, "the home's name", h.Name, labelValueRule)
	case h.AssumeTier != "" && !isLabelName(strings.ReplaceAll(h.AssumeTier, "-", "_")):
		return badValue(from, "assume_tier", h.AssumeTier, "it must name a tier, such as priority or flex")
	}
	for _, other := range l.c.Homes {
		switch {
		case other == h:
			return nil
		case other.Agent != h.Agent:
		case other.Path == h.Path:
			return badValue(from, "the home", h.Path, "that folder is already a home, with other settings")
		case h.Name != "" && other.Name == h.Name:
			return badValue(from, "the home's name", h.Name, "that is already the name of "+other.Path)
		}
	}
	l.c.Homes = append(l.c.Homes, h)
	l.c.origins[homeKey(h)] = from
	return nil
}
