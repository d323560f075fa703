// Command nginx measures the CPU time that a real nginx worker spends on a
// request, under Weir's configuration and under the same limits written by hand.
package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"log"
	"net"
	"time"

	"github.com/weir-dev/weir/test/bench/measure"
	"github.com/weir-dev/weir/test/rig"
	"github.com/weir-dev/weir/test/rig/nginx"
)

const (
	callers = 16
	calls   = 250
	rounds  = 15
)

func main() {
	table := measure.Table{
		Title:   "nginx worker CPU per request",
		Columns: []string{"Policies", "No limit", "By hand", "Weir", "Weir / by hand", "Goal", "The same, less the time with no limit"},
	}
	for _, s := range scenarios() {
		samples, err := s.run()
		if err != nil {
			log.Fatalf("%s: %v", s.name, err)
		}
		micros := func(i int) string { return fmt.Sprintf("%.1f µs", samples[i].NanosPerCall()/1000) }
		bare, byHand, weir := samples[0].NanosPerCall(), samples[1].NanosPerCall(), samples[2].NanosPerCall()
		ratio, added := weir/byHand, "" // one limit adds too little to divide by
		if len(s.policies) > 1 {
			added = measure.Ratio((weir - bare) / (byHand - bare))
		}
		table.Add(s.name, micros(0), micros(1), micros(2), measure.Ratio(ratio),
			fmt.Sprintf("at most %gx: %s", s.goal, measure.Verdict(ratio <= s.goal)), added)
	}
	fmt.Println(table.String())
}

// run returns the samples of no limit, the limits by hand, and Weir.
func (s scenario) run() (samples []measure.Sample, err error) {
	weir, err := s.render()
	if err != nil {
		return nil, err
	}
	var contenders []func() (measure.Sample, error)
	for i, files := range []map[string]string{{"http.conf": "", "server.conf": ""}, s.byHand, weir} {
		n, failed := nginx.New()
		if failed != nil {
			return nil, failed
		}
		defer func() { err = errors.Join(err, n.Close()) }()
		address := rig.FreeAddress()
		// empty_gif is the cheapest answer that limits apply to, so little else hides their cost.
		config := nginx.Config{HTTP: `keepalive_requests 1000000; variables_hash_max_size 16384; variables_hash_bucket_size 256;
			include weir/http.conf;
			server { listen ` + address + `; include weir/server.conf;
				location / { empty_gif; add_header X-Counted $limit_req_status; } }`}
		if err := errors.Join(n.Configure(config), n.Write("weir", files), n.Start()); err != nil {
			return nil, err
		}
		contenders = append(contenders, func() (measure.Sample, error) { return s.load(address, n.Workers(), i > 0) })
	}
	return measure.Interleave(rounds, contenders...)
}

// load fails unless every request passes, and is counted where there are limits.
func (s scenario) load(address string, workers []int, limited bool) (measure.Sample, error) {
	clients := make([]*bufio.ReadWriter, callers)
	for i := range clients {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return measure.Sample{}, err
		}
		defer func() { _ = conn.Close() }()
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		clients[i] = bufio.NewReadWriter(bufio.NewReader(conn), bufio.NewWriter(conn))
	}
	return measure.Load{Callers: callers, Calls: calls, PIDs: workers, Call: func(caller, n int) error {
		client := clients[caller]
		_, _ = client.Write(s.requests[(caller*7+n)%len(s.requests)]) // Flush reports a failure
		if err := client.Flush(); err != nil {
			return err
		}
		// A GIF ends with a semicolon, and these headers hold none.
		response, err := client.ReadSlice(';')
		if err != nil || !bytes.HasPrefix(response, []byte("HTTP/1.1 200")) || bytes.Contains(response, []byte("PASSED")) != limited {
			return errors.Join(fmt.Errorf("unexpected response %q", response), err)
		}
		return nil
	}}.Run()
}
