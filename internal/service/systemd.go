package service

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
)

const unitName = name + ".service"

// A restart that is this slow never reaches systemd's start limit, so the
// service also comes back after a long outage, such as a port in use.
const unitTemplate = `[Unit]
Description=%s

[Service]
Type=exec
ExecStart=%s
ExecReload=/bin/sh -c "kill -HUP ${MAINPID}"
%sRestart=on-failure
RestartSec=10
NoNewPrivileges=yes

[Install]
WantedBy=default.target
`

type systemd struct{ host Host }

func (s systemd) Path() string {
	config := s.host.Getenv("XDG_CONFIG_HOME")
	if !filepath.IsAbs(config) {
		config = filepath.Join(s.host.Home, ".config")
	}
	return filepath.Join(config, "systemd", "user", unitName)
}

func (systemd) Logs() string { return "journalctl --user -u " + name }

func (s systemd) files(spec Spec) []File {
	var environment strings.Builder
	for _, v := range spec.Env {
		fmt.Fprintf(&environment, "Environment=%s\n", unitQuote(v.String()))
	}
	return []File{{Path: s.Path(), Content: fmt.Sprintf(unitTemplate, description, execStart(spec), environment.String())}}
}

func execStart(spec Spec) string {
	words := append([]string{spec.Program}, spec.Args...)
	// In a program's path systemd refuses quotes and backslashes, and does not
	// unescape "$". In an argument all of them are fine.
	if strings.ContainsAny(spec.Program, `"'\$`) {
		words = append([]string{"/bin/sh", "-c", `exec "$0" "$@"`}, words...)
	}
	for i, word := range words {
		words[i] = unitQuote(strings.ReplaceAll(word, "$", "$$"))
	}
	return strings.Join(words, " ")
}

func unitQuote(word string) string {
	word = strings.ReplaceAll(word, "%", "%%")
	if word != "" && !strings.ContainsAny(word, ` "'\;`) {
		return word
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(word) + `"`
}

func (s systemd) start(ctx context.Context) error {
	// Enabled by path, in case the manager has another XDG_CONFIG_HOME than the shell.
	for _, args := range [][]string{{"daemon-reload"}, {"enable", s.Path()}, {"restart", unitName}} {
		if _, err := s.systemctl(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

func (s systemd) stop(ctx context.Context) error {
	if _, err := s.systemctl(ctx, "stop", unitName); err != nil {
		return err
	}
	_, err := s.systemctl(ctx, "disable", unitName)
	return err
}

func (s systemd) status(ctx context.Context) (Status, error) {
	output, err := s.systemctl(ctx, "show", "--property=SubState", "--value", unitName)
	state := strings.TrimSpace(output)
	return Status{Running: state == "running", Detail: state}, err
}

func (s systemd) systemctl(ctx context.Context, args ...string) (string, error) {
	return s.host.Run(ctx, "systemctl", append([]string{"--user"}, args...)...)
}
