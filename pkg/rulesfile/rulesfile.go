// Package rulesfile follows the rules.json of a mounted ConfigMap.
package rulesfile

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-dev/weir/pkg/rules"
)

// The kubelet takes far longer than this to deliver a change. Reading by path
// follows its symlink swap, an editor's rename and a replaced folder alike.
const interval = 500 * time.Millisecond

// Follower hands each new content of one file to a function.
type Follower struct {
	path    string
	apply   func(*rules.Set) error
	loaded  []byte
	err     atomic.Pointer[error]
	stop    context.CancelFunc
	running sync.WaitGroup
}

// Follow applies a rules.json, or the one in a folder, and fails if that does.
// Until Close it then applies each change. A change that cannot be read or
// applied is logged, to slog.Default if log is nil, and leaves the last good rules.
func Follow(path string, apply func(*rules.Set) error, log *slog.Logger) (*Follower, error) {
	if path == "" {
		return nil, fmt.Errorf("the rules' path is empty; give a %s or its folder", rules.FileName)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, rules.FileName)
	}
	if log == nil {
		log = slog.Default()
	}
	f := &Follower{path: path, apply: apply}
	if err := f.load(); err != nil {
		return nil, err
	}
	var ctx context.Context
	ctx, f.stop = context.WithCancel(context.Background())
	f.running.Go(func() { f.follow(ctx, log) })
	return f, nil
}

func (f *Follower) follow(ctx context.Context, log *slog.Logger) {
	for ticks := time.Tick(interval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		last, err := f.Err(), f.load()
		if err != nil && (last == nil || last.Error() != err.Error()) {
			log.Error("keeping the last good rules", "error", err)
		}
		f.err.Store(&err)
	}
}

func (f *Follower) load() error {
	data, err := os.ReadFile(f.path)
	if err != nil || f.loaded != nil && bytes.Equal(data, f.loaded) {
		return err
	}
	set, err := rules.Parse(data)
	if err == nil {
		err = f.apply(set)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	f.loaded = data
	return nil
}

// Err returns why the file as it is now is not in force, or nil.
func (f *Follower) Err() error {
	if err := f.err.Load(); err != nil {
		return *err
	}
	return nil
}

// Close stops following. Nothing is applied after it returns.
func (f *Follower) Close() {
	f.stop()
	f.running.Wait()
}
