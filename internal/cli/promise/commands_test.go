//go:build unix

package promise

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
)

var (
	flagLine    = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w.-]+)`)
	commandLine = regexp.MustCompile(`(?m)^  ([a-z]+) +[A-Z]`)
)

// seeHelp notes the flags of a command, and of all commands below it.
func (u *user) seeHelp(command string) {
	_, help, _ := strings.Cut(string(u.run(command+" --help")), "Usage:")
	for _, found := range flagLine.FindAllStringSubmatch(help, -1) {
		u.seen.add("flags of "+command, strings.Fields(found[1]+" "+found[2])...)
	}
	for _, found := range commandLine.FindAllStringSubmatch(help, -1) {
		u.seeHelp(command + " " + found[1])
	}
}

type setting struct{ Key, Value, Origin string }

// variable gives the same setting as NAME=VALUE. Each map in config.yaml has the one key "a".
func (s setting) variable() string {
	key, inMap := strings.CutSuffix(s.Key, ".a")
	if inMap {
		s.Value = "a=b"
	}
	return "CODEX_EXPORTER_" + strings.ToUpper(strings.ReplaceAll(key, ".", "_")) + "=" + s.Value
}

// settings asks doctor what is in force in an environment, and where it came from.
func (u *user) settings(env ...string) []setting {
	cmd := u.command("codex-exporter doctor --format json")
	cmd.Env = append(env, "HOME="+u.home)
	var result struct{ Settings []setting }
	check(u.t, json.Unmarshal(u.output(cmd), &result))
	return result.Settings
}

// seeSettings gives each setting in a file, then by its variable, and notes those that took effect.
func (u *user) seeSettings() {
	endpoint := u.startCollector()
	text, err := os.ReadFile("testdata/config.yaml")
	check(u.t, err)
	corpus.WriteFile(u.t, filepath.Join(u.home, "all.yaml"), bytes.ReplaceAll(text, []byte("COLLECTOR"), []byte(endpoint)))

	var own []string
	for _, s := range u.settings("CODEX_EXPORTER_CONFIG=all.yaml") {
		if strings.Contains(s.Origin, "all.yaml") {
			u.seen.add("setting "+s.Key, "file")
			own = append(own, s.variable())
		}
	}
	environments := [][]string{
		own,
		{"CODEX_EXPORTER_OTLP_ENDPOINT=" + endpoint, "CODEX_HOME=.codex", "OTEL_METRIC_EXPORT_INTERVAL=5000", "OTEL_RESOURCE_ATTRIBUTES=a=b"},
		{"CODEX_EXPORTER_OTLP_ENDPOINT=" + endpoint, "OTEL_SERVICE_NAME=a"},
	}
	for _, prefix := range []string{"OTEL_EXPORTER_OTLP_", "OTEL_EXPORTER_OTLP_METRICS_"} {
		environments = append(environments, []string{
			"CODEX_EXPORTER_OTLP_ENABLED=true", prefix + "ENDPOINT=" + endpoint, prefix + "PROTOCOL=http/protobuf", prefix + "HEADERS=a=b", prefix + "TIMEOUT=5000",
			prefix + "COMPRESSION=none", prefix + "CERTIFICATE=a", prefix + "CLIENT_CERTIFICATE=a", prefix + "CLIENT_KEY=a",
		})
	}
	for _, env := range environments {
		// Keeps doctor away from the default port.
		for _, s := range u.settings(append(env, "CODEX_EXPORTER_LISTEN=off")...) {
			if s.Origin != "default" {
				u.seen.add("setting "+s.Key, strings.Fields(s.Origin)...)
			}
		}
	}
}

// seeOutputs notes the fields and columns of all that a program can read.
func (u *user) seeOutputs() {
	const labels = "agent,home,session,root,project,originator,role,model,fallback,tier,effort,aggregate"
	for _, view := range []string{
		"--by turn,repo,branch,provider,account,machine,cache_miss,polling,tag.a",
		"hourly", "daily", "weekly", "monthly", "session", "project", "model", "window", "daily --reprice gpt-5.4-mini", "--by " + labels,
	} {
		u.seeJSON("report "+view, u.run("codex-exporter report --format json "+view))
		u.seeCSV("report "+view, u.run("codex-exporter report --format csv "+view))
	}
	for _, args := range []string{
		"status --format json", "doctor --format json", "prices --format json --prices prices.yaml", "prices gpt-5.5 --format json",
		"events --format json", "events --format hook", "events --content streams",
		"explain --format json", "export", "ledger info --format json", "reconcile usage.json --format json",
	} {
		u.seeJSON(args, u.run("codex-exporter "+args))
	}
	u.seeJSON("explain SESSION", u.run("codex-exporter explain --format json "+u.sessions()[0]))
	u.seeCSV("export", u.run("codex-exporter export --format csv"))
	u.seeMetrics("textfile", u.run("codex-exporter report --format prometheus"))
	u.seeMetrics("backfill", u.run("codex-exporter backfill --output - --histograms --until now --step 30s"))
}

// sessions returns the ids of the sessions, the dearest first.
func (u *user) sessions() (ids []string) {
	var report struct{ Rows []struct{ Key string } }
	check(u.t, json.Unmarshal(u.run("codex-exporter report session --sort cost --format json"), &report))
	for _, row := range report.Rows {
		ids = append(ids, row.Key)
	}
	return ids
}

func (u *user) seeCSV(source string, text []byte) {
	header, err := csv.NewReader(bytes.NewReader(text)).Read()
	check(u.t, err)
	u.seen.add("csv "+source, header...)
}

// seeJSON notes the fields of a series of objects. Events differ by their type.
func (u *user) seeJSON(source string, text []byte) {
	for decoder := json.NewDecoder(bytes.NewReader(text)); decoder.More(); {
		var object map[string]any
		check(u.t, decoder.Decode(&object))
		kind, _ := object["type"].(string)
		u.seeFields("json "+source+" $"+kind, object)
	}
}

func (u *user) seeFields(path string, value any) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			u.seeFields(path+"[]", element)
		}
	case map[string]any:
		for name, field := range value {
			// A value that is unknown today may become known.
			if field != nil {
				u.seen.add(path, name+typeOf(field))
			}
			u.seeFields(path+"."+name, field)
		}
	}
}

func typeOf(value any) string {
	switch value.(type) {
	case string:
		return "=text"
	case float64:
		return "=number"
	case bool:
		return "=bool"
	}
	return ""
}
