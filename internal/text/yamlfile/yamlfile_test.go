package yamlfile

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// flatten reads every scalar of a text.
func flatten(text string) (string, error) {
	root, err := Parse("f.yaml", []byte(text))
	if err != nil {
		return "", err
	}
	var out []string
	var walk func(Node) error
	walk = func(n Node) error {
		if n.IsScalar() {
			s, err := n.Text()
			out = append(out, fmt.Sprintf("%d:%s=%s", n.Line(), n.Key, s))
			return err
		}
		children := n.Items()
		if !n.IsList() {
			if children, err = n.Entries(); err != nil {
				return err
			}
		}
		for _, child := range children {
			if err := walk(child); err != nil {
				return err
			}
		}
		return nil
	}
	err = walk(root)
	return strings.Join(out, " "), err
}

func TestSavedFormsReadAlike(t *testing.T) {
	const plain = "a:\n  b: é 1\nc: [x]\n"
	forms := []string{
		plain, "\uFEFF" + plain, plain + "---\n", plain + "...\n", strings.TrimSpace(plain),
		strings.ReplaceAll(plain, "\n", "\r\n"), strings.ReplaceAll(plain, "\n", "\r"),
		"a:\n  \"b\":\t' é 1 '\nc: [x]",
	}
	for _, e := range []encoding.Encoding{
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		form, err := e.NewEncoder().String(plain)
		if err != nil {
			t.Fatal(err)
		}
		forms = append(forms, form)
	}
	for _, form := range forms {
		if got, err := flatten(form); err != nil || got != "2:b=é 1 3:c=x" {
			t.Errorf("%q: %s, %v", form, got, err)
		}
	}
}

func TestJoinersInsideEmojiAreText(t *testing.T) {
	if got, err := flatten("a: 👩\u200d💻"); err != nil || got != "1:a=👩\u200d💻" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAQuotedPathKeepsItsNoBreakSpace(t *testing.T) {
	const path = "/home/My\u00a0Files"
	got, err := flatten(`a: "` + path + `"` + "\nb: '" + path + "' # and\u00a0here")
	if want := "1:a=" + path + " 2:b=" + path; err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestOwnKeysBeatMergedOnes(t *testing.T) {
	got, err := flatten("a: &a {x: 1, y: 2}\nb:\n  <<: *a\n  y: 3")
	if want := "1:x=1 1:y=2 4:y=3 1:x=1"; err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestFaultsNameLineAndCause(t *testing.T) {
	bomb := "a0: &a0 [x]\n"
	for i := range 10 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 10))
	}
	for text, want := range map[string]string{
		"a:\n  b: 1\n\tc: 2":                      ":3: this line is indented with a tab",
		"a:\r\n\tb: 1\r\n":                        ":2: this line is indented with a tab",
		"a:\n\u00a0\u00a0b: 1":                    ":2: this line holds a no-break space",
		"a:\n  b: 1\n \u00a0c: 2":                 ":3: this line holds a no-break space",
		"a: 1\nb:\n\u00a0 - x\nc: 2":              ":3: this line holds a no-break space",
		"a: 1\nb:\u00a02\nc: 3":                   ":2: this line holds a no-break space",
		"a: 1\nb: x\u00a0# note":                  ":2: this line holds a no-break space",
		"a: 1\nb: \"C:\\_work\"":                  ":2: b: a backslash in double quotes",
		"a: 1\nb: 2\na: 3":                        ":3: a is set twice, first on line 1",
		"a: 1\n---\nb: 2":                         ":3: a second document",
		"a: 1\nb: {c: 1,25}":                      ":2: between { and } a comma ends the value",
		"a: 1\nb: \"C:\\Users\"":                  ":2: a backslash in double quotes",
		"a: 1\nb: \"C:\\temp\\new\"":              ":2: b: a backslash in double quotes",
		"a: 1\nb: “x”":                            ":2: b is in typographic quotes",
		"a: 1\nb: caf\xe9":                        ":2: this line is not UTF-8; save the file as UTF-8",
		"a: 1\r# caf\xe9\rb: 2":                   ":2: this line is not UTF-8; save the file as UTF-8",
		"a\x00:\x00 \x001\x00":                    ":1: this line holds a control character; is this a text file, saved as UTF-8?",
		"a: 1\n\uFEFFb: 2":                        ":2: a key holds the invisible character U+FEFF",
		"a: 1\nb: 'x\nc: 2\nd: 3\n":               ":2: found unexpected end of stream",
		"a: 1\nb: [x\n\nc: 2\n":                   ":1: did not find expected ',' or ']'",
		"a: 1\nb: [\n":                            ":2: did not find expected node content",
		"a: 1\nb\n\n# note\nc: 2":                 ":2: could not find expected ':'",
		"a: 1\nb: 2\n  c: 3\nd: 4":                ":3: mapping values are not allowed",
		"z: 0\na:\n  b:\n    c: 1\n   d: 2\ne: 3": ":2: did not find expected key",
		"a: 1\nb\u200b: 1":                        ":2: a key holds the invisible character U+200B",
		"a: 1\nb: \x01":                           ":2: this line holds a control character",
		"a: 1\nb: *_total":                        ": unknown anchor '_total' referenced; put a value",
		"a: 1\nb: !secret x":                      ":2: b begins with !",
		"a: 1\nb: !secret":                        ":2: b begins with !",
		"a:\n  b: 1\n  c: 2\n d: 3\ne: ":          ":3: did not find expected key",
		"```yaml\na: 1\n```":                      ":1: this line is a Markdown code fence",
		"a: &a [*a]":                              ": its aliases",
		bomb:                                      ": its aliases",
	} {
		if got, err := flatten(text); err == nil || !strings.HasPrefix(err.Error(), "f.yaml"+want) {
			t.Errorf("%q: %.80s, %v\nwant %s", text, got, err, want)
		}
	}
}
