package launch

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// Inspect looks a process up.
func Inspect(pid int) Process {
	p := Process{PID: pid}
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return p
	}
	defer windows.CloseHandle(process) //nolint:errcheck // It was only read.
	var basic windows.PROCESS_BASIC_INFORMATION
	if windows.NtQueryInformationProcess(process, windows.ProcessBasicInformation, unsafe.Pointer(&basic), uint32(unsafe.Sizeof(basic)), nil) == nil {
		p.Parent = int(basic.InheritedFromUniqueProcessId)
	}
	// The answer is a header, and after it the text that the header points to.
	line := new(struct {
		windows.NTUnicodeString
		_ [1 << 15]uint16
	})
	if windows.NtQueryInformationProcess(process, windows.ProcessCommandLineInformation, unsafe.Pointer(line), uint32(unsafe.Sizeof(*line)), nil) == nil {
		p.Args, _ = windows.DecomposeCommandLine(line.String())
	}
	return p
}
