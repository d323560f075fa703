package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/weir-dev/weir/internal/output"
	"github.com/weir-dev/weir/internal/report"
	"github.com/weir-dev/weir/pkg/rules"
)

const (
	// rescan finds a folder that appears or is replaced, which no watch on it would.
	rescan = time.Second
	// writeTime lets a program that writes the files one by one finish.
	writeTime = 50 * time.Millisecond
)

// Volume is a Source that reads a mounted ConfigMap, or a folder that weir render wrote.
type Volume string

// Name implements Source.
func (v Volume) Name() string { return string(v) }

// Report implements Source. A volume has no way back to the cluster.
func (Volume) Report(report.Target) {}

// Follow implements Source.
func (v Volume) Follow(ctx context.Context, deliver func(Reading)) {
	// A node can run out of inotify instances. Then only the rescan is left.
	var events <-chan fsnotify.Event
	var failures <-chan error
	watcher, err := fsnotify.NewWatcher()
	if err == nil {
		defer func() { _ = watcher.Close() }()
		events, failures = watcher.Events, watcher.Errors
	}
	var last *Reading
	for {
		if watcher != nil {
			_ = watcher.Add(string(v))
		}
		if reading := v.settled(); last == nil || !reading.equal(*last) {
			last = &reading
			deliver(reading)
		}
		select {
		case <-events:
		case <-failures:
		case <-time.After(rescan):
		case <-ctx.Done():
			return
		}
		for quiet := time.After(writeTime); quiet != nil; {
			select {
			case <-events:
			case <-quiet:
				quiet = nil
			}
		}
	}
}

func (r Reading) equal(other Reading) bool {
	return maps.Equal(r.Data, other.Data) && fmt.Sprint(r.Err) == fmt.Sprint(other.Err)
}

// settled reads until two readings agree, so that it never mixes the files from
// before and after the kubelet's swap.
func (v Volume) settled() Reading {
	for reading := v.read(); ; {
		again := v.read()
		if again.equal(reading) {
			return reading
		}
		reading = again
	}
}

func (v Volume) read() Reading {
	data := map[string]string{}
	for _, key := range slices.Concat(httpKeys, streamKeys[:1], []string{rules.FileName, output.TokenKey, output.CAKey}) {
		text, err := os.ReadFile(filepath.Join(string(v), key))
		if err == nil {
			data[key] = string(text)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return Reading{Err: err}
		}
	}
	if len(data) == 0 {
		return Reading{}
	}
	return Reading{Data: data}
}
