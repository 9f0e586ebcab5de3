package pricing

import (
	"strings"
	"sync"

	"github.com/codex-exporter/codex-exporter/internal/text/yamlfile"
)

// Layer is a price file that lies over the built-in table.
type Layer struct {
	// Name stands for the file in errors and in Model.Place.
	Name string
	Text []byte
	// Imported marks a list that this program has converted from another format, and has checked.
	// It has thousands of entries, so each is read only when it is needed.
	Imported bool
}

// Layered returns the built-in table with each layer laid over the ones before it.
func Layered(layers ...Layer) (*Table, error) {
	t := Default()
	for _, layer := range layers {
		lay := t.layFile
		if layer.Imported {
			lay = t.layImported
		}
		if err := lay(layer.Name, string(layer.Text)); err != nil {
			return nil, err
		}
		t.addToDigest(string(layer.Text))
	}
	return t, nil
}

func (t *Table) layFile(name, text string) error {
	root, err := yamlfile.Parse(name, []byte(text))
	if err != nil {
		return err
	}
	return t.overlay(root)
}

// layImported cuts the list apart by its indentation, as Default does.
func (t *Table) layImported(name, text string) error {
	head, body, _ := strings.Cut(text, modelsHeading)
	f, err := parseFile(name, head)
	if err != nil {
		return err
	}
	// A list from before this release's table may only add the models that the table lacks.
	var newer *Table
	if f.date.Before(t.date) {
		newer = Default()
	} else {
		t.date = f.date
	}
	for end := len(body); ; {
		start := lastEntry(body[:end])
		if start < 0 {
			return nil
		}
		t.putImported(name, body[start:end], newer)
		end = start
	}
}

// putImported leaves the entry out if the newer table, which may be nil, prices its model.
func (t *Table) putImported(listName, entry string, newer *Table) {
	name, _, _ := strings.Cut(strings.TrimSpace(entry), ":\n")
	read := sync.OnceValue(func() *Model {
		f, err := parseFile(listName, modelsHeading+entry)
		if err != nil || len(f.entries) != 1 {
			// The list was checked when it was stored. If a later release refuses an entry, that model is unpriced.
			return &Model{Name: name, Place: listName, Periods: []Period{{From: never}}}
		}
		f.entries[0].model.Place = listName
		return f.entries[0].model
	})
	if strings.ContainsAny(name, `"' `) { // YAML has quoted the name.
		name = read().Name
	}
	if newer != nil {
		if m, _ := newer.find(name); m != nil {
			return
		}
	}
	if _, known := t.byLowerCase[lowerCase(name)]; known {
		t.replace(read())
		return
	}
	t.put(name, read)
}

func parseFile(name, text string) (file, error) {
	root, err := yamlfile.Parse(name, []byte(text))
	if err != nil {
		return file{}, err
	}
	return readFile(root)
}
