package ledger

import "sync"

// line knows which of the groups that are indexed side by side are done, so that one can wait for those before it.
type line struct {
	moved *sync.Cond
	done  []bool
	first int
}

// newLine takes the lock that await is called under.
func newLine(lock *sync.Mutex, length int) *line {
	return &line{moved: sync.NewCond(lock), done: make([]bool, length)}
}

func (l *line) await(place int) {
	for place != l.first {
		l.moved.Wait()
	}
}

func (l *line) leave(place int) {
	l.moved.L.Lock()
	defer l.moved.L.Unlock()
	l.done[place] = true
	for l.first < len(l.done) && l.done[l.first] {
		l.first++
	}
	l.moved.Broadcast()
}
