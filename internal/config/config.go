// Package config holds the settings, and reads them from the file, the
// environment and the flags.
package config

import (
	"errors"
	"io"
	"log/slog"
	"strings"
	"time"
	_ "time/tzdata" // Windows and small containers have no zone database

	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

// Config is every setting. After Load, paths are absolute and defaults are filled in.
//
// A field with a yaml tag is a setting: it can be given in the file and, as
// CODEX_EXPORTER_<KEY>, in the environment, and config.example.yaml must show it.
// The tag oneof lists its values. The tag config is "path" (made absolute),
// "dollars" (may have a $), "percent" (may have a %), "command" (a program and its
// arguments), "secret" (never shown) or "url" (shown without credentials).
type Config struct {
	// Agents names the agents to read, or is ["auto"].
	Agents []string `yaml:"agents"`
	// Homes are the homes that were named. An agent with none uses its default ones.
	Homes    []Home `yaml:"homes"`
	StateDir string `yaml:"state_dir" config:"path"`
	// Machine is this machine's name in reports, and in those of the machines that merge its ledger.
	Machine string `yaml:"machine"`
	// SyncDir is a folder that several machines share, or empty.
	SyncDir string `yaml:"sync_dir" config:"path"`
	// Prices is the path of the user's price overlay, or empty.
	Prices string `yaml:"prices" config:"path"`
	// PricesURL is the address of a price list that serve fetches daily, or empty.
	PricesURL     string   `yaml:"prices_url" config:"url"`
	FallbackModel string   `yaml:"fallback_model"`
	Timezone      Timezone `yaml:"timezone"`
	WeekStart     Weekday  `yaml:"week_start"`
	// ShowTitles shows the agent's names for sessions in tables and on the page.
	ShowTitles bool `yaml:"show_titles"`
	// Plans has the price of each agent's plan, in dollars a month.
	Plans map[string]float64 `yaml:"plans" config:"dollars"`
	// Listen is the address of the HTTP server, or ListenOff.
	Listen string `yaml:"listen"`
	// SweepInterval is the least time between two looks at all files.
	SweepInterval time.Duration `yaml:"sweep_interval"`

	Web     Web     `yaml:"web"`
	Labels  Labels  `yaml:"labels"`
	Metrics Metrics `yaml:"metrics"`
	Budgets Budgets `yaml:"budgets"`
	Guard   Guard   `yaml:"guard"`
	Notify  Notify  `yaml:"notify"`
	OTLP    OTLP    `yaml:"otlp"`
	Log     Log     `yaml:"log"`
	Gateway Gateway `yaml:"gateway"`

	// File is the user's config file that was read, and SystemFile the one for all users. Each may be empty.
	File, SystemFile string
	// Paths are all places at which a config file was looked for.
	Paths []string
	// HomesReplacedByEnv are the file's Codex homes in whose place CODEX_HOME has named others.
	HomesReplacedByEnv []Home

	// namesHomes says that a flag or the file names a home. CODEX_HOME is Codex's own variable, and does not count.
	namesHomes bool

	origins map[string]Origin
	otel    otelVariables
	// gatewayFault is the first gateway setting that could not be read.
	gatewayFault error
}

// ListenOff is the value of Listen that turns the HTTP server off.
const ListenOff = "off"

// Home is a folder in which an agent keeps its logs.
type Home struct {
	// Path may be a glob.
	Path string `yaml:"path" config:"path"`
	Name string `yaml:"name"`
	// Agent is "codex" unless set.
	Agent string `yaml:"agent"`
	// AssumeTier is the tier of requests whose log names none.
	AssumeTier string `yaml:"assume_tier"`
}

// Timezone is the zone in which days, weeks and months begin.
type Timezone struct{ *time.Location }

// Weekday is the day on which a week begins.
type Weekday struct{ time.Weekday }

// Day is a date, as 00:00 UTC. The zero Day is none.
type Day struct{ date time.Time }

// Web configures the HTTP server.
type Web struct {
	// ConfigFile is an exporter-toolkit file with TLS and basic auth settings.
	ConfigFile string `yaml:"config_file" config:"path"`
	// AllowedHosts are the names, beside the loopback ones, under which the page is served.
	AllowedHosts []string `yaml:"allowed_hosts"`
}

// Labels configures label values.
type Labels struct {
	Project  ProjectMode       `yaml:"project" oneof:"name hash off"`
	Constant map[string]string `yaml:"constant"`
	// Repos are patterns of the repositories that metrics and records may name. Empty is all.
	Repos []string `yaml:"repos"`
	// Programs may be named as sources of context, beside the well-known ones.
	Programs []string `yaml:"programs"`
}

// ProjectMode says how much of a project's name is shown.
type ProjectMode string

// The project modes.
const (
	ProjectName ProjectMode = "name"
	ProjectHash ProjectMode = "hash"
	ProjectOff  ProjectMode = "off"
)

// Metrics chooses the series.
type Metrics struct {
	Sessions int `yaml:"sessions"`
	// Disable holds Prometheus family names or path.Match patterns.
	Disable        []string `yaml:"disable"`
	MaxLabelValues int      `yaml:"max_label_values"`
	// GenAI adds the gen_ai.client.token.usage histogram.
	GenAI bool `yaml:"gen_ai"`
}

// OTLP configures the push, which is on when Endpoint is set.
type OTLP struct {
	// Enabled has Load take Endpoint from OpenTelemetry's standard variables, if no setting names one.
	Enabled     bool              `yaml:"enabled"`
	Endpoint    string            `yaml:"endpoint" config:"url"`
	Protocol    string            `yaml:"protocol" oneof:"http/protobuf grpc"`
	Headers     map[string]string `yaml:"headers" config:"secret"`
	Interval    time.Duration     `yaml:"interval"`
	Timeout     time.Duration     `yaml:"timeout"`
	Compression string            `yaml:"compression" oneof:"gzip none"`
	CAFile      string            `yaml:"ca_file" config:"path"`
	CertFile    string            `yaml:"cert_file" config:"path"`
	KeyFile     string            `yaml:"key_file" config:"path"`
	// Records also sends each request as a log record.
	Records bool `yaml:"records"`
	// Since is the first day whose records are sent.
	Since Day `yaml:"since"`
	// Resource describes this exporter to the backend.
	Resource map[string]string `yaml:"resource_attributes"`

	// Only OpenTelemetry's standard variables set these. Insecure is nil unless given.
	Insecure   *bool
	WantsDelta bool
}

// Log configures the program's own log.
type Log struct {
	Level  string `yaml:"level" oneof:"debug info warn error"`
	Format string `yaml:"format" oneof:"logfmt json"`
}

// Default returns the settings that hold when nothing is configured, but for
// StateDir, which depends on the environment.
func Default() Config {
	return Config{
		Agents:        []string{AgentsAuto},
		Machine:       "local",
		FallbackModel: "gpt-5",
		Timezone:      Timezone{time.Local},
		WeekStart:     Weekday{time.Monday},
		Listen:        "127.0.0.1:19464",
		SweepInterval: 2 * time.Second,
		Labels:        Labels{Project: ProjectName},
		Metrics:       Metrics{Sessions: 100, MaxLabelValues: 1000},
		OTLP:          OTLP{Protocol: "http/protobuf", Interval: time.Minute, Timeout: 10 * time.Second, Compression: "gzip"},
		Guard:         Guard{Mode: GuardBlock, WarnAt: 80},
		Notify:        Notify{At: []float64{80, 100}},
		Log:           Log{Level: "info", Format: "logfmt"},
		Gateway:       defaultGateway(),
	}
}

// UnmarshalText reads an IANA zone's name, "UTC" or "Local".
func (z *Timezone) UnmarshalText(text []byte) error {
	name := string(text)
	switch strings.ToLower(name) {
	case "", "local":
		name = "Local"
	case "utc", "z":
		name = "UTC"
	}
	location, err := time.LoadLocation(strings.ReplaceAll(name, " ", "_"))
	if err != nil {
		return errors.New("it must be Local, UTC or the name of an IANA zone, such as Europe/Berlin")
	}
	z.Location = location
	return nil
}

// UnmarshalText reads a day's English name, or at least its first three letters.
func (w *Weekday) UnmarshalText(text []byte) error {
	for day := time.Sunday; day <= time.Saturday; day++ {
		if len(text) >= 3 && strings.HasPrefix(strings.ToLower(day.String()), strings.ToLower(string(text))) {
			w.Weekday = day
			return nil
		}
	}
	return errors.New("it must be a day of the week, such as monday")
}

// UnmarshalText reads a date, or nothing.
func (d *Day) UnmarshalText(text []byte) (err error) {
	*d = Day{}
	if len(text) > 0 {
		d.date, err = human.Date(string(text))
	}
	return err
}

func (d Day) String() string {
	if d.date.IsZero() {
		return ""
	}
	return d.date.Format(time.DateOnly)
}

// Start returns the instant at which the day begins in a zone, or the zero time for no day.
func (d Day) Start(zone Timezone) time.Time {
	if d.date.IsZero() {
		return time.Time{}
	}
	return time.Date(d.date.Year(), d.date.Month(), d.date.Day(), 0, 0, 0, 0, zone.Location)
}

// Logger returns the program's log, which writes to w.
func (l Log) Logger(w io.Writer) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(l.Level)) // Load has checked it
	options := &slog.HandlerOptions{Level: level}
	if l.Format == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
