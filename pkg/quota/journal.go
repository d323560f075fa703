package quota

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/gofrs/flock"
)

const (
	journalMagic   = "weir-quota-state "
	journalVersion = "1"
	journalHeading = journalMagic + journalVersion + "\n"
)

// Journal is a file of finished items: a heading, then one quoted item a line.
// One process has it open at a time.
type Journal struct {
	file *os.File
	lock *flock.Flock
	// done counts each item, since a list may hold one twice.
	done map[string]int
	// last is the item that was finished last.
	last string
}

// OpenJournal opens or creates a journal, locking path.lock. It refuses, and
// leaves alone, a file that is anything else.
func OpenJournal(path string) (*Journal, error) {
	j := &Journal{lock: flock.New(path + ".lock")}
	locked, err := j.lock.TryLock()
	if err == nil && !locked {
		err = errors.New("another run is using it")
	}
	if err == nil {
		err = j.load(path)
	}
	if err != nil {
		_ = j.Close()
		return nil, fmt.Errorf("state file %s: %w", path, err)
	}
	return j, nil
}

func (j *Journal) load(path string) (err error) {
	if j.file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return err
	}
	var text strings.Builder
	if _, err := io.Copy(&text, j.file); err != nil {
		return err
	}
	var intact int
	if j.done, j.last, intact, err = parseJournal(text.String()); err != nil {
		return err
	}
	if err := j.file.Truncate(int64(intact)); err != nil {
		return err
	}
	if _, err := j.file.Seek(0, io.SeekEnd); err != nil {
		return err
	}
	switch {
	case intact == 0:
		return j.write(journalHeading)
	case text.String()[intact-1] != '\n':
		return j.write("\n")
	}
	return nil
}

// parseJournal returns the items, the last of them, and how many bytes hold
// them. What follows is a line that a crash cut short.
func parseJournal(text string) (done map[string]int, last string, intact int, err error) {
	if strings.HasPrefix(journalHeading[:len(journalHeading)-1], text) {
		return map[string]int{}, "", 0, nil
	}
	heading, body, _ := strings.Cut(text, "\n")
	version, isJournal := strings.CutPrefix(strings.TrimSpace(strings.TrimPrefix(heading, "\ufeff")), journalMagic)
	if !isJournal {
		return nil, "", 0, errors.New("it is not one that Weir wrote; name a new file")
	}
	if version != journalVersion {
		return nil, "", 0, fmt.Errorf("this program reads format %s, not %.20q", journalVersion, version)
	}
	done = make(map[string]int, strings.Count(body, "\n"))
	number := 1
	for line := range strings.Lines(body) {
		number++
		item, err := strconv.Unquote(strings.TrimSpace(line))
		switch {
		case err == nil:
			done[item]++
			last = item
		case !strings.HasSuffix(line, "\n"):
			return done, last, len(text) - len(line), nil
		case strings.TrimSpace(line) != "":
			return nil, "", 0, fmt.Errorf("line %d is not a quoted item; correct or delete it", number)
		}
	}
	return done, last, len(text), nil
}

func (j *Journal) write(text string) error {
	if _, err := j.file.WriteString(text); err != nil {
		return err
	}
	return j.file.Sync()
}

// Pending returns the items that are not finished, going on from the one that
// was finished last and then round from the top. Failed items so come after
// untried ones; otherwise they would in time take each run's whole quota.
func (j *Journal) Pending(items []string) []string {
	var pending, matched []string
	passed := 0
	for _, item := range items {
		if times := j.done[item]; times > 0 {
			j.done[item], matched = times-1, append(matched, item)
			if item == j.last {
				passed = len(pending)
			}
		} else {
			pending = append(pending, item)
		}
	}
	for _, item := range matched {
		j.done[item]++
	}
	return slices.Concat(pending[passed:], pending[:passed])
}

// Record returns once the item is on disk.
func (j *Journal) Record(item string) error {
	if err := j.write(strconv.Quote(item) + "\n"); err != nil {
		return fmt.Errorf("recording a finished item: %w", err)
	}
	j.done[item]++
	j.last = item
	return nil
}

// Close releases the journal.
func (j *Journal) Close() error {
	var err error
	if j.file != nil {
		err = j.file.Close()
	}
	return errors.Join(err, j.lock.Close())
}
