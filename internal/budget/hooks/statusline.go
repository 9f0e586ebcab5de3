package hooks

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

const (
	statusLineKey     = "statusLine"
	statusLineCommand = statusLineKey + ".command"
)

// usersStatusLine returns the user's own command within a status line's, and whether ours is around it.
func usersStatusLine(command string) (theirs string, wrapped bool) {
	places := regexp.MustCompile(shellWord).FindAllStringIndex(command, -1)
	var words []string
	for _, place := range places {
		words = append(words, command[place[0]:place[1]])
	}
	if len(words) < 2 || words[1] != "statusline" || !strings.Contains(path.Base(words[0]), "codex-exporter") && !slices.Contains(words, ourMark) {
		return command, false
	}
	dash := slices.Index(words, "--")
	if dash < 0 {
		return "", true
	}
	theirs = strings.TrimSpace(command[places[dash][1]:])
	if len(words) == dash+2 && theirs == words[dash+1] && strings.HasPrefix(theirs, "'") && strings.HasSuffix(theirs, "'") {
		theirs = strings.ReplaceAll(theirs[1:len(theirs)-1], `'\''`, "'")
	}
	return theirs, true
}

// ourMark tells our status line from another program's, whatever name this program has.
const ourMark = "--for=claude"

// InstallStatusLine makes a program's statusline the status line. It returns the user's own command, which goes on printing the line.
func (f *File) InstallStatusLine(goos, program string, flags []string) (theirs string, err error) {
	setting := gjson.Get(f.text, statusLineKey)
	if setting.Type != gjson.Null && (setting.Get("type").Str != "command" || setting.Get("command").Type != gjson.String) {
		return "", errors.New(`statusLine must have the form {"type": "command", "command": "..."}`)
	}
	theirs, _ = usersStatusLine(setting.Get("command").Str)
	command := Line(goos, append([]string{program, "statusline", ourMark}, flags...)...)
	if theirs != "" {
		if goos == "windows" && strings.Contains(theirs, "'") {
			return "", errors.New("the shells of Windows read the ' in your status line differently; move the command into a script")
		}
		command += " -- '" + strings.ReplaceAll(theirs, "'", `'\''`) + "'"
	}
	if setting.Type == gjson.Null {
		if f.text, err = sjson.SetRaw(f.text, statusLineKey, `{"type":"command"}`); err != nil {
			return "", err
		}
	}
	if command != setting.Get("command").Str {
		f.text, err = sjson.Set(f.text, statusLineCommand, command)
	}
	return theirs, err
}

// UninstallStatusLine puts the user's own command back, or else removes the status line. It leaves one that is not ours.
func (f *File) UninstallStatusLine() (err error) {
	switch theirs, wrapped := usersStatusLine(gjson.Get(f.text, statusLineCommand).Str); {
	case wrapped && theirs == "":
		f.text, err = sjson.Delete(f.text, statusLineKey)
	case wrapped:
		f.text, err = sjson.Set(f.text, statusLineCommand, theirs)
	}
	return err
}
