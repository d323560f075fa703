package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/weir-dev/weir/pkg/room"
	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/test/bench/measure"
	"github.com/weir-dev/weir/test/rig"
	"github.com/weir-dev/weir/test/rig/crowd"
)

// oneADay admits the first visitor, and keeps the rest waiting.
var oneADay = rules.Admission{Visitors: 1, Period: rules.Day}

func (b bench) passes(ctx context.Context) (*measure.Table, error) {
	const checks = 200_000
	gate := room.New(b.store, room.Options{})
	defer gate.Close()
	if err := gate.Update(setOf("passes", oneADay)); err != nil {
		return nil, err
	}
	request, first := httptest.NewRequest(http.MethodGet, "/sellers/ceramics", nil), httptest.NewRecorder()
	gate.Admit(first, request)
	cookie, _, _ := strings.Cut(first.Header().Get("Set-Cookie"), ";")
	request.Header.Set("Cookie", cookie)
	var sample measure.Sample
	calls, err := b.callsDuring(ctx, func() (err error) {
		sample, err = measure.Load{Callers: 1, Calls: checks, PIDs: []int{os.Getpid()}, Call: func(int, int) error {
			if !gate.Admit(first, request) {
				return errors.New("a pass was refused")
			}
			return nil
		}}.Run()
		return err
	})
	// An idle room makes two calls a second, whatever its traffic.
	idle := 2 * int64(sample.Wall.Seconds()+1)
	table := &measure.Table{Title: "Waiting room: checking a pass", Columns: []string{"Checks", "CPU a check", "Store calls meanwhile", "Goal"}}
	table.Add(fmt.Sprint(checks), fmt.Sprintf("%.0f ns", sample.NanosPerCall()), fmt.Sprint(calls),
		"none but the room's own two a second: "+measure.Verdict(calls <= idle))
	return table, err
}

func (b bench) callsDuring(ctx context.Context, work func() error) (int64, error) {
	before, errBefore := b.scriptCalls(ctx)
	err := work()
	after, errAfter := b.scriptCalls(ctx)
	return after - before, errors.Join(errBefore, err, errAfter)
}

// audience is streams from one real server.
type audience struct {
	address, target string
	server          *exec.Cmd
	streams         []net.Conn
}

func (b bench) streams(ctx context.Context) (*measure.Table, error) {
	folder, err := os.MkdirTemp("", "rules")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	a, err := b.startServer(folder)
	if err != nil {
		return nil, err
	}
	defer a.close()
	const few, many, watched = 100, 10_000, 3 * time.Second
	table := &measure.Table{
		Title:   "Waiting room: event streams on one server, sized for the chart's 256 MiB",
		Columns: []string{"Streams", "Resident memory", "For each further stream", "Store calls a second", "Goal"},
	}
	var resident, calls [2]int64
	for i, count := range []int{few, many} {
		if err := a.growTo(count); err != nil {
			return nil, err
		}
		if calls[i], err = b.callsDuring(ctx, func() error { time.Sleep(watched); return nil }); err != nil {
			return nil, err
		}
		if resident[i], err = residentBytes(a.server.Process.Pid); err != nil {
			return nil, err
		}
	}
	each := float64(resident[1]-resident[0]) / (many - few) / 1024
	perSecond := func(i int) string { return fmt.Sprintf("%.1f", float64(calls[i])/watched.Seconds()) }
	table.Add(fmt.Sprint(few), fmt.Sprintf("%d MiB", resident[0]>>20), "", perSecond(0), "")
	table.Add(fmt.Sprint(many), fmt.Sprintf("%d MiB", resident[1]>>20), fmt.Sprintf("%.1f KiB", each), perSecond(1),
		fmt.Sprintf("under 32 KiB: %s; no more calls: %s", measure.Verdict(each < 32), measure.Verdict(calls[1] <= calls[0]+4)))
	return table, nil
}

func (b bench) startServer(folder string) (*audience, error) {
	set := setOf("streams", oneADay)
	data, err := set.Marshal()
	weir, errBuild := rig.BuildWeir()
	dir := filepath.Join(folder, set.Target.ID())
	if err = errors.Join(err, errBuild, os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, rules.FileName), data, 0o600)); err != nil {
		return nil, err
	}
	a := &audience{address: rig.FreeAddress(), target: "X-Weir-Target: " + set.Target.ID()}
	a.server = exec.Command(weir, "serve", "--store", b.server.URL(), "--rules", folder, "--http", a.address, "--grpc", "127.0.0.1:0")
	// What the server sets for itself in a container of 256 MiB.
	a.server.Env = append(os.Environ(), "GOMEMLIMIT=192MiB")
	if err := a.server.Start(); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if reply, err := a.arrive(); err == nil && reply.State == room.Waiting {
			return a, nil
		}
	}
	a.close()
	return nil, errors.New("weir serve opened no queue")
}

func (a *audience) arrive() (crowd.Reply, error) {
	return crowd.NewVisitor("http://"+a.address).Get("/v1/rooms/nginx/small", a.target)
}

// growTo gives each stream a ticket of its own, and awaits its first event.
func (a *audience) growTo(count int) error {
	reader := bufio.NewReader(nil)
	for len(a.streams) < count {
		ticket, err := a.arrive()
		if err != nil {
			return err
		}
		conn, err := net.Dial("tcp", a.address)
		if err != nil {
			return fmt.Errorf("stream %d (is `ulimit -n` above %d?): %w", len(a.streams), count, err)
		}
		a.streams = append(a.streams, conn)
		_, err = fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: shop.example\r\n%s\r\n%s\r\n", ticket.EventsURL, a.target, browserHeaders)
		err = errors.Join(err, conn.SetReadDeadline(time.Now().Add(30*time.Second)))
		reader.Reset(conn)
		for line := ""; err == nil && !strings.HasPrefix(line, "data: "); {
			line, err = reader.ReadString('\n')
		}
		if err != nil {
			return fmt.Errorf("stream %d: %w", len(a.streams), err)
		}
	}
	return nil
}

// browserHeaders are about what a phone sends, which the server holds while it streams.
var browserHeaders = "Accept: text/event-stream\r\nAccept-Encoding: gzip, br\r\nAccept-Language: en-GB,en;q=0.9\r\nCache-Control: no-cache\r\n" +
	"User-Agent: " + strings.Repeat("u", 120) + "\r\nReferer: https://shop.example/sellers/ceramics\r\nCookie: " + strings.Repeat("c", 400) + "\r\n"

func (a *audience) close() {
	for _, conn := range a.streams {
		_ = conn.Close()
	}
	_ = a.server.Process.Kill()
	_ = a.server.Wait()
}

func residentBytes(pid int) (int64, error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	if err != nil {
		return 0, err
	}
	var size, resident int64
	_, err = fmt.Sscan(string(text), &size, &resident)
	return resident * int64(os.Getpagesize()), err
}
