//go:build unix

package service

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestAProgramInACacheIsRefused(t *testing.T) {
	for program, refused := range map[string]bool{
		"/home/a/.npm/_npx/0f3a/node_modules/codex-exporter/codex-exporter": true,
		"/home/a/.cache/pnpm/dlx/0f3a/node_modules/codex-exporter":          true,
		"/tmp/bunx-1000-codex-exporter@latest/node_modules/codex-exporter":  true,
		"/tmp/go-build123/b001/exe/codex-exporter":                          true,
		"/usr/lib/node_modules/codex-exporter/codex-exporter":               false,
		"/home/dlx/bin/codex-exporter":                                      false,
	} {
		if _, err := lastingPath(program); errors.Is(err, ErrTemporary) != refused {
			t.Errorf("%s: %v", program, err)
		}
	}
}

func TestALinkIsPreferredToItsVersionedTarget(t *testing.T) {
	dir := t.TempDir()
	target := filepath.Join(dir, "codex-exporter-1.2.3")
	link := filepath.Join(dir, "current")
	other := filepath.Join(dir, "other")
	if err := errors.Join(os.WriteFile(target, nil, 0o700), os.WriteFile(other, nil, 0o700), os.Symlink(target, link)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	for name, want := range map[string]string{"current": link, link: link, "other": target, "missing": target} {
		if got, err := lastingPath(target, name); got != want || err != nil {
			t.Errorf("started as %s: %s, %v; want %s", name, got, err, want)
		}
	}
}
