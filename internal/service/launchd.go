package service

import (
	"context"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const agentLabel = "io.github.codex-exporter"

// Without MaterializeDatalessFiles, a job cannot read a file that iCloud Drive or Dropbox keeps only online, as they do in a sync_dir.
const agentTemplate = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>%s</string>
  <key>ProgramArguments</key>
  <array>
%s  </array>
  <key>EnvironmentVariables</key>
  <dict>
%s  </dict>
  <key>RunAtLoad</key><true/>
  <key>MaterializeDatalessFiles</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>StandardErrorPath</key><string>%s</string>
</dict>
</plist>
`

type launchd struct{ host Host }

func (l launchd) Path() string {
	return filepath.Join(l.host.Home, "Library", "LaunchAgents", agentLabel+".plist")
}

func (l launchd) Logs() string { return filepath.Join(l.host.Home, "Library", "Logs", name+".log") }

func (l launchd) files(spec Spec) []File {
	var arguments, environment strings.Builder
	for _, arg := range append([]string{spec.Program}, spec.Args...) {
		fmt.Fprintf(&arguments, "    <string>%s</string>\n", html.EscapeString(arg))
	}
	for _, v := range spec.Env {
		fmt.Fprintf(&environment, "    <key>%s</key><string>%s</string>\n", html.EscapeString(v.Name), html.EscapeString(v.Value))
	}
	plist := fmt.Sprintf(agentTemplate, agentLabel, arguments.String(), environment.String(), html.EscapeString(l.Logs()))
	return []File{{Path: l.Path(), Content: plist}}
}

func (l launchd) domain() string { return "gui/" + l.host.User }

func (l launchd) target() string { return l.domain() + "/" + agentLabel }

func (l launchd) start(ctx context.Context) error {
	if err := os.MkdirAll(filepath.Dir(l.Logs()), 0o755); err != nil {
		return err
	}
	if err := l.stop(ctx); err != nil {
		return err
	}
	// A label that was once disabled stays so, and cannot be bootstrapped.
	if _, err := l.host.Run(ctx, "launchctl", "enable", l.target()); err != nil {
		return err
	}
	_, err := l.host.Run(ctx, "launchctl", "bootstrap", l.domain(), l.Path())
	return err
}

func (l launchd) stop(ctx context.Context) error {
	if !l.loaded(ctx) {
		return nil
	}
	if _, err := l.host.Run(ctx, "launchctl", "bootout", l.target()); err != nil {
		return err
	}
	// bootout can return while the job is still stopping, and until it has
	// stopped the label cannot be loaded again.
	for deadline := time.Now().Add(30 * time.Second); l.loaded(ctx); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("launchd has not unloaded %s", l.target())
		}
	}
	return ctx.Err()
}

func (l launchd) loaded(ctx context.Context) bool {
	_, err := l.host.Run(ctx, "launchctl", "print", l.target())
	return err == nil
}

func (l launchd) status(ctx context.Context) (Status, error) {
	output, err := l.host.Run(ctx, "launchctl", "print", l.target())
	if err != nil {
		return Status{Detail: "not loaded"}, ctx.Err()
	}
	for line := range strings.Lines(output) {
		if state, ok := strings.CutPrefix(strings.TrimSpace(line), "state = "); ok {
			return Status{Running: state == "running", Detail: state}, nil
		}
	}
	return Status{Detail: "unknown"}, nil
}
