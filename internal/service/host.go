package service

import (
	"errors"
	"os"
	"os/user"
	"runtime"
	"strconv"

	"github.com/codex-exporter/codex-exporter/internal/config"
)

// ForUser returns the service of the user who runs this program.
func ForUser(env config.Env) (Service, error) {
	if env.Home == "" {
		return Service{}, errors.New("there is no home folder to keep a service in; set HOME")
	}
	host := Host{
		OS: env.OS(), Home: env.Home, User: strconv.Itoa(os.Getuid()),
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
