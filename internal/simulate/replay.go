package simulate

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/weir-dev/weir/internal/accesslog"
	"github.com/weir-dev/weir/pkg/rules"
)

// Log is an access log to replay.
type Log struct {
	Name string
	io.Reader
}

// Replay offers the logs' requests, merged by time, to each target. A nil format is recognised.
func Replay(sets []*rules.Set, logs []Log, format *accesslog.Format, options Options) (*Report, error) {
	report := &Report{}
	var simulations []*simulation
	var attributes []rules.Attribute
	for _, set := range sets {
		some, err := options.simulations(set)
		if err != nil {
			return nil, err
		}
		simulations = append(simulations, some...)
		for policy, limit := range limitsOf(set) {
			attributes = append(attributes, policy.Selector(limit).Attributes()...)
		}
		report.noteOn(set)
	}
	slices.Sort(attributes)
	attributes = slices.Compact(attributes)
	readers := make([]*accesslog.Reader, len(logs))
	for i, log := range logs {
		var err error
		if readers[i], err = accesslog.Open(log.Name, log, format, attributes); err != nil {
			return nil, err
		}
		if err := checkFormat(sets, readers[i].Format); err != nil {
			return nil, fmt.Errorf("%s: %w", log.Name, err)
		}
	}
	if err := stream(readers, simulations); err != nil {
		return nil, err
	}
	if simulations[0].run.Offered() == 0 {
		return nil, errors.New("the logs hold no HTTP request")
	}
	for _, s := range simulations {
		report.Runs = append(report.Runs, s.finish())
	}
	for _, reader := range readers {
		report.Logs = append(report.Logs, reader.Summary)
		report.note(reader.Format.WholeSeconds(), "The log's times are whole seconds, so each second's requests are spread evenly across it. Log $msec for exact results.")
		report.note(reader.Format.ClientIsForwarded() && slices.Contains(attributes, rules.ClientIP),
			"The log has no client address, so the last hop of X-Forwarded-For stands in.")
	}
	return report, nil
}

// checkFormat refuses to guess: without an attribute, a limit would match nothing or everyone would share a counter.
func checkFormat(sets []*rules.Set, format *accesslog.Format) error {
	for _, set := range sets {
		for policy, limit := range limitsOf(set) {
			lacks := ""
			attributes := policy.Selector(limit).Attributes()
			// nginx counts each request in progress as a connection.
			sameAsRequests := set.Target.DataPlane == rules.Nginx && policy.Algorithm == rules.Concurrency
			if at := slices.IndexFunc(attributes, func(a rules.Attribute) bool { return !format.Gives(a) }); at >= 0 {
				lacks = string(attributes[at])
			} else if policy.Algorithm == rules.Concurrency && !format.HasDurations() {
				lacks = "how long each request took"
			} else if limit.Connections && format.IsHTTP() && !sameAsRequests {
				lacks = "a line for each connection"
			}
			if lacks != "" {
				return fmt.Errorf("policy %s, limit %s, needs %s, which the %s format lacks; log it and give --log-format, or pick other policies with --policy",
					policy.Name, limit.Name, lacks, format.Name)
			}
		}
	}
	return nil
}

// stream reads on one core and decides on another.
func stream(readers []*accesslog.Reader, simulations []*simulation) error {
	const batchSize, batchesAhead = 2048, 4
	full, empty := make(chan []accesslog.Entry, batchesAhead), make(chan []accesslog.Entry, batchesAhead)
	for range batchesAhead {
		empty <- make([]accesslog.Entry, 0, batchSize)
	}
	var err error
	go func() {
		defer close(full)
		batch := <-empty
		err = merge(readers, func(entry accesslog.Entry) {
			if batch = append(batch, entry); len(batch) == batchSize {
				full <- batch
				batch = <-empty
			}
		})
		full <- batch
	}()
	for batch := range full {
		for _, s := range simulations {
			for _, entry := range batch {
				s.offer(entry)
			}
		}
		empty <- batch[:0]
	}
	return err
}

// merge lets rotated logs come in any order, and the logs of several replicas side by side.
func merge(readers []*accesslog.Reader, emit func(accesslog.Entry)) error {
	readers = slices.Clone(readers)
	heads := make([]accesslog.Entry, len(readers))
	advance := func(i int) (err error) {
		if heads[i], err = readers[i].Next(); errors.Is(err, io.EOF) {
			readers, heads = slices.Delete(readers, i, i+1), slices.Delete(heads, i, i+1)
			return nil
		}
		return err
	}
	for i := len(readers) - 1; i >= 0; i-- {
		if err := advance(i); err != nil {
			return err
		}
	}
	for len(heads) > 0 {
		first := 0
		for i := range heads {
			if heads[i].Arrived < heads[first].Arrived {
				first = i
			}
		}
		emit(heads[first])
		if err := advance(first); err != nil {
			return err
		}
	}
	return nil
}
