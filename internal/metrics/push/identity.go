package push

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"
	otlp "go.opentelemetry.io/proto/otlp/resource/v1"

	"github.com/codex-exporter/codex-exporter/exporter"
	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/text/wholefile"
	"github.com/codex-exporter/codex-exporter/internal/version"
)

// DefaultJob is the service's name unless the settings give one.
const DefaultJob = "codex-exporter"

const (
	nameKey      = "service.name"
	namespaceKey = "service.namespace"
	instanceKey  = "service.instance.id"
	instanceFile = "instance"
)

// Identity is the resource attributes, by which a store tells exporters apart.
type Identity map[string]string

// LastingIdentity is the same at every start on one state folder.
func LastingIdentity(ctx context.Context, c *config.Config) (Identity, error) {
	id := configuredIdentity(c)
	if id[instanceKey] != "" {
		return id, nil
	}
	instance, err := storedInstance(ctx, c.StateDir)
	if err != nil {
		return nil, fmt.Errorf("cannot keep the instance id: %w", err)
	}
	id[instanceKey] = instance
	return id, nil
}

// UniqueIdentity has an instance that was never used before. A configured instance becomes its prefix.
func UniqueIdentity(c *config.Config) Identity {
	id := configuredIdentity(c)
	id[instanceKey] = strings.TrimPrefix(id[instanceKey]+"-"+uuid.NewString(), "-")
	return id
}

func configuredIdentity(c *config.Config) Identity {
	id := Identity{nameKey: DefaultJob, "service.version": version.Version()}
	maps.Copy(id, c.OTLP.Resource)
	return id
}

// Job is the job label that Prometheus gives pushed series.
func (id Identity) Job() string {
	if namespace := id[namespaceKey]; namespace != "" {
		return namespace + "/" + id[nameKey]
	}
	return id[nameKey]
}

// Instance is the instance label that Prometheus gives pushed series.
func (id Identity) Instance() string { return id[instanceKey] }

// Relabel sets the job and the instance, each unless it is empty.
func (id Identity) Relabel(job, instance string) {
	if job != "" {
		id[nameKey] = job
		delete(id, namespaceKey)
	}
	if instance != "" {
		id[instanceKey] = instance
	}
}

func (id Identity) resource() *otlp.Resource {
	attributes := make([]attribute.KeyValue, 0, len(id))
	for name, value := range id {
		attributes = append(attributes, attribute.String(name, strings.ToValidUTF8(value, "\uFFFD")))
	}
	return &otlp.Resource{Attributes: exporter.OTLPAttributes(attributes...)}
}

// storedInstance keeps the id in a file, since laptops change their host names.
func storedInstance(ctx context.Context, stateDir string) (string, error) {
	path := filepath.Join(stateDir, instanceFile)
	text, err := wholefile.Read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if stored, err := uuid.Parse(strings.TrimSpace(string(text))); err == nil {
		return stored.String(), nil
	}
	instance := newInstance(ctx, stateDir)
	if err := os.MkdirAll(stateDir, 0o700); err != nil {
		return "", err
	}
	return instance, os.WriteFile(path, []byte(instance+"\n"), 0o600)
}

// newInstance comes out the same after the state folder is deleted, so that the
// recounted usage replaces the old and is not added to it. That takes a machine id.
func newInstance(ctx context.Context, stateDir string) string {
	host, _ := resource.New(ctx, resource.WithHostID(), resource.WithHost()) // What is missing shows below.
	machine, _ := host.Set().Value("host.id")
	if machine.AsString() == "" {
		return uuid.NewString()
	}
	name, _ := host.Set().Value("host.name")
	parts := []string{DefaultJob, machine.AsString(), name.AsString(), strconv.Itoa(os.Getuid()), stateDir}
	return uuid.NewSHA1(uuid.NameSpaceOID, []byte(strings.Join(parts, "\x00"))).String()
}
