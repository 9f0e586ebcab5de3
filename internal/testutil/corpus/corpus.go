// Package corpus gives tests the recordings of real agents, each with its true
// totals. testdata/README.md says how they were made.
package corpus

import (
	"archive/tar"
	"embed"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/codex-exporter/codex-exporter/usage"
)

//go:embed testdata/*.tar.zst
var archives embed.FS

// Case is one recording.
type Case struct {
	Name string
	// Files maps slash-separated paths to contents, which must not be changed.
	Files map[string][]byte
}

// Truth is a case's truth.json. Each group of cases fills some of the fields.
type Truth struct {
	Requests     []Request         `json:"requests"`
	Totals       Totals            `json:"totals"`
	NotDerivable map[string]string `json:"not_derivable"`

	InStream   Totals         `json:"visible_in_stream"`
	InRollouts Totals         `json:"visible_in_rollouts"`
	InEither   Totals         `json:"visible_in_either"`
	Turns      map[string]int `json:"turns"`
	Tools      map[string]int `json:"tools"`

	StreamTotals Totals `json:"stream_totals"`

	Agent       string                      `json:"agent"`
	Cost        *float64                    `json:"cost_usd"`
	CostBetween []float64                   `json:"cost_usd_between"`
	Unpriced    *int64                      `json:"unpriced_tokens"`
	By          map[string]map[string]int64 `json:"by"`
	Runs        int                         `json:"runs"`
	DoctorWarns bool                        `json:"doctor_warns"`
	Env         map[string]string           `json:"env"`
	Ask         []Question                  `json:"ask"`

	// LogTotals is what a correct reader gets where the logs lack a count. Ignore names counts that they have wrong.
	LogTotals Totals   `json:"log_totals"`
	Scenario  string   `json:"scenario"`
	Ignore    []string `json:"ignore"`
}

// Question is a command, and the value that its JSON must have at a path such as "rows.0.key".
type Question struct {
	Args   []string        `json:"args"`
	Path   string          `json:"path"`
	Equals json.RawMessage `json:"equals"`
}

// Counts are tokens as the truth states them.
type Counts struct {
	Input      int64 `json:"input"`
	Cached     int64 `json:"cached"`
	CacheWrite int64 `json:"cache_write"`
	Output     int64 `json:"output"`
	Reasoning  int64 `json:"reasoning"`
}

// CountsOf converts tokens for comparison.
func CountsOf(t usage.Tokens) Counts {
	return Counts{Input: t.Input, Cached: t.CachedInput, CacheWrite: t.CacheWrite, Output: t.Output, Reasoning: t.Reasoning}
}

// Totals is a sum of requests.
type Totals struct {
	Counts
	// Requests is nil where a stream cannot show their number.
	Requests *int64 `json:"requests"`
}

// Request is one request that the mock API served.
type Request struct {
	Counts
	Session      string `json:"session"`
	Model        string `json:"model"`
	Fallback     bool   `json:"fallback"`
	Tier         string `json:"service_tier"`
	CacheWrite1h int64  `json:"cache_write_1h"`
	Subagent     bool   `json:"subagent"`
	Purpose      string `json:"purpose"`
	ChildSession string `json:"child_session"`
	OutputInLog  *int64 `json:"output_in_log"`
}

// recordings has the contents of each file, by group, case and path.
type recordings map[string]map[string]map[string][]byte

var unpack = sync.OnceValues(func() (recordings, error) {
	groups := recordings{}
	paths, err := fs.Glob(archives, "testdata/*")
	for _, path := range paths {
		err = errors.Join(err, groups.add(path))
	}
	return groups, err
})

func (groups recordings) add(path string) error {
	archive, err := archives.Open(path)
	if err != nil {
		return err
	}
	decoder, err := zstd.NewReader(archive, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer decoder.Close()
	for r := tar.NewReader(decoder); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if header.Typeflag != tar.TypeReg {
			continue
		}
		group, rest, _ := strings.Cut(header.Name, "/")
		name, path, _ := strings.Cut(rest, "/")
		if groups[group] == nil {
			groups[group] = map[string]map[string][]byte{}
		}
		if groups[group][name] == nil {
			groups[group][name] = map[string][]byte{}
		}
		if groups[group][name][path], err = io.ReadAll(r); err != nil {
			return err
		}
	}
}

// Cases returns the cases of some groups, such as "rollouts". testdata/README.md lists them.
func Cases(t testing.TB, groups ...string) []Case {
	t.Helper()
	all, err := unpack()
	if err != nil {
		t.Fatal(err)
	}
	var cases []Case
	for _, group := range groups {
		if len(all[group]) == 0 {
			t.Fatalf("the corpus has no group %q", group)
		}
		for _, name := range slices.Sorted(maps.Keys(all[group])) {
			cases = append(cases, Case{Name: name, Files: all[group][name]})
		}
	}
	return cases
}

// Get returns one case.
func Get(t testing.TB, group, name string) Case {
	t.Helper()
	cases := Cases(t, group)
	i := slices.IndexFunc(cases, func(c Case) bool { return c.Name == name })
	if i < 0 {
		t.Fatalf("the corpus has no case %s/%s", group, name)
	}
	return cases[i]
}

// Paths returns the paths of the case's files but truth.json, sorted.
func (c Case) Paths() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.Files)), func(path string) bool { return path == "truth.json" })
}

// Truth returns what the API served.
func (c Case) Truth(t testing.TB) Truth {
	t.Helper()
	var truth Truth
	if err := json.Unmarshal(c.Files["truth.json"], &truth); err != nil {
		t.Fatal(err)
	}
	return truth
}

// Dir writes the case to a new temporary folder.
func (c Case) Dir(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	c.WriteTo(t, dir)
	return dir
}

// WriteTo writes the case's files, but truth.json, below dir.
func (c Case) WriteTo(t testing.TB, dir string) {
	t.Helper()
	for _, path := range c.Paths() {
		WriteFile(t, filepath.Join(dir, path), c.Files[path])
	}
}

// WriteFile writes a file, and makes its folder.
func WriteFile(t testing.TB, path string, data []byte) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600)); err != nil {
		t.Fatal(err)
	}
}
