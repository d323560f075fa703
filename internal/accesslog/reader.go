package accesslog

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
	"unsafe"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weir-dev/weir/pkg/rules"
)

const (
	// MaxLine is the length of the longest line that is read.
	MaxLine = 64 << 10
	// A log none of whose first lines can be read is not what it was taken for.
	linesToRecognise = 1000
	shownLines       = 5
)

// Summary says how the reading of one log went.
type Summary struct {
	Name   string `json:"name"`
	Format string `json:"format"`
	Lines  int64  `json:"lines"`
	// NotHTTP lines are garbage that the proxy answered before any limit.
	NotHTTP    int64 `json:"notHTTP"`
	Unreadable int64 `json:"unreadable"`
	// Late lines were too far out of order to sort, and arrive when they are read.
	Late            int64     `json:"late"`
	FirstUnreadable []BadLine `json:"firstUnreadable,omitempty"`
}

// BadLine is a line that could not be read.
type BadLine struct {
	Number int64  `json:"number"`
	Reason string `json:"reason"`
	// Start stops before a query or a quoted column, which may hold a credential.
	Start string `json:"start"`
}

// Reader streams one log.
type Reader struct {
	Summary Summary
	// Format is known once Open has returned.
	Format *Format

	lines  *bufio.Reader
	parser *lineParser
	order  sorter
	ended  bool
}

// Open reads up to the first request of a log, plain or gzipped. A nil format
// is recognised among the defaults. Entries hold only the given attributes.
func Open(name string, input io.Reader, format *Format, attributes []rules.Attribute) (*Reader, error) {
	buffered := bufio.NewReaderSize(input, MaxLine)
	input = buffered
	if magic, _ := buffered.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		var err error
		if input, err = gzip.NewReader(buffered); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	r := &Reader{
		Summary: Summary{Name: name},
		lines:   bufio.NewReaderSize(transform.NewReader(input, unicode.BOMOverride(transform.Nop)), MaxLine),
	}
	candidates := defaults
	if format != nil {
		candidates = []*Format{format}
	}
	if err := r.recognise(candidates, attributes); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return r, nil
}

func (r *Reader) recognise(candidates []*Format, attributes []rules.Attribute) error {
	for r.Summary.Unreadable < linesToRecognise {
		line, err := r.readLine()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		fault := errShape
		for _, format := range candidates {
			parser := newLineParser(format, attributes)
			_, err := parser.parse(line)
			if err == nil || errors.Is(err, errNotHTTP) {
				r.Format, r.Summary.Format, r.parser = format, format.Name, parser
				r.order.spread = format.WholeSeconds()
				r.take(line)
				return nil
			}
			if !errors.Is(err, errShape) {
				fault = err
			}
		}
		r.skip(line, fault)
	}
	if r.Summary.Unreadable == 0 {
		return errors.New("the log is empty")
	}
	first := r.Summary.FirstUnreadable[0]
	if len(candidates) == 1 {
		return fmt.Errorf("no line fits --log-format; line %d (%s) begins %q", first.Number, first.Reason, first.Start)
	}
	return fmt.Errorf("no line is in a known format (%s); line %d (%s) begins %q; describe it with --log-format",
		strings.Join(FormatNames(), ", "), first.Number, first.Reason, first.Start)
}

// Next returns the next request by time of arrival, and io.EOF after the last.
func (r *Reader) Next() (Entry, error) {
	for !r.ended && !r.order.ready() {
		line, err := r.readLine()
		switch {
		case errors.Is(err, io.EOF):
			r.ended = true
		case err != nil:
			return Entry{}, fmt.Errorf("%s: after line %d: %w", r.Summary.Name, r.Summary.Lines, err)
		default:
			r.take(line)
		}
	}
	if entry, found := r.order.pop(); found {
		return entry, nil
	}
	// A few long requests end late. Many mean that logs were joined, and the result would be wrong.
	if r.Summary.Late*100 > r.Summary.Lines {
		return Entry{}, fmt.Errorf("%s: %d of %d lines are far out of order; sort the log by time, or give each of its parts its own --log",
			r.Summary.Name, r.Summary.Late, r.Summary.Lines)
	}
	return Entry{}, io.EOF
}

func (r *Reader) take(line string) {
	entry, err := r.parser.parse(line)
	if err != nil {
		r.skip(line, err)
	} else if inTime := r.order.push(entry, len(line)); !inTime {
		r.Summary.Late++
	}
}

var errLong = fmt.Errorf("longer than %d bytes", MaxLine)

// readLine returns the next line that is neither blank nor too long. It is valid
// only until the next call: copying each line would cost a sixth of a replay.
func (r *Reader) readLine() (string, error) {
	for {
		raw, more, err := r.lines.ReadLine()
		if err != nil {
			return "", err
		}
		r.Summary.Lines++
		line := strings.TrimSpace(unsafe.String(unsafe.SliceData(raw), len(raw)))
		if !more && line != "" {
			return line, nil
		} else if more {
			r.skip(line, errLong)
		}
		for more {
			if _, more, err = r.lines.ReadLine(); err != nil {
				return "", err
			}
		}
	}
}

func (r *Reader) skip(line string, reason error) {
	if errors.Is(reason, errNotHTTP) {
		r.Summary.NotHTTP++
		return
	}
	r.Summary.Unreadable++
	if len(r.Summary.FirstUnreadable) < shownLines {
		const shownBytes = 60
		start := line[:min(len(line), shownBytes, strings.IndexAny(line+"?", `?"=`)+1)]
		r.Summary.FirstUnreadable = append(r.Summary.FirstUnreadable, BadLine{r.Summary.Lines, reason.Error(), strings.Clone(start)})
	}
}
