package version

import (
	"runtime/debug"
	"testing"
)

func TestResolve(t *testing.T) {
	checkout := func(version, modified string) *debug.BuildInfo {
		return &debug.BuildInfo{
			Main:     debug.Module{Version: version},
			Settings: []debug.BuildSetting{{Key: "vcs.modified", Value: modified}, {Key: "vcs.revision", Value: "abc123"}},
		}
	}
	tests := map[string]struct {
		release build
		info    *debug.BuildInfo
		want    build
	}{
		"a release wins":     {build{"1.2.3", "def456"}, checkout("v1.0.0", "false"), build{"1.2.3", "def456"}},
		"a tagged checkout":  {build{}, checkout("v1.0.0", "false"), build{"1.0.0", "abc123"}},
		"an edited checkout": {build{}, checkout("v1.0.0+dirty", "true"), build{"1.0.0+dirty", "abc123-modified"}},
		"go run":             {build{}, &debug.BuildInfo{Main: debug.Module{Version: "(devel)"}}, build{"devel", "unknown"}},
		"no build info":      {build{}, nil, build{"devel", "unknown"}},
	}
	for name, test := range tests {
		if got := resolve(test.release, test.info); got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}
