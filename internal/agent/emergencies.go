package agent

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"
	"sync"
)

// emergencyLine is how nginx says why it will not run a configuration, on the
// terminal or in a log. Workers' lines about requests quote clients' text, but
// not at the start of a line.
var emergencyLine = regexp.MustCompile(`(?m)^(?:nginx:|[\d/]+ [\d:]+) \[emerg\] (?:\d+#\d+: )?(.*)`)

func emergenciesIn(log []byte) []string {
	if !bytes.Contains(log, []byte("[emerg]")) {
		return nil
	}
	var messages []string
	for _, match := range emergencyLine.FindAllSubmatch(log, -1) {
		messages = append(messages, string(match[1]))
	}
	return messages
}

func refusal(message string) error { return errors.New("nginx: [emerg] " + message) }

// emergencies collects those lines from nginx's output.
type emergencies struct {
	mu      sync.Mutex
	message string
	gaveUp  bool
}

func (e *emergencies) reset() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.message, e.gaveUp = "", false
}

func (e *emergencies) add(message string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.message == "" {
		e.message = message
	}
	// nginx tries a busy port five times, and then says "still could not bind()".
	retrying := strings.HasPrefix(message, "bind() ") && strings.Contains(message, "in use")
	e.gaveUp = e.gaveUp || !retrying
}

// first returns the first message since reset, or nil.
func (e *emergencies) first() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.message == "" {
		return nil
	}
	return refusal(e.message)
}

// final reports whether nginx has given up.
func (e *emergencies) final() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.gaveUp
}

// watcher returns a writer for one stream of nginx's output.
func (e *emergencies) watcher() io.Writer { return &lineWatcher{found: e} }

type lineWatcher struct {
	found   *emergencies
	partial []byte
}

func (w *lineWatcher) Write(text []byte) (int, error) {
	const longestLine = 4096 // nginx cuts an error at half of this
	w.partial = append(w.partial, text...)
	end := bytes.LastIndexByte(w.partial, '\n') + 1
	for _, message := range emergenciesIn(w.partial[:end]) {
		w.found.add(message)
	}
	rest := w.partial[end:]
	w.partial = append(w.partial[:0], rest[:min(len(rest), longestLine)]...)
	return len(text), nil
}
