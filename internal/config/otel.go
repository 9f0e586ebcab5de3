package config

import (
	"cmp"
	"log/slog"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/text/human"
)

const (
	otlpPrefix  = "OTEL_EXPORTER_OTLP_"
	keyResource = "otlp.resource_attributes"
)

// The signals that are pushed, as OpenTelemetry's variables spell them.
const (
	signalMetrics = "METRICS"
	signalLogs    = "LOGS"
)

// otelVariables is what OpenTelemetry's standard variables say beyond the settings.
type otelVariables struct {
	// signal says whose variables were read.
	signal string
	// used says that some were set. They are often meant for other programs, so a fault then stops only a command that pushes.
	used  bool
	fault error
	// ignored has an error for each whose value is of no use here.
	ignored []error
	unused  []Notice
	// logs is the settings with the variables for logs in place of those for metrics.
	logs *Config
}

// CheckOTLP returns what keeps the push from starting, if anything.
func (c *Config) CheckOTLP() error {
	if err := cmp.Or(c.otel.fault, c.validateOTLP()); err != nil {
		return Invalid(err)
	}
	return nil
}

// ForRecords returns the settings by which records are sent, or nil if none are.
func (c *Config) ForRecords() *Config {
	if !c.OTLP.Records || c.otel.logs == nil || c.otel.logs.OTLP.Endpoint == "" {
		return nil
	}
	return c.otel.logs
}

// IgnoredVariables says, of each standard variable that has no effect, what is wrong with its value.
func (c *Config) IgnoredVariables() (faults []string) {
	ignored := c.otel.ignored
	if c.otel.logs != nil {
		ignored = slices.Concat(ignored, c.otel.logs.otel.ignored)
	}
	for _, err := range ignored {
		faults = append(faults, err.Error())
	}
	slices.Sort(faults)
	return slices.Compact(faults)
}

// EndpointIsExact reports whether the endpoint is a whole URL, to which no path may be added.
func (c *Config) EndpointIsExact() bool {
	return c.Origin(keyEndpoint).Place == otlpPrefix+c.otel.signal+"_ENDPOINT"
}

// EndpointIsShared reports whether the endpoint is from a standard variable, which may be there for another program.
func (c *Config) EndpointIsShared() bool {
	return strings.HasPrefix(c.Origin(keyEndpoint).Place, otlpPrefix)
}

// readOTel reads the standard variables. It runs after the program's own settings, which say whether there is a push, and where to.
func (l *loader) readOTel() error {
	c := l.c
	variable := l.otlpVariable("ENDPOINT")
	switch {
	case c.OTLP.Endpoint != "":
		if other := l.otherServerVariable(); other != "" {
			c.noteUnused(slog.LevelInfo, "%s and %s name different servers, so the %s* variables are not used", other, c.Origin(keyEndpoint), otlpPrefix)
			break
		}
		l.readConnectionVariables()
	case !l.signalIsOn():
	case c.OTLP.Enabled || c.OTLP.Records || l.asksForPush:
		l.readOTelVariable(keyEndpoint, variable, l.setText)
		l.readConnectionVariables()
	case l.env.get(variable) != "" && c.Origin(keyEnabled).Source == FromDefault:
		c.noteUnused(slog.LevelWarn, "%s is set, but nothing is pushed; to push there, pass --otlp or set otlp.enabled to true (false hides this line)", variable)
	}
	if c.OTLP.Endpoint != "" || c.OTLP.Records {
		l.readSenderVariables()
	}
	return nil
}

// signalIsOn reports whether the standard variables let the signal be exported by OTLP.
func (l *loader) signalIsOn() bool {
	exporters := splitList(strings.ToLower(l.env.get("OTEL_" + l.c.otel.signal + "_EXPORTER")))
	wantsOTLP := len(exporters) == 0 || slices.Contains(exporters, "otlp")
	return wantsOTLP && !strings.EqualFold(l.env.get("OTEL_SDK_DISABLED"), "true")
}

// otherServerVariable names the standard variable that shows the others to be meant for a server other than ours, if one does.
// Without an endpoint for this signal, the shared headers may still be there for the endpoint of another signal.
func (l *loader) otherServerVariable() string {
	names := []string{l.otlpVariable("ENDPOINT")}
	if l.env.get(names[0]) == "" {
		names = []string{otlpPrefix + "TRACES_ENDPOINT", otlpPrefix + "METRICS_ENDPOINT", otlpPrefix + "LOGS_ENDPOINT"}
	}
	for _, name := range names {
		if endpoint := l.env.get(name); endpoint != "" && !sameServer(endpoint, l.c.OTLP.Endpoint) {
			return name
		}
	}
	return ""
}

// readConnectionVariables reads the variables that say how to reach one endpoint.
func (l *loader) readConnectionVariables() {
	l.readOTelVariable("otlp.protocol", l.otlpVariable("PROTOCOL"), l.setText)
	l.readOTelVariable("otlp.compression", l.otlpVariable("COMPRESSION"), l.setText)
	l.readOTelVariable(keyHeaders, l.otlpVariable("HEADERS"), l.setEscapedPairs)
	l.readOTelVariable("otlp.timeout", l.otlpVariable("TIMEOUT"), l.setMilliseconds)
	l.readOTelVariable("otlp.ca_file", l.otlpVariable("CERTIFICATE"), l.setText)
	l.readOTelVariable("otlp.cert_file", l.otlpVariable("CLIENT_CERTIFICATE"), l.setText)
	l.readOTelVariable("otlp.key_file", l.otlpVariable("CLIENT_KEY"), l.setText)
	if insecure, err := human.Bool(l.env.get(l.otlpVariable("INSECURE"))); err == nil {
		l.c.OTLP.Insecure = &insecure
	}
	temporality := strings.ToLower(l.env.get(otlpPrefix + l.c.otel.signal + "_TEMPORALITY_PREFERENCE"))
	l.c.OTLP.WantsDelta = temporality == "delta" || temporality == "lowmemory"
}

// readSenderVariables reads the variables that hold for any endpoint.
func (l *loader) readSenderVariables() {
	l.readOTelVariable("otlp.interval", "OTEL_METRIC_EXPORT_INTERVAL", l.setMilliseconds)
	l.readOTelVariable(keyResource, "OTEL_RESOURCE_ATTRIBUTES", l.setEscapedPairs)
	l.readOTelVariable(keyResource, "OTEL_SERVICE_NAME", func(f field, text string, from Origin) error {
		return l.setEntry(f, "service.name", text, from)
	})
}

// otlpVariable names the variable for the signal if it is set, else the one for all signals.
func (l *loader) otlpVariable(suffix string) string {
	own := otlpPrefix + l.c.otel.signal + "_" + suffix
	if l.env.get(own) != "" {
		return own
	}
	return otlpPrefix + suffix
}

// readOTelVariable gives way to a flag and to the program's own variable. It ignores a value
// that it cannot use, as OpenTelemetry's specification asks.
func (l *loader) readOTelVariable(key, name string, set func(field, string, Origin) error) {
	c := l.c
	f, _ := findField(l.fields, key)
	text, own := l.env.get(name), l.ownVariables[key]
	isMap := f.value.Kind() == reflect.Map
	if text == "" || c.Origin(key).Source == FromFlag || own != "" && !isMap {
		return
	}
	c.otel.used = true
	before, origins := c.OTLP, maps.Clone(c.origins)
	before.Headers, before.Resource = maps.Clone(before.Headers), maps.Clone(before.Resource)
	wasValid := c.validateOTLP() == nil

	err := set(f, text, Origin{FromEnv, name})
	if err == nil && own != "" {
		// Maps merge, so put the entries of the program's own variable back on top.
		err = l.setText(f, own, Origin{FromEnv, EnvName(key)})
	}
	// A certificate is valid only with its key, which is read later.
	if err == nil && wasValid && !f.is("path") {
		err = c.validateOTLP()
	}
	if err != nil {
		c.OTLP, c.origins = before, origins
		c.otel.ignored = append(c.otel.ignored, err)
	}
}

// setMilliseconds takes a bare number as OpenTelemetry does, and also a duration with its unit.
func (l *loader) setMilliseconds(f field, text string, from Origin) error {
	if _, err := strconv.ParseInt(text, 10, 64); err == nil {
		text += "ms"
	}
	return l.setText(f, text, from)
}

// setEscapedPairs reads NAME=VALUE pairs, separated by commas, whose values are percent-encoded.
func (l *loader) setEscapedPairs(f field, text string, from Origin) error {
	return l.setPairs(f, splitList(text), from, url.PathUnescape)
}
