//go:build !windows

package service

import "os/exec"

func becomeTask() error { return nil }

func hideConsole(*exec.Cmd) {}
