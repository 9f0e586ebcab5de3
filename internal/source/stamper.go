package source

import (
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// stampedAtOnce is how many logs make another goroutine worth its start.
const stampedAtOnce = 128

// stamper asks for the stamps of the logs that a walk has found, while that reads the next folders.
type stamper struct {
	stampOf func(Log) (Stamp, error)
	found   []Log
	batches []*Listing
	working errgroup.Group
}

func (s *stamper) add(log Log) {
	s.found = append(s.found, log)
	if len(s.found) < stampedAtOnce {
		return
	}
	if len(s.batches) == 0 {
		s.working.SetLimit(2)
	}
	logs, batch := s.found, new(Listing)
	s.found = make([]Log, 0, stampedAtOnce)
	s.batches = append(s.batches, batch)
	s.working.Go(func() error {
		began := time.Now()
		s.stamp(logs, batch)
		batch.Beside = time.Since(began)
		return nil
	})
}

func (s *stamper) stamp(logs []Log, into *Listing) {
	into.Logs = logs[:0]
	for _, log := range logs {
		into.Add(log, s.stampOf)
	}
}

// finish adds the logs to a listing, in the order in which they were found.
func (s *stamper) finish(listing *Listing) {
	last := new(Listing)
	s.stamp(s.found, last)
	_ = s.working.Wait() // Problems are in the batches.
	listing.Logs = slices.Grow(listing.Logs, len(s.batches)*stampedAtOnce+len(last.Logs))
	for _, batch := range append(s.batches, last) {
		listing.Logs = append(listing.Logs, batch.Logs...)
		listing.Problems = append(listing.Problems, batch.Problems...)
		listing.Beside += batch.Beside
	}
}
