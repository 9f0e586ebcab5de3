package config

import (
	"reflect"
	"sync"

	"github.com/spf13/pflag"
)

// Flags holds what was given on the command line. The zero Flags is none.
type Flags struct {
	configFile string
	codexHomes []string
	given      []given
	// asksForPush is set by AskForPush.
	asksForPush bool
}

// AskForPush is for a flag that is no setting, but has no use without a push. It has the effect of otlp.enabled.
func (f *Flags) AskForPush() { f.asksForPush = true }

type given struct{ flag, key, text string }

// Register adds the flags of every command to set.
func (f *Flags) Register(set *pflag.FlagSet) {
	set.StringVar(&f.configFile, "config", "", "config `FILE` (default codex-exporter/config.yaml in your config folder)")
	set.StringArrayVar(&f.codexHomes, "codex-home", nil, "Codex home to read, as `[NAME=]DIR`; repeatable, globs work (default $CODEX_HOME, else ~/.codex)")
	f.Bind(set, "state-dir", "state_dir", "`DIR` of the ledger (default codex-exporter in your state folder)")
	f.Bind(set, "prices", "prices", "price `FILE` to lay over the built-in table")
	f.Bind(set, "label", "labels.constant", "constant label on every usage series, as `NAME=VALUE`; repeatable")
	f.Bind(set, "agents", "agents", "comma-separated `LIST` of agents to read, or auto")
	f.Bind(set, "log.level", "log.level", "`LEVEL` of the program's log: debug, info, warn or error")
	f.Bind(set, "log.format", "log.format", "`FORMAT` of the program's log: logfmt or json")
}

// defaultFields are only read. Every start binds the flags of all commands.
var defaultFields = sync.OnceValue(func() []field { return fieldsOf(new(Default())) })

// Bind adds to set a flag for the setting with the dotted key, such as
// "otlp.endpoint". A word of usage in backquotes names the flag's argument.
func (f *Flags) Bind(set *pflag.FlagSet, name, key, usage string) {
	setting, ok := findField(defaultFields(), key)
	if !ok {
		panic("config: --" + name + " is bound to the unknown key " + key)
	}
	isBool := setting.value.Kind() == reflect.Bool
	flag := set.VarPF(&boundFlag{flags: f, name: "--" + name, key: key, text: setting.text(), isBool: isBool}, name, "", usage)
	if isBool {
		flag.NoOptDefVal = "true"
	}
}

// boundFlag only keeps its text: Load reads it, with the rules of the file.
type boundFlag struct {
	flags           *Flags
	name, key, text string
	isBool          bool
}

func (b *boundFlag) Set(text string) error {
	b.text = text
	b.flags.given = append(b.flags.given, given{b.name, b.key, text})
	return nil
}

func (b *boundFlag) String() string { return b.text }

// Type tells the help whether the flag takes a value.
func (b *boundFlag) Type() string {
	if b.isBool {
		return "bool"
	}
	return "string"
}
