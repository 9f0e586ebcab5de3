package service

import (
	"cmp"
	"errors"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/config"
)

// ForUser returns the service of the user who runs this program.
func ForUser(env config.Env) (Service, error) {
	if env.Home == "" {
		return Service{}, errors.New("there is no home folder to keep a service in; set HOME")
	}
	host := Host{
		OS: cmp.Or(env.GOOS, runtime.GOOS), Home: env.Home, User: strconv.Itoa(os.Getuid()),
		Getenv: env.Getenv, Run: Exec,
	}
	if runtime.GOOS == "windows" {
		account, err := user.Current()
		if err != nil {
			return Service{}, err
		}
		host.User = account.Username
	}
	return New(host)
}

// CheckLasting refuses a program that will not be there when it is wanted.
func CheckLasting(program string) error {
	if strings.Contains(filepath.ToSlash(program), "/go-build") {
		return errors.New("this binary belongs to 'go run' and will be deleted; run 'go install ./cmd/codex-exporter' and use that one")
	}
	return nil
}
