package agent

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
)

// stoppedBy is the cause of a context that a signal ended.
type stoppedBy struct{ os.Signal }

func (s stoppedBy) Error() string { return s.String() }

// catchSignals ends the context at the first signal that stops nginx, and
// passes on every other signal that nginx understands.
func catchSignals(parent context.Context) (ctx context.Context, others <-chan os.Signal, release func()) {
	const backlog = 16
	caught, passed := make(chan os.Signal, backlog), make(chan os.Signal, backlog)
	signal.Notify(caught, syscall.SIGTERM, syscall.SIGINT, syscall.SIGQUIT,
		syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGWINCH)
	ctx, cancel := context.WithCancelCause(parent)
	go func() {
		for s := range caught {
			if ctx.Err() == nil && (s == syscall.SIGTERM || s == syscall.SIGINT || s == syscall.SIGQUIT) {
				cancel(stoppedBy{s})
			} else if len(passed) < backlog {
				passed <- s
			}
		}
	}()
	return ctx, passed, func() {
		signal.Stop(caught)
		close(caught)
		cancel(nil)
	}
}

func stopSignal(ctx context.Context) os.Signal {
	if cause, bySignal := errors.AsType[stoppedBy](context.Cause(ctx)); bySignal {
		return cause.Signal
	}
	return syscall.SIGTERM
}
