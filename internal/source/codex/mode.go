package codex

import (
	"slices"
	"strings"
)

// subcommandOf returns the first word of Codex's arguments that is no flag. That may also be a prompt.
func subcommandOf(args []string) string {
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		flag, _, joined := splitFlag(args[i])
		if flag == "" {
			return args[i]
		}
		if !joined && takesValue(flag) {
			i++
		}
	}
	return ""
}

// isCodexProcess takes the arguments of a running process. A release's binary may have its platform in its name.
func isCodexProcess(args []string) bool {
	if len(args) == 0 {
		return false
	}
	name := programName(args[0])
	return name == "codex" || strings.HasPrefix(name, "codex-x86_64") || strings.HasPrefix(name, "codex-aarch64")
}

// IsExec reports whether a process is a Codex that runs one task with no user, and ends cleanly at an interrupt.
func IsExec(args []string) bool {
	return isCodexProcess(args) && slices.Contains([]string{"exec", "e", "review"}, subcommandOf(args[1:]))
}

// IsAppServer reports whether a process is Codex's app-server, which its daemon is too.
func IsAppServer(args []string) bool {
	return isCodexProcess(args) && subcommandOf(args[1:]) == "app-server"
}

// withoutUI are the subcommands that do not open the terminal UI.
var withoutUI = strings.Fields(`exec e review login logout mcp mcp-server proto plugin app app-server remote-control completion update
	doctor sandbox debug apply a cloud queue archive unarchive delete migrate-rollouts migrate-nfs-db exec-server features agents help`)

// TerminalUI reports whether a command opens Codex's terminal UI, and how many of its words name the program.
func TerminalUI(command []string) (programWords int, ok bool) {
	for i, word := range command {
		if i == 0 && programName(word) == "codex" || startsCodex(command[:i+1]) {
			return i + 1, !slices.Contains(withoutUI, subcommandOf(command[i+1:]))
		}
	}
	return 0, false
}
