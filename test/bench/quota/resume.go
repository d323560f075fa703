package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/test/bench/measure"
	"github.com/weir-dev/weir/test/rig"
)

var target = rules.Target{Namespace: "batch", DataPlane: rules.Weir, Name: "job"}

// resuming runs the real command on jobs that have one item left.
func resuming(storeURL string) (*measure.Table, error) {
	dir, err := os.MkdirTemp("", "weir-bench")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	program, buildErr := rig.BuildWeir()
	set, setErr := (&rules.Set{Version: rules.FormatVersion, Target: target, Quotas: []rules.Quota{allowance}}).Marshal()
	folder := filepath.Join(dir, "rules", target.ID())
	if err := errors.Join(buildErr, setErr, os.MkdirAll(folder, 0o700), os.WriteFile(filepath.Join(folder, rules.FileName), set, 0o600)); err != nil {
		return nil, err
	}
	address := rig.FreeAddress()
	server := exec.Command(program, "serve", "--store", storeURL, "--rules", filepath.Join(dir, "rules"), "--http", address, "--grpc", "127.0.0.1:0")
	if err := server.Start(); err != nil {
		return nil, err
	}
	defer func() { _ = server.Process.Kill(); _ = server.Wait() }()

	table := &measure.Table{
		Title:   "Outbound quota: resuming a job with one item left",
		Columns: []string{"Items", "CPU", "Peak memory", "CPU per item", "Goal"},
	}
	for _, items := range []int{250_000, 500_000, 1_000_000, 2_000_000} {
		job := exec.Command(program, "quota", "run", allowance.Name, "--server", "http://"+address, "--target", target.ID(),
			"--retry-for", "30s", "--state", filepath.Join(dir, "state"), "--", "true")
		if err := resume(job, dir, items); err != nil {
			return nil, err
		}
		cpu := job.ProcessState.UserTime() + job.ProcessState.SystemTime()
		usage, _ := job.ProcessState.SysUsage().(*syscall.Rusage)
		table.Add(fmt.Sprint(items), cpu.Round(time.Millisecond).String(), fmt.Sprintf("%d MiB", usage.Maxrss>>10),
			(cpu / time.Duration(items)).String(), "under 5 s a million: "+measure.Verdict(cpu < time.Duration(items)*5*time.Microsecond))
	}
	return table, nil
}

func resume(job *exec.Cmd, dir string, items int) error {
	err := errors.Join(
		writeLines(filepath.Join(dir, "items"), "", "video-%012d\n", items),
		writeLines(filepath.Join(dir, "state"), "weir-quota-state 1\n", "\"video-%012d\"\n", items-1))
	if err != nil {
		return err
	}
	input, err := os.Open(filepath.Join(dir, "items"))
	if err != nil {
		return err
	}
	defer input.Close()
	job.Stdin = input
	out, err := job.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "(1 in this run), 0 failed, 0 left") {
		return errors.Join(fmt.Errorf("weir quota run printed:\n%s", out), err)
	}
	return nil
}

func writeLines(path, heading, format string, lines int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	_, _ = buffered.WriteString(heading) // Flush reports any error
	for i := range lines {
		_, _ = fmt.Fprintf(buffered, format, i)
	}
	return errors.Join(buffered.Flush(), file.Close())
}
