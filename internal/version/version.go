// Package version says which build of the project is running.
package version

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
)

// A release sets these with -ldflags -X. Nothing writes to them at run time.
var releaseVersion, releaseRevision string

// Version returns the version without a leading "v": that of the release, else
// the one Go derived from the checkout, else "devel", as under "go run".
func Version() string { return current().version }

// Revision returns the commit that was built, with "-modified" if the checkout
// had uncommitted changes, or "unknown".
func Revision() string { return current().revision }

// String describes the build in one line, without the program's name.
func String() string {
	b := current()
	return fmt.Sprintf("%s (revision %s, %s, %s/%s)", b.version, b.revision, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

type build struct{ version, revision string }

func current() build {
	info, _ := debug.ReadBuildInfo()
	return resolve(build{releaseVersion, releaseRevision}, info)
}

func resolve(release build, info *debug.BuildInfo) build {
	stamped := stampedByGo(info)
	return build{
		version:  strings.TrimPrefix(cmp.Or(release.version, stamped.version, "devel"), "v"),
		revision: cmp.Or(release.revision, stamped.revision, "unknown"),
	}
}

func stampedByGo(info *debug.BuildInfo) build {
	var b build
	if info == nil {
		return b
	}
	if info.Main.Version != "(devel)" {
		b.version = info.Main.Version
	}
	modified := false
	for _, setting := range info.Settings {
		switch setting.Key {
		case "vcs.revision":
			b.revision = setting.Value
		case "vcs.modified":
			modified = setting.Value == "true"
		}
	}
	if modified && b.revision != "" {
		b.revision += "-modified"
	}
	return b
}
