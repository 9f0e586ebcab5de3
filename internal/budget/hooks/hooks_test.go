package hooks

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

var ourCommand = Command("linux", "/opt/it's here/ce", "codex", []string{"--config=/a b/c.yaml"})

func edit(t testing.TB, path string, change func(*File) error) string {
	t.Helper()
	f, err := Read(path)
	if err == nil {
		err = errors.Join(change(f), f.Save())
	}
	if err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(path)
	return string(text)
}

func install(f *File) error { return f.Install("codex", ourCommand) }

const theirs = `{
	"zeta": 12345678901234567890.0,
	"hooks": {
		"Stop": [],
		"PreToolUse": [
			{
				"matcher": "<Bash>",
				"hooks": [
					{
						"type": "command",
						"command": "check && codex-exporter guard",
						"later": true
					}
				]
			}
		]
	},
	"alpha": "\u00e9"
}
`

func TestUninstallGivesBackWhatWasThere(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "dotfile"), filepath.Join(dir, "hooks.json")
	if err := os.WriteFile(target, []byte(theirs), 0o640); err != nil {
		t.Fatal(err)
	}
	if os.Symlink(target, link) != nil {
		link = target // Windows may not allow links.
	}
	before, _ := os.Stat(target)
	installed := edit(t, link, install)
	if again := edit(t, link, install); again != installed {
		t.Errorf("a second install gives %s", again)
	}
	f, _ := Read(target)
	if got := f.Ours(); len(got) != 5 || got[0].Event != "PreToolUse" || got[0].Group != 1 || got[0].Program != "/opt/it's here/ce" {
		t.Errorf("got %v in %s", got, installed)
	}
	if got := edit(t, link, (*File).Uninstall); got != theirs {
		t.Errorf("got %s", got)
	}
	if after, _ := os.Stat(target); after.Mode() != before.Mode() {
		t.Errorf("the mode is %v, and was %v", after.Mode(), before.Mode())
	}
}

func TestAHookWrittenByHandIsUpdatedInItsPlace(t *testing.T) {
	path := filepath.Join(t.TempDir(), "hooks.json")
	_ = os.WriteFile(path, []byte("\ufeff"+`{"hooks":{"PreToolUse":[{"hooks":[{"command":"codex-exporter guard --config x"},{"command":"theirs"}]}]}}`), 0o600)
	if got := gjson.Get(edit(t, path, install), "hooks.PreToolUse.0.hooks.#.command").Array(); len(got) != 2 || got[0].Str != ourCommand.Command {
		t.Errorf("got %v", got)
	}
	if got := strings.Join(strings.Fields(edit(t, path, (*File).Uninstall)), ""); got != `{"hooks":{"PreToolUse":[{"hooks":[{"command":"theirs"}]}]}}` {
		t.Errorf("got %s", got)
	}
}

func TestWhichCommandsAreOurs(t *testing.T) {
	for command, want := range map[string]bool{
		ourCommand.Command: true,
		Command("windows", `C:\Program Files\codex-exporter.exe`, "codex", []string{`--config=C:\it's\c.yaml`}).Command: true,
		`"/a b/codex-exporter" guard`:   true,
		"codex-exporter guard status":   false,
		"codex-exporter guard | tee x":  false,
		"codex-exporter guard -x; rm y": false,
		"codex-exporter status --check": false,
		"other-tool guard":              false,
	} {
		if _, got := programOf(command); got != want {
			t.Errorf("%s: ours is %v", command, got)
		}
	}
}

func TestOnWindowsClaudeCodeStartsAnAwkwardPathWithNoShell(t *testing.T) {
	if got := Command("windows", `C:\bin\codex-exporter.exe`, "claude", nil); got.Command != "C:/bin/codex-exporter.exe guard --for=claude" || got.Args != nil {
		t.Errorf("a plain path gives %+v", got)
	}
	for _, program := range []string{`C:\Program Files\codex-exporter.exe`, `C:\Users\Zoë\codex-exporter.exe`} {
		path := filepath.Join(t.TempDir(), "settings.json")
		_ = os.WriteFile(path, []byte(`{"hooks":{"PreToolUse":[{"hooks":[{"command":"& 'C:/a b/codex-exporter.exe' guard --for=claude"}]}]}}`), 0o600)
		text := edit(t, path, func(f *File) error { return f.Install("claude", Command("windows", program, "claude", nil)) })
		for _, event := range []string{"PreToolUse", "UserPromptSubmit"} {
			hook := gjson.Get(text, "hooks."+event+".0.hooks.0")
			if hook.Get("command").Str != program || hook.Get("args|@ugly").Raw != `["guard","--for=claude"]` {
				t.Errorf("%s has %s", event, hook)
			}
		}
		if left := edit(t, path, (*File).Uninstall); left != "" {
			t.Errorf("uninstall leaves %s", left)
		}
	}
}

func TestAFileThatIsNotUnderstoodIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "hooks.json")
	for text, cause := range map[string]string{
		"{\n// mine\n}": "hooks.json:2", "[]": "the form", `{"hooks":[]}`: "the form", `{"hooks":{"PreToolUse":{}}}`: "must be a list", `{"a":`: "hooks.json:1",
	} {
		_ = os.WriteFile(path, []byte(text), 0o600)
		if _, err := Read(path); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func FuzzInstallAndUninstall(f *testing.F) {
	for _, seed := range []string{theirs, "", "{}", `{"hooks":null}`, `{"hooks":{"PreToolUse":null}}`, `{"hooks":{"PreToolUse":[1,{"hooks":{"command":"codex-exporter guard"}}]}}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		path := filepath.Join(t.TempDir(), "hooks.json")
		_ = os.WriteFile(path, []byte(text), 0o600)
		if _, err := Read(path); err != nil {
			return
		}
		edit(t, path, install)
		if file, err := Read(path); err != nil || len(file.Ours()) < len(codexEvents) {
			t.Fatalf("not installed in %s: %v", file.text, err)
		}
		edit(t, path, (*File).Uninstall)
		if file, err := Read(path); err != nil || len(file.Ours()) > 0 {
			t.Fatalf("still installed in %s: %v", file.text, err)
		}
	})
}
