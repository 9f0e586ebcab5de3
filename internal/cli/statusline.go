package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/codex-exporter/codex-exporter/internal/cli/status"
	"github.com/codex-exporter/codex-exporter/internal/config"
	"github.com/codex-exporter/codex-exporter/internal/ledger"
	"github.com/codex-exporter/codex-exporter/internal/ledger/count"
	"github.com/codex-exporter/codex-exporter/internal/query"
	"github.com/codex-exporter/codex-exporter/internal/source/agents"
	"github.com/codex-exporter/codex-exporter/internal/source/spool"
	"github.com/codex-exporter/codex-exporter/parser/claude"
)

const (
	// statusLineAgent is the only agent that has a status line.
	statusLineAgent = "claude"
	// statusLineDeadline ends a wait for a dead disk or a long first scan. The next call goes on with the scan.
	statusLineDeadline = 5 * time.Second
	// statusLineInput is far beyond the 2 kB that Claude Code sends.
	statusLineInput = 1 << 20
)

func statusLineCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "statusline [-- COMMAND...]",
		Short: "Be Claude Code's status line, and record its quota",
		Long: `Read the input of Claude Code's status line, store its quota reading, and print one line: the quota left,
the session's cost and context, and today's spend. Run 'statusline install' to set it up.

With a COMMAND, hand it the input and print its output instead. A single word is run by the shell.
Nothing but the reading and the session's id is stored. After any fault it still prints a line, and exits with status 0.`,
		Annotations:        map[string]string{failsOpen: "true"},
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true},
		Args:               cobra.ArbitraryArgs,
		RunE: func(command *cobra.Command, args []string) error {
			dash := command.ArgsLenAtDash()
			if len(args) > 0 && dash < 0 {
				fmt.Fprintln(a.stdout, status.AgentLine{Fault: true})
				return fmt.Errorf("%q is neither install nor uninstall; a command of your own must follow --", args[0])
			}
			return runStatusLine(command.Context(), a, args[max(dash, 0):])
		},
	}
	command.Flags().String("for", statusLineAgent, "marks the command in Claude Code's settings")
	_ = command.Flags().MarkHidden("for") // It fails only for a flag that does not exist.
	command.AddCommand(statusLineActions(a)...)
	return command
}

func runStatusLine(ctx context.Context, a *app, theirs []string) error {
	a.logger = slog.New(slog.DiscardHandler)
	stdin := a.stdin
	if file, ok := stdin.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		stdin = strings.NewReader("{}") // A person is trying it out.
	}
	text, readErr := io.ReadAll(io.LimitReader(stdin, statusLineInput))
	input, parseErr := claude.ParseStatusLine(text)

	var startErr error
	if len(theirs) > 0 {
		command := usersCommand(ctx, theirs)
		command.Stdin = io.MultiReader(bytes.NewReader(text), stdin)
		command.Stdout, command.Stderr = a.rawStdout, a.rawStderr
		if startErr = command.Start(); startErr == nil {
			_, err := inTime(ctx, statusLineDeadline, func(context.Context) (struct{}, error) { return struct{}{}, storeReading(a, &input) })
			return errors.Join(readErr, parseErr, err, command.Wait())
		}
	}
	line, err := inTime(ctx, statusLineDeadline, func(ctx context.Context) (*status.AgentLine, error) {
		storeErr := storeReading(a, &input)
		line, err := readAgentLine(ctx, a, &input)
		if err == nil && storeErr != nil && input.Reading() != nil {
			line.Home = homeOfReading(a, &input)
		}
		return line, cmp.Or(err, storeErr)
	})
	if line == nil {
		line = &status.AgentLine{Now: a.now(), Home: homeOfReading(a, &input), Fault: true}
	}
	line.Context = input.Context.Percent
	fmt.Fprintln(a.stdout, line)
	return errors.Join(readErr, parseErr, startErr, err)
}

// usersCommand gives a single word to the shell that Claude Code would have given it to.
func usersCommand(ctx context.Context, words []string) *exec.Cmd {
	if _, notProgram := exec.LookPath(words[0]); len(words) == 1 && (notProgram != nil || !strings.Contains(words[0], " ")) {
		shell := []string{"/bin/sh", "-c"}
		if runtime.GOOS == "windows" {
			shell = []string{"powershell", "-NoProfile", "-Command"}
			if _, err := exec.LookPath("sh"); err == nil {
				shell = []string{"sh", "-c"}
			}
		}
		words = append(shell, words[0])
	}
	return exec.CommandContext(ctx, words[0], words[1:]...) //nolint:gosec // It is the user's own command.
}

func storeReading(a *app, input *claude.StatusLine) error {
	reading := input.Reading()
	if reading == nil {
		return nil
	}
	c, err := config.Load(a.flags, a.env)
	if err != nil {
		return err
	}
	return spool.WriteNewReading(c.StateDir, a.now, reading, int64(input.Cost.APIMillis))
}

// homeOfReading has only the quota in the input, for when the ledger cannot tell.
func homeOfReading(a *app, input *claude.StatusLine) query.Home {
	home := query.Home{Agent: statusLineAgent}
	if reading := input.Reading(); reading != nil {
		reading.Time = a.now()
		home.Quotas = query.QuotasOf(reading, a.now())
	}
	return home
}

func readAgentLine(ctx context.Context, a *app, input *claude.StatusLine) (line *status.AgentLine, err error) {
	settings, err := a.readSettings()
	if err != nil {
		return nil, err
	}
	own := agents.HomeAround(input.Transcript)
	err = a.ask(ctx, settings, func(l *ledger.Ledger) error {
		spending := query.NewSpending(settings.Config, a.now)
		if err := spending.Read(l, spending.DayOf(a.now()), nil); err != nil {
			return err
		}
		summary := spending.Summary()
		line = &status.AgentLine{Now: summary.Now, Home: homeOfReading(a, input), Today: &summary.Today.Sum, Unread: a.unreadAgents(settings.Config)}
		label := labelOfAgentHome(l, func(h *ledger.Home) bool { return h.SameAs(&own) })
		for _, home := range summary.Homes {
			if home.Agent == statusLineAgent && home.Name == label && len(home.Quotas) > 0 {
				line.Home = home
			}
		}
		if input.SessionID == "" {
			return nil
		}
		// A session that is not in the ledger may be of a home that is not read, and must not look free.
		sum, err := query.SumTree(l, count.SessionID{Agent: statusLineAgent, ID: input.SessionID})
		if sum.Last != 0 {
			line.Session = &sum
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return line, nil
}

// labelOfAgentHome returns the label of the session's home, else that of Claude Code's only one, else nothing.
func labelOfAgentHome(l *ledger.Ledger, isOwn func(*ledger.Home) bool) string {
	var labels []string
	for _, home := range l.Homes.InView() {
		if home.Agent == statusLineAgent && isOwn(home) {
			return home.Label
		}
		if home.Agent == statusLineAgent {
			labels = append(labels, home.Label)
		}
	}
	if len(labels) == 1 {
		return labels[0]
	}
	return ""
}
