package targets

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/weir-dev/weir/internal/output"
	"github.com/weir-dev/weir/pkg/rules"
)

const (
	// The tree is polled because notifications miss symlink swaps above the
	// watched folder and changes on network file systems.
	scanInterval = 250 * time.Millisecond
	// A target must be gone this long to be dropped, so that deleting a tree and
	// rendering it again hands out no fresh allowance.
	goneAfter = 2 * time.Second
	// Two writes this close may leave a file with one modification time.
	clockGrain = 2 * time.Second
)

// Folder is a tree written by `weir render --out`: NAMESPACE/CONFIGMAP/rules.json.
// A target with a token file beside its rules needs that token; one that
// never had one answers anyone.
type Folder struct {
	Dir string
}

// Watch loads the tree, calls loaded, and follows changes until ctx ends. Rules
// that do not load at the start are an error, since no earlier ones exist.
func (f Folder) Watch(ctx context.Context, registry *Registry, loaded func()) error {
	scanner := folderScanner{dir: f.Dir, registry: registry, known: map[string]*folderEntry{}}
	if err := scanner.firstScan(); err != nil {
		return err
	}
	loaded()
	ticker := time.NewTicker(scanInterval)
	defer ticker.Stop()
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		err := scanner.scan()
		if err != nil && !failing {
			registry.log.Error("rules folder not read; the last rules stay in force", "error", err)
		}
		failing = err != nil
	}
}

type folderScanner struct {
	dir      string
	registry *Registry
	known    map[string]*folderEntry
}

type folderEntry struct {
	seen time.Time
	// file and access are what was last loaded; file is nil to force a reload.
	file   fs.FileInfo
	access access
}

func (s *folderScanner) firstScan() error {
	if _, err := os.Stat(filepath.Join(s.dir, rules.FileName)); err == nil {
		return fmt.Errorf("%s is one target's own folder; give the one that holds NAMESPACE/CONFIGMAP/%s", s.dir, rules.FileName)
	}
	if err := s.scan(); err != nil {
		return err
	}
	var faults []error
	for id, failure := range s.registry.Failures() {
		faults = append(faults, fmt.Errorf("%s: %w", filepath.Join(s.dir, id, rules.FileName), failure.Err))
	}
	if len(s.known) == 0 {
		s.registry.log.Warn("no NAMESPACE/CONFIGMAP/rules.json in the rules folder yet", "folder", s.dir)
	}
	return errors.Join(faults...)
}

func (s *folderScanner) scan() error {
	if _, err := os.ReadDir(s.dir); err != nil {
		return fmt.Errorf("reading the rules folder: %w", err)
	}
	files, err := fs.Glob(os.DirFS(s.dir), "*/*/"+rules.FileName)
	if err != nil {
		return err
	}
	for _, file := range files {
		// Names with a leading dot are the kubelet's own copies.
		if id := path.Dir(file); s.known[id] == nil && !strings.Contains("/"+id, "/.") {
			s.known[id] = &folderEntry{access: access{anyone: true}}
		}
	}
	for id, entry := range s.known {
		err := s.refresh(id, entry)
		switch {
		case err == nil:
			entry.seen = time.Now()
		case !errors.Is(err, fs.ErrNotExist):
			entry.seen, entry.file = time.Now(), nil
			s.registry.unreadable(id, err)
		case time.Since(entry.seen) > goneAfter:
			delete(s.known, id)
			s.registry.remove(id)
		}
	}
	return nil
}

func (s *folderScanner) token(id, key string) (string, error) {
	text, err := os.ReadFile(filepath.Join(s.dir, id, key))
	return strings.TrimPrefix(string(text), "\ufeff"), err
}

func (s *folderScanner) refresh(id string, entry *folderEntry) error {
	token, err := s.token(id, output.TokenKey)
	previous, _ := s.token(id, output.PreviousTokenKey) // there is one only during a rotation
	who := tokenAccess(token, previous)
	if errors.Is(err, fs.ErrNotExist) {
		// A token file that goes, as when the tree is rendered anew, opens nothing.
		who = entry.access
	} else if err != nil {
		return err
	}
	name := filepath.Join(s.dir, id, rules.FileName)
	file, err := os.Stat(name)
	if err != nil {
		return err
	}
	if last := entry.file; last != nil && who == entry.access &&
		os.SameFile(last, file) && last.Size() == file.Size() && last.ModTime().Equal(file.ModTime()) {
		return nil
	}
	entry.file, entry.access = file, who
	if time.Since(file.ModTime()).Abs() < clockGrain {
		entry.file = nil
	}
	data, err := os.ReadFile(name)
	if err != nil {
		entry.file = nil
		return err
	}
	s.registry.put(id, data, who)
	return nil
}
