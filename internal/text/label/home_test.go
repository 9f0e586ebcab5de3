package label_test

import (
	"testing"

	"github.com/codex-exporter/codex-exporter/internal/text/label"
)

func TestAHomeFolderOfAnySystemIsTheProjectHome(t *testing.T) {
	for want, dirs := range map[string][]string{
		"home": {
			"/home/ann", "/home/ann/", "/home/ann/.", "/root", "/var/home/ann", "/usr/home/ann", "/Users/ann", "/var/root", "/System/Volumes/Data/Users/ann",
			`C:\Users\Ann Lee`, `d:\users\ann\`, "C:/Users/ann", `\\?\C:\Users\ann`, "/C:/Users/ann", "/c/Users/ann", "/cygdrive/c/Users/ann",
			"/mnt/c/Users/ann", "/mnt/c/users/ann", `\\wsl$\Ubuntu\home\ann`, `\\wsl.localhost\Ubuntu\root`,
		},
		"shop": {"/home/ann/shop", "/root/shop", "/srv/home/shop", "/src/users/shop", `C:\Users\ann\shop`, `C:\src\Users\shop`, "/mnt/data/users/shop", "home/shop"},
		"root": {"/srv/root"},
		"":     {"", "/"},
	} {
		for _, dir := range dirs {
			if got := label.Project("", dir); got != want {
				t.Errorf("%s is the project %q, want %q", dir, got, want)
			}
		}
	}
	if got := label.Project("git@example.com:ann/dotfiles.git", "/home/ann"); got != "dotfiles" {
		t.Errorf("a repository in the home folder is the project %q", got)
	}
}
