// Package internal holds only the test of its own layout.
package internal

import (
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/codex-exporter/codex-exporter/"

// stages is the path of the data. A package may import from its own stage and
// from those above it. "x/..." is x and all below it; the longest match wins.
var stages = [][]string{
	{"usage"},
	{"parser"},
	{"internal/text/...", "internal/version", "internal/saturate", "internal/atomicfile", "internal/launch"},
	{"parser/...", "pricing"},
	{"exporter", "internal/litellm"},
	{"internal/config", "internal/pricefile"},
	{"internal/source/..."},
	{"internal/audit", "internal/service"},
	{"internal/ledger/count"},
	{"internal/ledger/..."},
	{"internal/query/..."},
	{"internal/metrics/...", "internal/budget/...", "internal/reconcile"},
	{"internal/serve/..."},
	{"internal/run/...", "internal/doctor"},
	{"internal/gateway/..."},
	{"internal/cli/..."},
	{"cmd/...", "bench"},
	// Last, so that only tests can import it.
	{"internal/testutil/..."},
}

// stageOf returns a package's index in stages, or -1.
func stageOf(pkg string) int {
	patterns := []string{pkg}
	for dir := pkg; dir != "."; dir = path.Dir(dir) {
		patterns = append(patterns, dir+"/...")
	}
	for _, pattern := range patterns {
		stage := slices.IndexFunc(stages, func(s []string) bool { return slices.Contains(s, pattern) })
		if stage >= 0 {
			return stage
		}
	}
	return -1
}

// readImports returns what each package's non-test files import. It parses
// them itself, since "go list" sees one system's files, and go test would not
// know when its cached result is stale.
func readImports(t *testing.T) map[string][]string {
	root := os.DirFS("..")
	imports := map[string][]string{}
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if entry.IsDir() {
			_, noModule := fs.Stat(root, name+"/go.mod")
			if noModule == nil || entry.Name() == "testdata" || entry.Name()[0] == '.' {
				return fs.SkipDir
			}
		}
		if path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../"+name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		list := imports[path.Dir(name)]
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			list = append(list, imported)
		}
		slices.Sort(list)
		imports[path.Dir(name)] = slices.Compact(list)
		return nil
	})
	if err != nil || len(imports) == 0 {
		t.Fatalf("found %d packages: %v", len(imports), err)
	}
	return imports
}

func TestNoPackageImportsFromALaterStage(t *testing.T) {
	imports := readImports(t)
	for _, pkg := range slices.Sorted(maps.Keys(imports)) {
		if stageOf(pkg) < 0 {
			t.Errorf("%s is in no stage; move it into one, or add it to stages", pkg)
			continue
		}
		for _, imported := range imports[pkg] {
			name, ours := strings.CutPrefix(imported, module)
			if ours && stageOf(name) > stageOf(pkg) {
				t.Errorf("%s imports %s, which is in a later stage", pkg, name)
			}
		}
	}
}

func TestCountingNeedsNoSQLAndNoConfig(t *testing.T) {
	imports := readImports(t)
	seen := map[string]bool{}
	var visit func(pkg, chain string)
	visit = func(pkg, chain string) {
		for _, imported := range imports[pkg] {
			name, ours := strings.CutPrefix(imported, module)
			switch {
			case name == "internal/config", strings.Contains(name, "sql"):
				t.Errorf("%s imports %s", chain, name)
			case ours && !seen[name]:
				seen[name] = true
				visit(name, chain+" imports "+name+", which")
			}
		}
	}
	visit("internal/ledger/count", "internal/ledger/count")
}
