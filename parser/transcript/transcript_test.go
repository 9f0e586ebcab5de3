package transcript

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/codex-exporter/codex-exporter/usage"
)

func TestOnlyAListedProgramIsNamed(t *testing.T) {
	o := Options{Programs: []string{"Deploy.sh"}}
	for command, want := range map[string]string{
		`rg -n x | head`:                                     "rg",
		`cd "a b; c" && FOO=1 BAR="x y" go test`:             "go",
		"# look\necho '== a; b'; /usr/bin/git diff":          "git",
		`sudo -n timeout 30 make`:                            "make",
		`bash -lc 'cd x && npm test'`:                        "npm",
		`for f in a b; do sed -n 1p $f; done`:                "sed",
		"cd x && \\\n  cargo build":                          "cargo",
		`python3.12 - <<EOF`:                                 "python3",
		`echo hi`:                                            "echo",
		`$p='C:\a b'; $lines=get-content $p`:                 "Get-Content",
		`$f = @(@{a=1;b=2}); foreach ($x in $f) { rg $x }`:   "rg",
		`& "C:\Program Files\Git\git.exe" status`:            "git",
		`powershell.exe -NoProfile -Command "Get-ChildItem"`: "Get-ChildItem",
		`./scripts/deploy.sh prod`:                           "Deploy.sh",
		`./secret.sh | grep x`:                               "other",
		`bash secret.sh`:                                     "other",
		`$SECRET run`:                                        "other",
		`SECRET=1`:                                           "other",
		`"unclosed`:                                          "other",
		``:                                                   "other",
	} {
		if got := o.Command([]byte(command)).Name; got != want {
			t.Errorf("%s is named %s, want %s", command, got, want)
		}
	}
}

func FuzzCommand(f *testing.F) {
	f.Add([]byte(`$a = @(1); bash -c "cd x; FOO=1 rg y"`))
	f.Fuzz(func(t *testing.T, command []byte) {
		name := new(Options).Command(command).Name
		if _, listed := wellKnown[string(baseName(nil, []byte(name)))]; !listed && name != usage.NameOther && name != "echo" {
			t.Errorf("%q is on no list", name)
		}
	})
}

// The inputs here follow no rule, as when a log lacks records or two writers share it.
func TestAContextAddsUpAndItsStateIsBounded(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var tracker Tracker
	var input int64
	for i := range 5000 {
		for range r.IntN(4) {
			origin := usage.Origin{Source: usage.Source(r.IntN(int(usage.Sources)))}
			if origin.Source == usage.SourceMCP {
				origin.Name = fmt.Sprint("server", r.IntN(500))
			}
			tracker.Add(Item{Origin: origin, Tokens: r.Int64N(3000), OpensTurn: r.IntN(9) == 0, Measured: r.IntN(3) == 0})
		}
		switch input += r.Int64N(5000); r.IntN(400) {
		case 0:
			tracker.Compact(nil)
			input = 1 + r.Int64N(9000)
		case 1:
			tracker.RollBack(2)
		case 2, 3:
			input = 1 + r.Int64N(input)
		}
		size := usage.Tokens{Input: input, CachedInput: r.Int64N(input + 1), CacheWrite: r.Int64N(500)}.Clamp()
		var sum int64
		for p := range tracker.Request(size, r.IntN(50) == 0).All {
			sum += p.Amount
		}
		state, err := json.Marshal(&tracker)
		if sum != input || err != nil || len(state) > 2000 {
			t.Fatalf("request %d: %d of %d tokens, a state of %d bytes, %v", i, sum, input, len(state), err)
		}
		var restored Tracker
		if err := json.Unmarshal(state, &restored); err != nil || !slices.Equal(restored.All(), tracker.All()) {
			t.Fatalf("request %d: restored %v from %v: %v", i, restored.All(), tracker.All(), err)
		}
	}
}
