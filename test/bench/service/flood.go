package main

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/weir-dev/weir/test/bench/measure"
)

const (
	floodKeys    = 10_000_000
	containerMiB = 256
	// What the server sets for itself in a container of that size.
	floodLimit = "GOMEMLIMIT=192MiB"
)

// flood shows that keys which never repeat leave the server's memory bounded.
func flood(s *servers) error {
	weir, err := s.startWeir("memory", floodLimit)
	if err != nil {
		return err
	}
	const placeholder = 99_999_999
	template, ask := weirRequest(newKeys, placeholder), weir.askGRPC(newKeys)
	calls := floodKeys/newKeys.limits/newKeys.callers + 1
	sample, err := measure.Load{Callers: newKeys.callers, Calls: calls, PIDs: weir.pids, Call: func(caller, n int) error {
		_, err := ask(caller, bytes.ReplaceAll(template, []byte(strconv.Itoa(placeholder)), fmt.Appendf(nil, "%08d", caller*calls+n)))
		return err
	}}.Run()
	if err != nil {
		return fmt.Errorf("flood: %w", err)
	}
	peak, err := measure.PeakMiB(weir.pids[0])
	if err != nil {
		return err
	}
	table := measure.Table{Title: "Service: a flood of new keys, in memory", Columns: []string{"Distinct keys", "Limits", "Peak resident memory", "Goal"}}
	table.Add(strconv.Itoa(sample.Calls*newKeys.limits), fmt.Sprintf("%d, at the default maxKeys", newKeys.limits), fmt.Sprintf("%.0f MiB", peak),
		fmt.Sprintf("%d MiB: %s", containerMiB, measure.Verdict(peak < containerMiB)))
	fmt.Println(table.String())
	return nil
}
