package follow

import (
	"path/filepath"
	"time"
)

// Skips counts the records of one log that could not be read.
type Skips struct {
	Agent, Home string
	// File has no folder, since an agent may name that after the working directory.
	File    string
	Records int64
	Written time.Time
}

// Skips lists the logs of the last sweep that have skipped records, as they now are.
func (f *Follower) Skips() (skips []Skips) {
	for _, home := range f.ledger.Homes.InView() {
		for _, log := range f.listed[home] {
			if log.Skipped > 0 {
				skips = append(skips, Skips{
					Agent: home.Agent, Home: home.Label, File: filepath.Base(log.Path), Records: log.Skipped, Written: time.Unix(0, log.Stamp.ModTime),
				})
			}
		}
	}
	return skips
}
