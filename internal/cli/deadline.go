package cli

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// inTime turns a hang or a panic into an error, so that the agent which waits for the answer goes on.
func inTime[T any](ctx context.Context, limit time.Duration, work func(context.Context) (T, error)) (result T, err error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	type outcome struct {
		result T
		err    error
	}
	done := make(chan outcome, 1)
	go func() {
		defer func() {
			if recover() != nil {
				// The cause could quote the input.
				done <- outcome{err: errors.New("internal error, please report it")}
			}
		}()
		result, err := work(ctx)
		done <- outcome{result, err}
	}()
	select {
	case o := <-done:
		return o.result, o.err
	case <-ctx.Done():
		return result, fmt.Errorf("no answer within %s, so the agent goes on", limit)
	}
}
