package agent

import (
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Install copies the running program to dir/weir, for an image that has no cp.
func Install(dir string) error {
	path, err := os.Executable()
	if err != nil {
		return err
	}
	self, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = self.Close() }()
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	// The umask must not keep another container's user from running the program.
	installed, err := renameio.NewPendingFile(filepath.Join(dir, "weir"), renameio.WithTempDir(dir), renameio.WithStaticPermissions(0o755))
	if err != nil {
		return err
	}
	defer func() { _ = installed.Cleanup() }()
	if _, err := io.Copy(installed, self); err != nil {
		return err
	}
	return installed.CloseAtomicallyReplace()
}
