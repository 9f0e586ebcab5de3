package codex

import (
	"cmp"
	"context"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/codex-exporter/codex-exporter/internal/source"
	"github.com/codex-exporter/codex-exporter/internal/text/decode"
	"github.com/codex-exporter/codex-exporter/internal/text/label"
	"github.com/codex-exporter/codex-exporter/parser"
	"github.com/codex-exporter/codex-exporter/parser/appserver"
	"github.com/codex-exporter/codex-exporter/parser/codexexec"
)

func appServerFormat() source.Format {
	return source.Format{Name: "codex-app-server", Revision: 3, Duplex: true, Detect: appserver.Detect, New: func(in source.Input) parser.Parser {
		return appserver.New(appserver.Options{Content: in.Content})
	}}
}

func execFormat() source.Format {
	return source.Format{Name: "codex-exec", Revision: 3, Detect: codexexec.Detect, New: func(in source.Input) parser.Parser {
		options := codexexec.Options{Content: in.Content}
		if in.Command != nil {
			options.Describe = func(id string) codexexec.Thread { return describe(in.Command, id) }
		}
		return codexexec.New(options)
	}}
}

// describe works out what Codex did from how it was started.
func describe(command *source.Command, id string) codexexec.Thread {
	args := parseExecArgs(command.Args)
	dir := resolve(command.Dir, args.dir)
	home := HomeFor(command)
	chosen := settingsFor(&args, systemFolder(command.Getenv), home, dir)
	remote := askGit(dir, "config", "--get", "remote.origin.url")
	t := codexexec.Thread{
		Model: chosen.Model, Effort: chosen.Effort, Provider: chosen.Provider,
		Project: label.Project(remote, dir), Repo: label.Repo(remote), Branch: askGit(dir, "branch", "--show-current"),
	}

	// A wrapper can pass flags of its own. Codex refuses --model twice, so that one is sure.
	t.Guessed = t.Model != "" && args.model == "" && !startsCodex(command.Args[:args.start])
	if chosen.Tier != "" {
		t.Tier = decode.Tier(chosen.Tier)
	}
	past := pastRuns{home: home, command: command}
	switch args.action {
	case "fork":
		t.Parent = threadNamed(home, args.thread)
		t.Total = past.of(t.Parent).total
	case "resume":
		h := past.of(id)
		t.Parent = h.parent
		t.Total, t.Spent = h.total, h.spent
		t.SpentBy = command.Started.Add(-time.Millisecond).UTC()
		t.Run = command.Started.UnixNano()
	}
	return t
}

// HomeFor returns the home that Codex uses when a command starts it.
func HomeFor(command *source.Command) string {
	return resolve(command.Dir, cmp.Or(command.Getenv("CODEX_HOME"), filepath.Join(command.UserHome, ".codex")))
}

func resolve(base, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}

// askGit does as Codex does for a rollout, so that both name a project alike.
func askGit(dir string, args ...string) string {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	answer, _ := exec.CommandContext(ctx, "git", append([]string{"-C", dir}, args...)...).Output() // No git, no answer.
	return strings.TrimSpace(string(answer))
}
