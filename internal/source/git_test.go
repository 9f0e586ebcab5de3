package source_test

import (
	"path/filepath"
	"testing"

	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/testutil/corpus"
)

func TestAFolderIsLocatedByItsGitConfig(t *testing.T) {
	work := t.TempDir()
	for path, text := range map[string]string{
		"shop/.git/config":                 "[core]\nurl = wrong\n[Remote \"origin\"]\r\n\tpushurl = host:a/b\r\n\tURL=\"git@host:acme/store.git\" ; moved\r\n",
		"shop/api/main.go":                 "",
		"shop/lib/.git":                    "gitdir: ../.git/modules/lib",
		"shop/.git/modules/lib/config":     "[remote \"upstream\"] url = https://host/acme/library",
		"local/.git/config":                "[core]\n",
		"local/docs/index.md":              "",
		"local/.git/worktrees/2/commondir": "../..\n",
		"trees/2/.git":                     "gitdir: " + filepath.Join(work, "local/.git/worktrees/2") + "\n",
		"broken/.git":                      "\x00",
	} {
		corpus.WriteFile(t, filepath.Join(work, path), []byte(text))
	}
	for _, test := range []struct{ logged, dir, project, repo string }{
		{"", "shop/api", "store", "acme/store"},
		{"", "shop/lib", "library", "acme/library"},
		{"", "shop/gone", "gone", ""},
		{"host:acme/logged", "shop", "logged", "acme/logged"},
		{"", "local/docs", "docs", ""},
		{"", "trees/2", "local", ""},
		{"", "broken", "broken", ""},
	} {
		if project, repo := source.Locate(test.logged, filepath.Join(work, test.dir)); project != test.project || repo != test.repo {
			t.Errorf("%+v: %q, %q", test, project, repo)
		}
	}
}

func TestAWindowsFolderIsOneProjectInAnyCase(t *testing.T) {
	for dir, want := range map[string]string{
		`C:\Work\WebShop`: "webshop", `c:/work/webshop`: "webshop", `\\?\D:\WebShop`: "webshop", "/mnt/c/Work/WebShop": "webshop",
		"/mnt/data/WebShop": "WebShop", "/srv/WebShop": "WebShop",
	} {
		if project, _ := source.Locate("", dir); project != want {
			t.Errorf("%s is the project %s", dir, project)
		}
	}
}
