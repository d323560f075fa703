// Command simulate measures how fast `weir simulate` replays access logs, and
// whether its memory grows with them.
package main

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/weir-dev/weir/test/bench/measure"
	"github.com/weir-dev/weir/test/rig"
)

const (
	goal   = 1_000_000 // lines a second
	rounds = 3
)

const policy = `apiVersion: weir.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: api}
spec:
  layer: L7
  algorithm: TokenBucket
  key: [clientIP]
  when: [{attribute: path, operator: Prefix, values: [/api]}]
  limits:
    - {name: per-address, requests: 60, period: 1m}
    - {name: everyone, requests: 1500, period: 1s, shared: true}
`

// request is what differs between the lines of a log.
type request struct {
	at           time.Time
	client, path string
}

const agent = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0 Safari/537.36"

func nginxLine(w io.Writer, r request) {
	_, _ = fmt.Fprintf(w, "%s - - [%s] \"GET %s HTTP/1.1\" 200 5120 \"https://shop.example/\" %q\n",
		r.client, r.at.Format("02/Jan/2006:15:04:05 -0700"), r.path, agent)
}

func envoyLine(w io.Writer, r request) {
	_, _ = fmt.Fprintf(w, "[%s] \"GET %s HTTP/2\" 200 - 0 5120 12 11 %q %q \"5f0c8a52-77d1-4c1e-9a53-0c9d7e1b2a44\" \"shop.example\" \"10.0.0.1:80\"\n",
		r.at.Format("2006-01-02T15:04:05.000Z"), r.path, r.client, agent)
}

// jsonLine has every key of Envoy Gateway's default format, about 900 bytes.
func jsonLine(w io.Writer, r request) {
	_, _ = fmt.Fprintf(w, `{":authority":"shop.example","bytes_received":0,"bytes_sent":%[5]d,"connection_termination_details":null,`+
		`"downstream_local_address":"10.0.0.2:10080","downstream_remote_address":"%[1]s:51234","duration":12,"method":"GET","protocol":"HTTP/2",`+
		`"requested_server_name":null,"response_code":200,"response_code_details":"via_upstream","response_flags":"-",`+
		`"route_name":"httproute/shop/web/rule/0/match/0/shop_example","start_time":%[2]q,"upstream_cluster":"httproute/shop/web/rule/0",`+
		`"upstream_host":"10.0.0.9:3000","upstream_local_address":"10.0.0.2:41234","upstream_transport_failure_reason":null,"user-agent":%[3]q,`+
		`"x-envoy-origin-path":%[4]q,"x-envoy-upstream-service-time":"11","x-forwarded-for":%[1]q,"x-request-id":"5f0c8a52-77d1-4c1e-9a53-0c9d7e1b2a44"}`+"\n",
		r.client, r.at.Format("2006-01-02T15:04:05.000Z"), agent, r.path, r.at.UnixMicro()%20_000)
}

type logKind struct {
	name    string
	line    func(io.Writer, request)
	lines   int
	gzipped bool
}

var kinds = []logKind{
	{name: "nginx", line: nginxLine, lines: 1_000_000},
	{name: "nginx", line: nginxLine, lines: 3_000_000},
	{name: "nginx, gzipped", line: nginxLine, lines: 1_000_000, gzipped: true},
	{name: "Envoy", line: envoyLine, lines: 1_000_000},
	{name: "Envoy Gateway, JSON", line: jsonLine, lines: 1_000_000},
}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	weir, err := rig.BuildWeir()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "weir-bench")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := os.WriteFile(filepath.Join(dir, "policy.yaml"), []byte(policy), 0o600); err != nil {
		return err
	}
	table := measure.Table{
		Title:   "weir simulate: two limits, 50,000 clients; the whole program, median of three runs",
		Columns: []string{"Log", "Lines", "Lines a second", "Lines a CPU-second", "Peak memory", "Goal: 1,000,000 a second"},
	}
	for _, kind := range kinds {
		if err := kind.write(filepath.Join(dir, "log")); err != nil {
			return err
		}
		var peak int64
		samples, err := measure.Interleave(rounds, func() (sample measure.Sample, err error) {
			sample, peak, err = replay(weir, dir, kind.lines)
			return sample, err
		})
		if err != nil {
			return err
		}
		perSecond := float64(kind.lines) / samples[0].Wall.Seconds()
		table.Add(kind.name, fmt.Sprint(kind.lines), fmt.Sprintf("%.0f", perSecond), fmt.Sprintf("%.0f", samples[0].PerCPUSecond()),
			fmt.Sprintf("%d MiB", peak>>10), measure.Verdict(perSecond >= goal))
	}
	fmt.Print(table.String())
	return nil
}

// write logs 2,000 requests a second, a little out of order, from clients of whom a few send most.
func (k logKind) write(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	var out io.WriteCloser = file
	if k.gzipped {
		out = gzip.NewWriter(file)
		defer func() { _ = file.Close() }()
	}
	buffered := bufio.NewWriterSize(out, 1<<20)
	random := rand.New(rand.NewPCG(1, 1))
	clients := rand.NewZipf(random, 1.1, 10, 50_000)
	start := time.Date(2026, 3, 5, 10, 0, 0, 0, time.UTC)
	for i := range k.lines {
		client := clients.Uint64()
		k.line(buffered, request{
			at:     start.Add(time.Duration(i)*500*time.Microsecond - time.Duration(random.ExpFloat64()*float64(20*time.Millisecond))),
			client: fmt.Sprintf("10.1.%d.%d", client>>8, client&255),
			path:   fmt.Sprintf("%s/%d?page=2", []string{"/api/items", "/api/orders", "/api/search", "/static"}[random.IntN(4)], i),
		})
	}
	return errors.Join(buffered.Flush(), out.Close())
}

// replay also returns the peak of resident memory, in KiB.
func replay(weir, dir string, lines int) (measure.Sample, int64, error) {
	command := exec.Command(weir, "simulate", "-f", "policy.yaml", "--log", "log", "-o", "json")
	var complaints strings.Builder
	command.Dir, command.Stderr = dir, &complaints
	start := time.Now()
	out, err := command.Output()
	wall := time.Since(start)
	if err != nil {
		return measure.Sample{}, 0, fmt.Errorf("%w: %s", err, &complaints)
	}
	var report struct {
		Runs []struct{ Passed, Refused int }
	}
	if err := json.Unmarshal(out, &report); err != nil {
		return measure.Sample{}, 0, err
	}
	if run := report.Runs[0]; run.Passed+run.Refused != lines || run.Refused == 0 {
		return measure.Sample{}, 0, fmt.Errorf("of %d lines, %d passed and %d were refused", lines, run.Passed, run.Refused)
	}
	state := command.ProcessState
	return measure.Sample{Calls: lines, CPU: state.UserTime() + state.SystemTime(), Wall: wall}, state.SysUsage().(*syscall.Rusage).Maxrss, nil
}
