package cli

import (
	"fmt"
	"io"

	"github.com/codex-exporter/codex-exporter/internal/budget/hooks"
)

// finishInstall saves an agent's settings file unless its edit failed with err, and tells the user.
func finishInstall(w io.Writer, file *hooks.File, err error) error {
	if err == nil {
		err = file.Save()
	}
	if err != nil {
		return fmt.Errorf("cannot install in %s: %w", file.Path, err)
	}
	verb := "Already installed in"
	if file.Changed() {
		verb = "Installed in"
	}
	fmt.Fprintf(w, "%s %s.\n", verb, file.Path)
	return nil
}

// finishUninstall is finishInstall for a removal.
func finishUninstall(w io.Writer, file *hooks.File, err error) error {
	if err == nil {
		err = file.Save()
	}
	if err != nil {
		return fmt.Errorf("cannot change %s: %w", file.Path, err)
	}
	verb := "Not installed in"
	if file.Changed() {
		verb = "Removed from"
	}
	fmt.Fprintf(w, "%s %s.\n", verb, file.Path)
	return nil
}
