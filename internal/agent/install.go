package agent

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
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
	return replaceFile(filepath.Join(dir, "weir"), self, 0o755)
}

// replaceFile leaves either the old file or the whole new one, even while the old one runs.
func replaceFile(path string, content io.Reader, mode fs.FileMode) error {
	file, err := os.OpenFile(path+".new", os.O_CREATE|os.O_TRUNC|os.O_WRONLY, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	// The umask must not keep another container's user from running the program.
	if err = errors.Join(err, file.Chmod(mode), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return os.Rename(file.Name(), path)
}
