package hooks

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/tidwall/gjson"
)

func TestUninstallGivesBackTheUsersStatusLine(t *testing.T) {
	settings := []string{`{"model":"opus"}`}
	for _, theirs := range []string{"~/line.sh", `jq -r '.model.id' | cut -c1-9 -- && echo "$HOME"`, "npx ccusage statusline", "ccusage statusline", `'my line'`} {
		quoted, _ := json.Marshal(theirs)
		settings = append(settings, `{"a":1,"statusLine":{"type":"command","command":`+string(quoted)+`,"padding":2},"z":[]}`)
	}
	for _, before := range settings {
		f := &File{text: before}
		for _, program := range []string{"/opt/my tools/renamed", "/bin/codex-exporter"} {
			theirs, err := f.InstallStatusLine("linux", program, []string{"--config=/a -- b"})
			if want := gjson.Get(before, statusLineCommand).Str; err != nil || theirs != want {
				t.Errorf("installing over %s keeps %q: %v", before, theirs, err)
			}
		}
		if err := f.UninstallStatusLine(); err != nil || !sameJSON(f.text, before) {
			t.Errorf("%s became %s: %v", before, f.text, err)
		}
	}
	if _, err := (&File{text: `{"statusLine":"text"}`}).InstallStatusLine("linux", "x", nil); err == nil {
		t.Error("a status line of another form was replaced")
	}
}

func sameJSON(a, b string) bool {
	var x, y any
	return json.Unmarshal([]byte(a), &x) == nil && json.Unmarshal([]byte(b), &y) == nil && reflect.DeepEqual(x, y)
}
