package config

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
)

type vars = map[string]string

func abs(path string) string {
	path, _ = filepath.Abs(path)
	return path
}

func testEnv(v vars) Env {
	return Env{Home: abs("/no/such/ada"), GOOS: "linux", Getenv: func(name string) string { return v[name] }}
}

func load(t testing.TB, v vars, args ...string) (Config, error) {
	t.Helper()
	var flags Flags
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.Register(set)
	flags.Bind(set, "listen", "listen", "")
	if err := set.Parse(args); err != nil {
		t.Fatal(err)
	}
	return Load(flags, testEnv(v))
}

func save(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFlagBeatsEnvironmentBeatsFileBeatsDefault(t *testing.T) {
	file := save(t, "# mine\nlisten: ':1'\n")
	env := vars{"CODEX_EXPORTER_LISTEN": ":2"}
	for _, tc := range []struct {
		env          vars
		args         []string
		want, origin string
	}{
		{nil, nil, "127.0.0.1:19464", "default"},
		{nil, []string{"--config", file}, ":1", file + ":2"},
		{vars{"CODEX_EXPORTER_CONFIG": file}, nil, ":1", file + ":2"},
		{vars{"CODEX_EXPORTER_LISTEN": ""}, []string{"--config", file}, ":1", file + ":2"},
		{env, []string{"--config", file}, ":2", "CODEX_EXPORTER_LISTEN"},
		{env, []string{"--config", file, "--listen", ":3"}, ":3", "--listen"},
	} {
		c, err := load(t, tc.env, tc.args...)
		if err != nil || c.Listen != tc.want || c.Origin("listen").String() != tc.origin {
			t.Errorf("%v %v: %q from %s, %v; want %q from %s", tc.env, tc.args, c.Listen, c.Origin("listen"), err, tc.want, tc.origin)
		}
	}
}

func TestValuesAsPeopleWriteThem(t *testing.T) {
	file := save(t, `
agents: Codex, claude
state_dir: ~/state
prices: sub/prices.yaml
timezone: America/New York
week_start: Sun
listen: OFF
sweep_interval: 1m 30s
web.config_file: ${ETC}/web.yaml
labels: {project: off, constant: {floor: 010, team: a}}
metrics:
  sessions: "010"
  max_label_values: 10,000
  gen_ai: Yes
  disable: codex_usage_tool_*
budgets:
  day: 12,50
  week: $100
  month: "$1,200.00"
otlp:
  headers: {Authorization: "Bearer ${TOKEN}"}
log:
`)
	c, err := load(t, vars{"ETC": abs("/etc"), "TOKEN": "s3cret", "CODEX_EXPORTER_LABELS_CONSTANT": "site=x, team=b"}, "--config", file, "--label", "team=c,d")
	if err != nil {
		t.Fatal(err)
	}
	got := []any{c.Agents, c.StateDir, c.Prices, c.Timezone.String(), c.WeekStart.Weekday, c.Listen, c.SweepInterval,
		c.Web.ConfigFile, c.Labels, c.Metrics.Sessions, c.Metrics.MaxLabelValues, c.Metrics.GenAI, c.Metrics.Disable, c.Budgets, c.OTLP.Headers, c.Log.Level}
	want := []any{[]string{"codex", "claude"}, abs("/no/such/ada/state"), filepath.Join(filepath.Dir(file), "sub", "prices.yaml"),
		"America/New_York", time.Sunday, "off", 90 * time.Second, abs("/etc/web.yaml"),
		Labels{Project: ProjectOff, Constant: vars{"floor": "010", "site": "x", "team": "c,d"}}, 10, 10000, true, []string{"codex_usage_tool_*"},
		Budgets{Day: 12.5, Week: 100, Month: 1200}, vars{"Authorization": "Bearer s3cret"}, "info"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestNamedCodexHomesReplaceOnlyTheFilesCodexHomes(t *testing.T) {
	file := save(t, `
homes:
  - ~/.codex
  - {path: ~/work/, name: job, assume_tier: Fast}
  - {path: ~/*/claude, agent: claude}
`)
	codex := Home{Path: abs("/no/such/ada/.codex"), Agent: "codex"}
	work := Home{Path: abs("/no/such/ada/work"), Agent: "codex", Name: "job", AssumeTier: "priority"}
	claude := Home{Path: abs("/no/such/ada/*/claude"), Agent: "claude"}
	renamed := work
	renamed.Name = "w"
	for _, tc := range []struct {
		env  string
		args []string
		want []Home
	}{
		{"", nil, []Home{codex, work, claude}},
		{"~/work, a=b,,~/work", nil, []Home{claude, work, {Path: abs("a=b"), Agent: "codex"}}},
		{"~/.codex", []string{"--codex-home", "w=~/work", "--codex-home", "./a=b,c"}, []Home{claude, renamed, {Path: abs("a=b,c"), Agent: "codex"}}},
	} {
		c, err := load(t, vars{"CODEX_HOME": tc.env}, append(tc.args, "--config", file)...)
		if diff := cmp.Diff(tc.want, c.Homes); err != nil || diff != "" {
			t.Errorf("%q %v: %v\n%s", tc.env, tc.args, err, diff)
		}
	}
	if c, err := load(t, nil); err != nil || c.Homes != nil {
		t.Errorf("with none named: %v, %v", c.Homes, err)
	}
}

func TestDefaultFolders(t *testing.T) {
	home := abs("/no/such/ada")
	for _, tc := range []struct {
		goos        string
		env         vars
		file, state string
	}{
		{"linux", vars{"XDG_STATE_HOME": "relative"}, home + "/.config", home + "/.local/state"},
		{"darwin", nil, home + "/Library/Application Support", home + "/Library/Application Support"},
		{"darwin", vars{"XDG_CONFIG_HOME": abs("/c"), "XDG_STATE_HOME": abs("/s")}, abs("/c"), abs("/s")},
		{"windows", vars{"APPDATA": abs("/r"), "LOCALAPPDATA": abs("/l")}, abs("/r"), abs("/l")},
	} {
		env := testEnv(tc.env)
		env.GOOS = tc.goos
		c, err := Load(Flags{}, env)
		if err != nil || c.StateDir != filepath.Join(tc.state, "codex-exporter") || env.DefaultFile() != filepath.Join(tc.file, "codex-exporter", "config.yaml") {
			t.Errorf("%s %v: state %s, file %s, %v", tc.goos, tc.env, c.StateDir, env.DefaultFile(), err)
		}
	}
	if _, err := Load(Flags{}, Env{}); err == nil || !strings.Contains(err.Error(), "--state-dir") {
		t.Errorf("without a home folder: %v", err)
	}
}

func TestDefaultFileIsFoundUnderEitherExtension(t *testing.T) {
	for _, name := range []string{"config.yaml", "config.yml"} {
		dir := t.TempDir()
		path := filepath.Join(dir, "codex-exporter", name)
		if err := errors.Join(os.Mkdir(filepath.Dir(path), 0o700), os.WriteFile(path, []byte("listen: off"), 0o600)); err != nil {
			t.Fatal(err)
		}
		if c, err := load(t, vars{"XDG_CONFIG_HOME": dir}); err != nil || c.File != path || c.Listen != ListenOff {
			t.Errorf("%s: read %q, listen %q, %v", name, c.File, c.Listen, err)
		}
	}
}

func TestBadFileNamesLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"\nlisen: off":                     `:2: unknown key "lisen"; the nearest valid key is listen`,
		"metrics:\n  sesions: 1":           `:2: unknown key "metrics.sesions"; the nearest valid key is metrics.sessions`,
		"metrics:\nsessions: 1":            `:2: unknown key "sessions"; the nearest valid key is metrics.sessions`,
		"budget:\n  day: 1":                `:1: unknown key "budget"; the nearest valid key is budgets`,
		"homes:\n- path: a\n  tier: flex":  `:3: unknown key "tier"; the nearest valid key is assume_tier`,
		"homes:\n- name: a":                `:2: the home's path is empty`,
		"homes: a, b":                      `:1: homes is a, b; give each home a line`,
		"homes:\n- x=a\n- x=b":             `:3: the home's name is x; that is already the name of`,
		"homes:\n- x=a\n- y=a":             `already a home, with other settings`,
		"log: {level: info}\nlog.level: x": `:2: log.level is set twice`,
		"log: debug":                       `:1: log must hold lines`,
		"log:\n  level: loud":              `:2: log.level is loud; it must be debug, info, warn or error`,
		"listen: 19464":                    `:1: listen is 19464; it must be HOST:PORT`,
		"listen: ':70000'":                 `it must be HOST:PORT`,
		"listen: [a]":                      `listen must be a single value`,
		"sweep_interval: 5":                `:1: sweep_interval is 5; it must be a number with a unit`,
		"sweep_interval: 0s":               `at least 10ms`,
		"timezone: Mars/Olympus":           `IANA zone`,
		"week_start: 1":                    `day of the week`,
		"agents: []":                       `agents is empty`,
		"budgets:\n  day: 1,250":           `:2: budgets.day is 1,250; that could be 1.250 or 1250`,
		"budgets:\n  day: -1":              `:2: budgets.day is -1; it must be 0 or more`,
		"budgets:\n  day: 5 €":             `US dollars`,
		"budgets: {day: .nan}":             `must be a number`,
		"metrics: {sessions: 1.5}":         `whole number`,
		"metrics: {max_label_values: 0}":   `1 or more`,
		"metrics: {disable: ['a[']}":       `pattern`,
		"labels:\n constant:\n  model: x":  `:3: the label's name is model; the metrics or Prometheus already use`,
		"labels.constant: {my-team: x}":    `letters, digits and _`,
		"labels.constant: {team: }":        `labels.constant.team is empty`,
		"state_dir: ~bob/x":                `only ~/ is expanded`,
		"state_dir: $NOPE/x":               `NOPE is not set`,
		"otlp: {cert_file: a}":             `needs otlp.key_file`,
		"otlp: {endpoint: 'http://a:/v1'}": `it must be a URL`,
		"otlp: {endpoint: 'ftp://a'}":      `it must be a URL`,
	} {
		file := save(t, text)
		_, err := load(t, nil, "--config", file)
		if !errors.Is(err, ErrInvalid) || !strings.HasPrefix(err.Error(), file+":") || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v\nwant %s", text, err, want)
		}
	}
}

func TestBadFlagOrVariableIsNamed(t *testing.T) {
	for _, tc := range []struct {
		env  vars
		args []string
		want string
	}{
		{nil, []string{"--label", "team"}, "--label: labels.constant is team; it must have the form NAME=VALUE"},
		{nil, []string{"--label", "job=x"}, "--label: the label's name is job"},
		{nil, []string{"--codex-home", "work="}, "--codex-home: the home's path is empty"},
		{nil, []string{"--config", "missing.yaml"}, "cannot read the config file"},
		{vars{"CODEX_EXPORTER_METRICS_SESSIONS": "-1"}, nil, "CODEX_EXPORTER_METRICS_SESSIONS: metrics.sessions is -1"},
	} {
		if _, err := load(t, tc.env, tc.args...); !errors.Is(err, ErrInvalid) || !strings.HasPrefix(err.Error(), tc.want) {
			t.Errorf("%v %v: %v\nwant %s", tc.env, tc.args, err, tc.want)
		}
	}
}

func TestUnsetVariableInAHeaderStopsOnlyThePush(t *testing.T) {
	file := save(t, "otlp:\n  endpoint: http://localhost:4318\n  headers: {a: 's3cret ${NOPE}'}")
	c, err := load(t, nil, "--config", file)
	if err != nil {
		t.Fatal(err)
	}
	_, _, pinErr := Pin(Flags{configFile: file}, testEnv(nil))
	for _, err := range []error{c.CheckOTLP(), pinErr} {
		if !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), ":3: otlp.headers.a is xxxxx; the environment variable NOPE is not set") {
			t.Errorf("got %v", err)
		}
	}
}

func TestSecretsAreNeverShown(t *testing.T) {
	for _, text := range []string{
		"otlp: {endpoint: 'https://me:s3cret@host/v1?key=s3cret', headers: {Authorization: s3cret}}",
		"otlp: {endpoint: 'https://s3cret@host'}",
		"otlp: {endpoint: 'me:s3cret@host'}",
		"otlp: {endpoint: 'https://me:12/s3cret@host'}",
		"otlp: {headers: 'Authorization: s3cret'}",
		"otlp: {headers: {'Authorization: s3cret': }}",
		"otlp: {headers: {a: 's3cret${NOPE}'}}",
	} {
		c, err := load(t, nil, "--config", save(t, text))
		var shown string
		if err != nil {
			shown = err.Error()
		} else {
			for _, s := range c.Settings() {
				shown += s.Key + "=" + s.Value + "\n"
			}
		}
		if strings.Contains(shown, "s3cret") || !strings.Contains(shown, "headers") && !strings.Contains(shown, "endpoint") {
			t.Errorf("%s shows:\n%s", text, shown)
		}
	}
}

func FuzzLoad(f *testing.F) {
	example, err := os.ReadFile("../../config.example.yaml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(example))
	f.Add("homes:\n- &a {path: ~/x, name: n, assume_tier: flex}\n- <<: *a\n  agent: claude\n- w=~\nbudgets: {day: '$1,25'}\n")
	f.Add("\xff\xfel\x00o\x00g\x00:\x00")
	f.Add("labels.constant: {a: b}\notlp:\n  endpoint: http://a:b@c?d\n  headers: {a: '${B}'}\ntimezone: Asia/Tokyo\n")
	file := save(f, "")
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		c, err := Load(Flags{configFile: file}, testEnv(nil))
		if err != nil {
			if !errors.Is(err, ErrInvalid) || !strings.HasPrefix(err.Error(), file+":") {
				t.Fatalf("the error names no place: %v", err)
			}
			return
		}
		if c.Timezone.Location == nil || !filepath.IsAbs(c.StateDir) || len(c.Settings()) == 0 {
			t.Fatalf("incomplete settings: %+v", c)
		}
	})
}
