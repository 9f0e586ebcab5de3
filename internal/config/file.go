package config

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/text/human"
	"github.com/codex-exporter/codex-exporter/internal/text/yamlfile"
)

// readSection sets the fields whose keys begin with prefix. A key may be
// dotted, as the docs and the flags write it.
func (l *loader) readSection(section yamlfile.Node, prefix string, fields []field) error {
	return section.EachEntry(func(n yamlfile.Node) error {
		n.Key = prefix + n.Key
		return l.c.deferGatewayFault(n.Key, l.readEntry(n, prefix, fields))
	})
}

func (l *loader) readEntry(n yamlfile.Node, prefix string, fields []field) error {
	if f, ok := findField(fields, n.Key); ok {
		return l.readField(f, n)
	}
	if slices.ContainsFunc(fields, func(f field) bool { return strings.HasPrefix(f.key, n.Key+".") }) {
		return l.readSection(n, n.Key+".", fields)
	}
	return unknownKey(n, prefix, fields)
}

// unknownKey names the nearest key: one of the same name in another section,
// which is what wrong indentation gives, or else the nearest in this section.
func unknownKey(n yamlfile.Node, prefix string, fields []field) error {
	name := strings.TrimPrefix(n.Key, prefix)
	var near []string
	for _, f := range fields {
		if f.key == name || strings.HasSuffix(f.key, "."+name) {
			return n.Unknown([]string{f.key})
		}
		if rest, ok := strings.CutPrefix(f.key, prefix); ok {
			section, _, _ := strings.Cut(rest, ".")
			near = append(near, section, rest)
		}
	}
	return n.Unknown([]string{prefix + human.Nearest(name, near)})
}

// originOf returns the origin of a value in the file that is being read.
func (l *loader) originOf(n yamlfile.Node) Origin { return Origin{l.source, n.Place()} }

func (l *loader) readField(f field, n yamlfile.Node) error {
	from := l.originOf(n)
	if first, ok := l.c.origins[f.key]; ok && first.Source == l.source {
		return n.Errorf("%s is set twice, first at %s; keep one", f.key, first)
	}
	switch {
	case f.is("path") && n.Raw() == "~": // to YAML, no value at all
		return l.setText(f, "~", from)
	case n.Empty():
		return nil
	case f.key == keyHomes:
		return l.readHomes(n)
	case f.is("command"):
		return l.readCommand(f, n)
	case f.value.Kind() == reflect.Map:
		return l.readMap(f, n)
	case f.value.Kind() == reflect.Slice:
		return l.readList(f, n)
	}
	text, err := n.Text()
	if err != nil {
		return err
	}
	err = l.setText(f, text, from)
	if f.key == keyWebhook {
		// Its variable may be set only for the service, and must not switch guard off.
		l.c.Notify.fault = err
		return nil
	}
	return err
}

func (l *loader) readList(f field, list yamlfile.Node) error {
	l.c.origins[f.key] = l.originOf(list)
	f.value.SetZero()
	for _, n := range list.Items() {
		text, err := n.Text()
		if err == nil {
			err = l.appendText(f, text, l.originOf(n))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) readMap(f field, mapping yamlfile.Node) error {
	l.c.origins[f.key] = l.originOf(mapping)
	return mapping.EachEntry(func(n yamlfile.Node) error {
		text, err := n.Text()
		if err != nil {
			return err
		}
		err = l.setEntry(f, n.Key, text, l.originOf(n))
		if f.key == keyHeaders {
			// A header's variable may be set only for the service, so a fault stops only commands that push.
			l.c.otel.fault = cmp.Or(l.c.otel.fault, err)
			return nil
		}
		return err
	})
}
