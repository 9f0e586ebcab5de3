package service

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

// odd has every character that one of the three formats gives a meaning.
const odd = `a b"c'd\e$HOME%h%PATH%<&>;é😀\`

func oddSpec() Spec {
	return Spec{Program: "/opt/R&D 100%/codex-exporter", Args: []string{"serve", "--state-dir=/" + odd}, Env: []Var{{"CODEX_HOME", "/" + odd}}}
}

// fakeManager records commands. Like launchd, it knows a job only once that is loaded.
type fakeManager struct {
	commands []string
	loaded   bool
	output   string
	err      error
}

func (m *fakeManager) run(_ context.Context, program string, args ...string) (string, error) {
	switch args[0] {
	case "print":
		if !m.loaded {
			return "", errors.New("no such service")
		}
		return m.output, nil
	case "bootstrap", "bootout":
		m.loaded = args[0] == "bootstrap"
	}
	m.commands = append(m.commands, program+" "+strings.Join(args, " "))
	return m.output, m.err
}

func newService(t *testing.T, system string) (Service, *fakeManager, string) {
	t.Helper()
	fake, home := &fakeManager{}, t.TempDir()
	user := map[string]string{"darwin": "501", "windows": `R&D\user`}[system]
	service, err := New(Host{OS: system, Home: home, User: user, Getenv: func(string) string { return "" }, Run: fake.run})
	must(t, err)
	return service, fake, home
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func installed(t *testing.T, service Service, spec Spec) []byte {
	t.Helper()
	must(t, service.Install(t.Context(), spec))
	content, err := os.ReadFile(service.Path())
	must(t, err)
	return content
}

func TestInstallTwiceThenUninstall(t *testing.T) {
	tests := map[string]struct {
		path, running, stopped string
		commands               []string
	}{
		"linux": {".config/systemd/user/codex-exporter.service", "running\n", "auto-restart\n", []string{
			"systemctl --user daemon-reload", "systemctl --user enable FILE", "systemctl --user restart codex-exporter.service",
			"systemctl --user daemon-reload", "systemctl --user enable FILE", "systemctl --user restart codex-exporter.service",
			"systemctl --user stop codex-exporter.service", "systemctl --user disable codex-exporter.service",
		}},
		"darwin": {"Library/LaunchAgents/io.github.codex-exporter.plist", "job = {\n\tstate = running\n}", "job = {\n\tstate = not running\n}", []string{
			"launchctl enable gui/501/io.github.codex-exporter", "launchctl bootstrap gui/501 FILE",
			"launchctl bootout gui/501/io.github.codex-exporter",
			"launchctl enable gui/501/io.github.codex-exporter", "launchctl bootstrap gui/501 FILE",
			"launchctl bootout gui/501/io.github.codex-exporter",
		}},
		"windows": {"AppData/Local/codex-exporter/task.xml", "Running\r\n", "Ready\r\n", []string{
			"schtasks /Create /TN codex-exporter-R&D-user /XML FILE /F", "schtasks /Run /TN codex-exporter-R&D-user",
			"schtasks /Create /TN codex-exporter-R&D-user /XML FILE /F", "schtasks /Run /TN codex-exporter-R&D-user",
			"schtasks /End /TN codex-exporter-R&D-user", "schtasks /Delete /TN codex-exporter-R&D-user /F",
		}},
	}
	for system, test := range tests {
		t.Run(system, func(t *testing.T) {
			service, fake, home := newService(t, system)
			path := filepath.Join(home, test.path)
			installed(t, service, Spec{Program: "/old"})
			installed(t, service, oddSpec())
			info, err := os.Stat(path)
			must(t, err)
			if runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
				t.Errorf("the definition has mode %v, and may hold a token", info.Mode())
			}

			changes := len(fake.commands)
			for output, want := range map[string]bool{test.running: true, test.stopped: false} {
				fake.output = output
				status, err := service.Status(t.Context())
				must(t, err)
				equal(t, "running after "+output, status.Running, want)
			}
			fake.commands = fake.commands[:changes]

			must(t, service.Uninstall(t.Context()))
			equal(t, "commands", strings.ReplaceAll(strings.Join(fake.commands, "\n"), path, "FILE"), strings.Join(test.commands, "\n"))
			if left, _ := os.ReadDir(filepath.Dir(path)); len(left) != 0 {
				t.Errorf("left behind: %v", left)
			}
			if _, err := service.Status(t.Context()); !errors.Is(err, ErrNotInstalled) {
				t.Errorf("status after uninstall: %v", err)
			}
		})
	}
}

func TestAFailedInstallCanBeUndone(t *testing.T) {
	service, fake, _ := newService(t, "linux")
	fake.err = errors.New("no bus")
	if err := service.Install(t.Context(), oddSpec()); !errors.Is(err, fake.err) || !strings.Contains(err.Error(), service.Path()) {
		t.Errorf("install: %v, want the cause and the file", err)
	}
	if err := service.Uninstall(t.Context()); !errors.Is(err, fake.err) {
		t.Errorf("uninstall: %v, want the cause", err)
	}
	if err := service.Uninstall(t.Context()); !errors.Is(err, ErrNotInstalled) {
		t.Errorf("second uninstall: %v", err)
	}
}

func TestTextThatNoDefinitionHoldsLeavesTheServiceAsItWas(t *testing.T) {
	service, _, _ := newService(t, "linux")
	before := installed(t, service, oddSpec())
	for _, spec := range []Spec{
		{Program: "/bin/\xff"},
		{Args: []string{"two\nlines"}},
		{Env: []Var{{"OTEL_EXPORTER_OTLP_HEADERS", "token\n"}}},
	} {
		if err := service.Install(t.Context(), spec); err == nil || strings.Contains(err.Error(), "token") {
			t.Errorf("%q: %v, want an error that shows no value of a variable", spec, err)
		}
	}
	after, err := os.ReadFile(service.Path())
	must(t, err)
	equal(t, "the unit", string(after), string(before))
}

func TestUnitQuoting(t *testing.T) {
	service, _, _ := newService(t, "linux")
	unit := string(installed(t, service, oddSpec())) + string(installed(t, service, Spec{Program: "/it's/x", Args: []string{""}}))
	for _, line := range []string{
		`ExecStart="/opt/R&D 100%%/codex-exporter" serve "--state-dir=/a b\"c'd\\e$$HOME%%h%%PATH%%<&>;é😀\\"`,
		`Environment="CODEX_HOME=/a b\"c'd\\e$HOME%%h%%PATH%%<&>;é😀\\"`,
		`ExecStart=/bin/sh -c "exec \"$$0\" \"$$@\"" "/it's/x" ""`,
	} {
		if !strings.Contains(unit, "\n"+line+"\n") {
			t.Errorf("no line %s in\n%s", line, unit)
		}
	}
}

func TestThePropertyListParsesBack(t *testing.T) {
	service, _, home := newService(t, "darwin")
	type dict struct {
		Keys    []string `xml:"key"`
		Strings []string `xml:"string"`
		Array   []string `xml:"array>string"`
		True    []string `xml:"true"`
		False   []string `xml:"false"`
		Dicts   []dict   `xml:"dict"`
	}
	var plist dict
	must(t, xml.Unmarshal(installed(t, service, oddSpec()), &plist))
	equal(t, "the property list", plist.Dicts, []dict{{
		Keys:    []string{"Label", "ProgramArguments", "EnvironmentVariables", "RunAtLoad", "MaterializeDatalessFiles", "KeepAlive", "StandardErrorPath"},
		Strings: []string{"io.github.codex-exporter", filepath.Join(home, "Library", "Logs", "codex-exporter.log")},
		Array:   []string{"/opt/R&D 100%/codex-exporter", "serve", "--state-dir=/" + odd},
		True:    []string{"", ""},
		Dicts: []dict{
			{Keys: []string{"CODEX_HOME"}, Strings: []string{"/" + odd}},
			{Keys: []string{"SuccessfulExit"}, False: []string{""}},
		},
	}})
}

func TestTheTaskParsesBack(t *testing.T) {
	service, _, home := newService(t, "windows")
	spec := oddSpec()
	spec.Program = `C:\R&D é\codex-exporter.exe`
	text, err := unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Bytes(installed(t, service, spec))
	must(t, err)
	type task struct {
		Trigger   string `xml:"Triggers>LogonTrigger>UserId"`
		Principal string `xml:"Principals>Principal>UserId"`
		TimeLimit string `xml:"Settings>ExecutionTimeLimit"`
		Command   string `xml:"Actions>Exec>Command"`
		Arguments string `xml:"Actions>Exec>Arguments"`
	}
	var got task
	must(t, xml.NewDecoder(bytes.NewReader(text)).Decode(&got))
	dir := filepath.Join(home, "AppData", "Local", "codex-exporter")
	path := filepath.Join(dir, "service.json")
	equal(t, "the task", got, task{`R&D\user`, `R&D\user`, "PT0S", `"C:\R&D é\codex-exporter.exe"`, `service run "` + path + `"`})

	launch, err := ReadLaunch(path)
	must(t, err)
	equal(t, "the launch", launch, Launch{Args: spec.Args, Env: spec.Env, Log: filepath.Join(dir, "service.log")})
}
