package config

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// layered loads a user's file over a system's file.
func layered(t *testing.T, system, user string) (Config, error) {
	t.Helper()
	env := testEnv(vars{"CODEX_EXPORTER_CONFIG": save(t, user)})
	env.SystemDir = filepath.Dir(save(t, system))
	return Load(Flags{}, env)
}

func TestTheSystemsFileLiesBeneathTheUsers(t *testing.T) {
	c, err := layered(t,
		"machine: fleet\nprices: prices.yaml\nbudgets: {day: 50, month: 500}\nhomes: [/a, /b]\nnotify.command: [say, it]\nlabels: {repos: [acme/*], constant: {team: web, site: rome}}",
		"budgets: {day: 20}\nmachine:\nhomes: [/b]\nnotify.command: [tell]\nlabels.constant: {site: oslo}")
	if err != nil {
		t.Fatal(err)
	}
	if c.Machine != "fleet" || c.Budgets.Day != 20 || c.Budgets.Month != 500 || !slices.Equal(c.Labels.Repos, []string{"acme/*"}) {
		t.Errorf("got %+v", c)
	}
	if len(c.Homes) != 1 || c.Homes[0].Path != abs("/b") || !slices.Equal(c.Notify.Command, []string{"tell"}) {
		t.Errorf("a list must replace the one below it: %v, %v", c.Homes, c.Notify.Command)
	}
	if diff := cmp.Diff(vars{"team": "web", "site": "oslo"}, c.Labels.Constant); diff != "" {
		t.Error(diff)
	}
	if want := filepath.Join(filepath.Dir(c.SystemFile), "prices.yaml"); c.Prices != want {
		t.Errorf("prices is %s, want %s", c.Prices, want)
	}
	if month, day := c.Origin("budgets.month").Place, c.Origin("budgets.day").Place; month != c.SystemFile+":3" || day != c.File+":1" {
		t.Errorf("the origins are %s and %s", month, day)
	}
	if _, err := layered(t, "log: {level: warn}\nlog.level: info", ""); err == nil || !strings.Contains(err.Error(), "set twice") {
		t.Errorf("a key twice in the system's file: %v", err)
	}
}

func TestTheSystemsHeadersGoToNoOtherServer(t *testing.T) {
	const system = "otlp: {endpoint: 'https://fleet.example:4318', records: true, headers: {Authorization: secret}}"
	for user, wantHeaders := range map[string]int{"": 1, "otlp.interval: 5s": 1, "otlp.endpoint: http://localhost:4318": 0} {
		c, err := layered(t, system, user)
		if err != nil || len(c.OTLP.Headers) != wantHeaders || len(c.ForRecords().OTLP.Headers) != wantHeaders {
			t.Errorf("%q: headers %v, %v", user, c.OTLP.Headers, err)
		}
	}
	if c, err := layered(t, system, "otlp.enabled: false"); err != nil || c.Pushes() {
		t.Errorf("the user has turned the push off, but it goes to %q; %v", c.OTLP.Endpoint, err)
	}
}

func TestTheSystemsFolder(t *testing.T) {
	for goos, want := range (vars{"linux": "/etc/codex-exporter", "darwin": "/Library/Application Support/codex-exporter", "windows": `D:\Data\codex-exporter`}) {
		if got := systemDir(goos, `D:\Data`); got != want {
			t.Errorf("%s: got %s, want %s", goos, got, want)
		}
	}
	c, err := load(t, vars{"CODEX_EXPORTER_SYSTEM_DIR": filepath.Dir(save(t, "machine: moved"))})
	if err != nil || c.Machine != "moved" {
		t.Errorf("machine is %q, %v", c.Machine, err)
	}
}

func TestAVariableHasADefault(t *testing.T) {
	env := vars{"SET": "web", "ODD": "${SET}"}
	for text, want := range (vars{
		"${SET:-none}": "web", "${UNSET:-no team}": "no team", "${UNSET:-}": "", "a-${UNSET:-b}-${SET}": "a-b-web",
		"${UNSET:-${SET}}": "web", "${UNSET:-${OTHER:-none}}": "none", "${SET:-${UNSET}}": "web", "${ODD:-none}": "${SET}",
	}) {
		c, err := load(t, env, "--config", save(t, "labels:\n  constant:\n    team: "+text))
		if err != nil || c.Labels.Constant["team"] != want {
			t.Errorf("%s is %q, %v; want %q", text, c.Labels.Constant["team"], err, want)
		}
	}
	c, err := load(t, env, "--config", save(t, "state_dir: ${UNSET:-~/state}/x"))
	if want := abs("/no/such/ada/state/x"); err != nil || c.StateDir != want {
		t.Errorf("state_dir is %s, %v; want %s", c.StateDir, err, want)
	}
	if _, err := load(t, env, "--config", save(t, "labels.constant:\n  team: ${UNSET:-${OTHER}}")); err == nil || !strings.Contains(err.Error(), "OTHER is not set") {
		t.Errorf("with no default: %v", err)
	}
}

func TestPricesComeByHTTPSOrFromThisMachine(t *testing.T) {
	for address, want := range map[string]bool{
		"https://example.com/p.yaml": true, "http://127.0.0.1:8000/p": true, "http://localhost/p": true, "http://[::1]/p": true,
		"http://example.com/p": false, "http://127.0.0.1.example.com/p": false, "file:///p.yaml": false, "example.com/p": false,
	} {
		if _, err := load(t, vars{"CODEX_EXPORTER_PRICES_URL": address}); (err == nil) != want {
			t.Errorf("%s: %v", address, err)
		}
	}
}
