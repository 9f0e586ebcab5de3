package label

import "cmp"

// Checkout is what the files of a git checkout say about it.
type Checkout struct {
	// Remote is a URL, which may hold credentials.
	Remote string
	// Main is the folder of the repository's main worktree. It is empty unless the checkout is a linked worktree.
	Main string
}

// Locator names the project and the repository of a working folder. A parser
// embeds it. The zero value goes by the log alone.
type Locator struct{ checkoutAt func(dir string) Checkout }

// UseCheckouts gives the way to look at a folder, since a parser opens no file.
func (l *Locator) UseCheckouts(checkoutAt func(dir string) Checkout) { l.checkoutAt = checkoutAt }

// Locate prefers the remote URL that the log names, which may be empty, to that of the folder.
func (l *Locator) Locate(remoteURL, dir string) (project, repo string) {
	if remoteURL == "" && l.checkoutAt != nil {
		checkout := l.checkoutAt(dir)
		remoteURL = checkout.Remote
		dir = cmp.Or(checkout.Main, dir)
	}
	return Project(remoteURL, dir), Repo(remoteURL)
}
