package service

import (
	"cmp"
	"context"
	"fmt"
	"html"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// A trigger and a principal that both name the user need no administrator. By
// default a task would stop on battery power, and after three days.
const taskTemplate = `<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>%[1]s</Description></RegistrationInfo>
  <Triggers>
    <LogonTrigger><UserId>%[2]s</UserId></LogonTrigger>
  </Triggers>
  <Principals>
    <Principal id="User">
      <UserId>%[2]s</UserId>
      <LogonType>InteractiveToken</LogonType>
      <RunLevel>LeastPrivilege</RunLevel>
    </Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>StopExisting</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <RestartOnFailure><Interval>PT1M</Interval><Count>255</Count></RestartOnFailure>
  </Settings>
  <Actions Context="User">
    <Exec>
      <Command>%[3]s</Command>
      <Arguments>%[4]s</Arguments>
    </Exec>
  </Actions>
</Task>
`

// taskEncoding is the one that schtasks reads.
var taskEncoding = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)

// scheduler is the Windows Task Scheduler. A task has no environment and no log
// of its own, and it expands %NAME% in its arguments with no way to escape
// that. So the task runs "service run FILE", and the file, a Launch, holds the rest.
type scheduler struct{ host Host }

func (s scheduler) dir() string {
	return filepath.Join(cmp.Or(s.host.Getenv("LOCALAPPDATA"), filepath.Join(s.host.Home, "AppData", "Local")), name)
}

func (s scheduler) Logs() string { return filepath.Join(s.dir(), "service.log") }

func (s scheduler) files(spec Spec) []File {
	launch := filepath.Join(s.dir(), "service.json")
	// A Windows path holds no quote, and these do not end in a backslash.
	program, arguments := `"`+spec.Program+`"`, `service run "`+launch+`"`
	return []File{
		{Path: s.Path(), encoding: taskEncoding, Content: fmt.Sprintf(taskTemplate,
			description, html.EscapeString(s.host.User), html.EscapeString(program), html.EscapeString(arguments))},
		{Path: launch, Content: Launch{Args: spec.Args, Env: spec.Env, Log: s.Logs()}.encode()},
	}
}

func (s scheduler) Path() string { return filepath.Join(s.dir(), "task.xml") }

func (s scheduler) start(ctx context.Context) error {
	if err := s.schtasks(ctx, "/Create", "/XML", s.Path(), "/F"); err != nil {
		return err
	}
	return s.schtasks(ctx, "/Run")
}

func (s scheduler) stop(ctx context.Context) error {
	_ = s.schtasks(ctx, "/End") // a task that is not running needs no ending
	return s.schtasks(ctx, "/Delete", "/F")
}

// status asks PowerShell, because schtasks answers in the user's language.
func (s scheduler) status(ctx context.Context) (Status, error) {
	output, err := s.host.Run(ctx, "powershell", "-NoProfile", "-NonInteractive", "-Command",
		"(Get-ScheduledTask -ErrorAction Stop -TaskName '"+s.task()+"').State")
	state := strings.ToLower(strings.TrimSpace(output))
	return Status{Running: state == "running", Detail: state}, err
}

// task names the user, because all users of a machine share the task names.
func (s scheduler) task() string {
	return name + "-" + strings.NewReplacer(`\`, "-", "'", "-").Replace(s.host.User)
}

func (s scheduler) schtasks(ctx context.Context, verb string, args ...string) error {
	_, err := s.host.Run(ctx, "schtasks", append([]string{verb, "/TN", s.task()}, args...)...)
	return err
}
