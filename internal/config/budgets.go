package config

import (
	"cmp"
	"os/exec"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/launch"
	"github.com/codex-exporter/codex-exporter/internal/text/yamlfile"
)

const keyWebhook = "notify.webhook"

// Budgets are the limits of spending. 0 is no limit.
type Budgets struct {
	Day   float64 `yaml:"day" config:"dollars"`
	Week  float64 `yaml:"week" config:"dollars"`
	Month float64 `yaml:"month" config:"dollars"`
	// Session covers one session with its subagents.
	Session float64 `yaml:"session" config:"dollars"`
	// QuotaReserve is the part of any quota window that is to stay unused.
	QuotaReserve float64 `yaml:"quota_reserve" config:"percent"`
}

// Guard configures the command that an agent's hooks run.
type Guard struct {
	Mode   string  `yaml:"mode" oneof:"block warn"`
	WarnAt float64 `yaml:"warn_at" config:"percent"`
}

// GuardBlock is the value of Guard.Mode that refuses work at a limit.
const GuardBlock = "block"

// Notify says whom serve tells of the levels that budgets and quotas pass.
type Notify struct {
	At      []float64 `yaml:"at" config:"percent"`
	Command []string  `yaml:"command" config:"command"`
	// Webhook is a secret, since whoever knows a Slack URL can post to it.
	Webhook string `yaml:"webhook" config:"secret"`

	fault error
}

// CheckNotify returns what keeps notifications from being sent, if anything. It stops only serve.
func (c *Config) CheckNotify() error {
	n := c.Notify
	isURL := isEndpoint(n.Webhook) && strings.Contains(n.Webhook, "://")
	err := cmp.Or(
		n.fault,
		c.require(keyWebhook, n.Webhook == "" || isURL, "it must be a URL that begins with https:// or http://"),
		c.require("notify.command", !isShellLine(n.Command), "no shell reads it, so give a list of the program and its arguments, such as [notify-send, Codex]"),
		c.require("notify.command", !isBatchFile(n.Command), "Windows gives a batch file its arguments through a shell, so name a program, such as [pwsh, -File, notify.ps1]"),
	)
	if err != nil {
		return Invalid(err)
	}
	return nil
}

// isShellLine tells "notify-send Codex" from the path of a program that has a space.
func isShellLine(command []string) bool {
	if len(command) == 0 || !strings.Contains(command[0], " ") {
		return false
	}
	_, err := exec.LookPath(command[0])
	return err != nil
}

func isBatchFile(command []string) bool {
	if len(command) == 0 || runtime.GOOS != "windows" {
		return false
	}
	program, _ := exec.LookPath(command[0]) // One that is missing fails when it is run.
	return launch.IsBatch(program)
}

func (c *Config) validateBudgets() error {
	b := c.Budgets
	const notNegative = "it must be 0 or more"
	return cmp.Or(
		c.require("budgets.day", b.Day >= 0, notNegative),
		c.require("budgets.week", b.Week >= 0, notNegative),
		c.require("budgets.month", b.Month >= 0, notNegative),
		c.require("budgets.session", b.Session >= 0, notNegative),
		c.require("budgets.quota_reserve", b.QuotaReserve >= 0 && b.QuotaReserve < 100, "it must be a percent from 0 to below 100"),
		c.require("guard.warn_at", c.Guard.WarnAt >= 1 && c.Guard.WarnAt <= 100, "it must be a percent from 1 to 100"),
		c.require("notify.at", !slices.ContainsFunc(c.Notify.At, func(level float64) bool { return level < 1 }), "each must be a percent of 1 or more, such as 80"),
	)
}

// readCommand keeps each argument as it is, commas included. A program with a folder is a path like any other.
func (l *loader) readCommand(f field, list yamlfile.Node) error {
	from := l.originOf(list)
	l.c.origins[f.key] = from
	var command []string
	for _, n := range list.Items() {
		word, err := n.Text()
		if err != nil {
			return err
		}
		command = append(command, word)
	}
	if len(command) == 0 || command[0] == "" {
		return nil
	}
	firstWord, _, _ := strings.Cut(command[0], " ")
	if strings.ContainsAny(firstWord, `/\`) {
		program, err := l.env.absolute(command[0], l.base)
		if err != nil {
			return f.invalid(from, command[0], err.Error())
		}
		command[0] = program
	}
	f.value.Set(reflect.ValueOf(command))
	return nil
}
