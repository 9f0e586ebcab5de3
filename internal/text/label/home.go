package label

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Home is the project of work in a user's home folder, whose own name is the login name.
const Home = "home"

// usualHomes are the places of home folders, in lower case with slashes. A log may come from any machine.
var usualHomes = regexp.MustCompile(`^(` + strings.Join([]string{
	// Linux and the BSDs, also as Windows sees them under WSL.
	`(/wsl(\$|\.localhost)/[^/]+)?((/var|/usr|/export)?/home/[^/]+|/root)`,
	// macOS.
	`(/system/volumes/data)?/users/[^/]+`,
	`(/private)?/var/root`,
	// Windows, also as WSL, Git Bash and Cygwin see it.
	`((/\?)?/?[a-z]:|(/mnt|/cygdrive)?/[a-z])/users/[^/]+`,
}, "|") + `)$`)

// ownHomes are the present user's home folder, as it is named and with its links resolved.
var ownHomes = sync.OnceValue(func() []string {
	home, err := os.UserHomeDir()
	if err != nil || filepath.Dir(home) == home {
		return nil
	}
	resolved, err := filepath.EvalSymlinks(home)
	if err != nil {
		resolved = home
	}
	return []string{normalPath(home), normalPath(resolved)}
})

// IsHomeFolder reports whether a path, from any machine, is that of a user's home folder.
func IsHomeFolder(dir string) bool {
	dir = normalPath(dir)
	return usualHomes.MatchString(dir) || slices.Contains(ownHomes(), dir)
}

// normalPath spells the paths of all operating systems alike.
func normalPath(dir string) string {
	return path.Clean(strings.ToLower(strings.ReplaceAll(dir, `\`, "/")))
}
