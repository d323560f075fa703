package quota_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/test/rig/serve"
	"github.com/weir-dev/weir/test/rig/valkey"
)

var _ = Describe("weir quota run", func() {
	var (
		store *valkey.Server
		state string
	)
	BeforeEach(func() { store, state = valkey.Start(valkey.Options{}), filepath.Join(GinkgoT().TempDir(), "state") })

	Describe("as eight processes racing on two servers", func() {
		race := func(q rules.Quota, p *provider, each int, serverArgs ...string) []*serve.Server {
			servers := []*serve.Server{startServer(store.URL(), q, serverArgs...), startServer(store.URL(), q, serverArgs...)}
			var jobs []*gexec.Session
			for i := range 8 {
				jobs = append(jobs, job(servers[i%2], lines(numbered(fmt.Sprint(i, "-"), each)), p.fetch()...))
			}
			for _, session := range jobs {
				finished(session, 0)
			}
			Expect(p.refused()).To(BeZero())
			return servers
		}

		It("spends the whole allowance and no more, and alerts once", func() {
			alerts := make(chan string, 16)
			webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				alerts <- string(body)
			}))
			DeferCleanup(webhook.Close)
			p := startProvider(60, 24*time.Hour)
			servers := race(allowing(60, rules.Day), p, 20, "--quota-webhook", webhook.URL)
			Expect(p.items()).To(HaveLen(60))
			const counted = `weir_quota_exhausted_total{limit="main",quota="api",target="batch/weir-weir-job"} `
			Eventually(func() []string { return []string{servers[0].Metrics(), servers[1].Metrics()} }).Should(
				ConsistOf(ContainSubstring(counted+"1"), ContainSubstring(counted+"0")))
			Eventually(alerts).Should(Receive(MatchRegexp(`batch/api is exhausted: limit main is spent until .*"itemsLeft":\d+`)))
			for _, server := range servers {
				Eventually(server.Session.Terminate()).Should(gexec.Exit(0)) // ends any delivery
			}
			Expect(alerts).To(BeEmpty())
		})

		DescribeTable("gets no 429 when only the headers reveal a stranger", func(before, during, margin, spent int) {
			p := startProvider(60, 24*time.Hour)
			p.stranger(before)
			var once sync.Once
			p.beforeAnswering(func(item string) {
				time.Sleep(time.Duration(len(p.items())%4) * 15 * time.Millisecond) // shuffles the answers
				if item != "stranger" && len(p.items()) >= before+10 {
					once.Do(func() { p.stranger(during) })
				}
			})
			q := allowing(60, rules.Day)
			q.Limits[0].SafetyMargin, q.ProviderHeaders = int64(margin), &rules.ProviderHeaders{Preset: rules.PresetGitHub}
			race(q, p, 20)
			Expect(len(p.items())).To(BeNumerically(">=", spent))
		},
			Entry("who left less than one call each", 57, 0, 0, 60),
			Entry("who took half", 30, 0, 0, 60),
			Entry("who comes in the middle", 5, 8, 8, 52),
		)

		It("waits out a short limit, by the provider's clock too", func() {
			p := startProvider(12, time.Second)
			race(allowing(12, rules.Second), p, 4)
			Expect(p.items()).To(HaveLen(32))
		})

		It("paces them all, and says beforehand how long that takes", func() {
			q := allowing(1000, rules.Day)
			q.MinInterval = 50 * rules.Millisecond
			p := startProvider(1000, 24*time.Hour)
			start := time.Now()
			server := race(q, p, 4)[0]
			Expect(time.Since(start)).To(BeNumerically(">=", 31*50*time.Millisecond))
			Eventually(job(server, lines(numbered("", 100_001)), "--", "true").Err).Should(
				gbytes.Say(`pacing makes them take at least 1h23m20s\n.*room for 968 of them`))
		})
	})

	It("does every item once over three windows, exiting 0 each time", func() {
		server, p, items := startServer(store.URL(), allowing(4, 2*rules.Second)), startProvider(4, 2*time.Second), numbered("v", 10)
		var runs []string
		// A machine slow enough to let a window pass within one run needs fewer.
		for len(p.items()) < len(items) {
			Expect(len(runs)).To(BeNumerically("<", 3))
			Eventually(used).WithArguments(server).Should(BeZero())
			_, said := finished(job(server, lines(items), p.fetch("--state", state, "--max-wait=0")...), 0)
			runs = append(runs, said)
		}
		Expect(runs[:len(runs)-1]).To(HaveEach(ContainSubstring("quota exhausted: limit main is spent until")))
		Expect(p.items()).To(Equal(items))
		Expect(p.refused()).To(BeZero())
	})

	It("repeats only the item in flight after kill -9", func() {
		server, p, items := startServer(store.URL(), allowing(100, rules.Day)), startProvider(100, time.Hour), numbered("v", 6)
		reached, release := make(chan struct{}), make(chan struct{})
		p.beforeAnswering(func(item string) {
			if item == "v3" {
				close(reached)
				<-release
			}
		})
		first := job(server, lines(items), p.fetch("--state", state)...)
		Eventually(reached).Should(BeClosed())
		first.Kill()
		p.beforeAnswering(nil)
		close(release)
		Eventually(first).Should(gexec.Exit())
		finished(job(server, lines(items), p.fetch("--state", state)...), 0)
		Expect(p.items()).To(Equal(slices.Insert(items, 3, "v3")))
		Expect(used(server)).To(BeEquivalentTo(7))
	})

	It("finishes and records the item in flight on SIGTERM", func() {
		q := allowing(100, rules.Day)
		q.MinInterval = rules.Hour
		session := job(startServer(store.URL(), q), "a\nb\n", "--state", state, "--", "sh", "-c", `kill -TERM $PPID; echo "$1"`, "sh")
		out, said := finished(session, 1)
		Expect([]string{out, said}).To(HaveExactElements("a\n", ContainSubstring("interrupted")))
		Expect(os.ReadFile(state)).To(HaveSuffix("\n\"a\"\n"))
	})

	It("passes each line as text, from a file as people save it", func() {
		items := []string{"$(echo no); `echo no` | *", " two  words ", "{headers} {} $HOME", `it's "so"\`, "-n", "한글"}
		input := "\ufeff" + strings.Join(items, "\r\n\r\n")
		out, _ := finished(job(startServer(store.URL(), allowing(100, rules.Day)), input, "--", "printf", `%s\n`, "{}"), 0)
		Expect(out).To(Equal(lines(items)))
	})

	It("exits 1 after a failed item, which the next run tries again", func() {
		server := startServer(store.URL(), allowing(100, rules.Day))
		_, said := finished(job(server, "a\nb\nc\n", "--state", state, "--", "test", "b", "!="), 1)
		Expect(said).To(And(ContainSubstring(`item "b" failed: exit status 1`), ContainSubstring("2 of 3 done")))
		out, _ := finished(job(server, "a\nb\nc\n", "--state", state, "--", "echo"), 0)
		Expect(out).To(Equal("b\n"))
	})

	It("leaves an item undone, and exits 0, when its refusal is the first news of a stranger", func() {
		q, p := allowing(100, rules.Day), startProvider(2, time.Hour)
		q.ProviderHeaders = &rules.ProviderHeaders{Preset: rules.PresetGitHub}
		p.stranger(2)
		_, said := finished(job(startServer(store.URL(), q), "a\nb\n", p.fetch()...), 0)
		Expect(said).To(And(ContainSubstring("by the provider's count"), HaveSuffix("0 failed, 2 left\n")))
		Expect(p.refused()).To(Equal(1))
	})

	It("counts a malformed header and goes on", func() {
		q := allowing(100, rules.Day)
		q.ProviderHeaders = &rules.ProviderHeaders{Remaining: "left"}
		server := startServer(store.URL(), q)
		_, said := finished(job(server, "many\n0\n5\n", "--", "sh", "-c", `echo "Left: $1" > "$WEIR_HEADERS_FILE"`, "sh"), 0)
		Expect(said).To(And(ContainSubstring("malformed"), HaveSuffix("1 left\n")))
		Expect(server.Metrics()).To(MatchRegexp(`weir_quota_malformed_headers_total{.*} 1\n`))
	})

	It("makes no call while the store is down, and exits 1", func() {
		server := startServer(store.URL(), allowing(100, rules.Day))
		store.Kill()
		out, said := finished(job(server, "a\n", "--retry-for=0", "--", "echo"), 1)
		Expect([]string{out, said}).To(HaveExactElements("", ContainSubstring("store is unavailable")))
	})

	It("spends nothing on input or a command line that cannot work", func() {
		server := startServer(store.URL(), allowing(100, rules.Day))
		script := filepath.Join(GinkgoT().TempDir(), "sync")
		Expect(os.WriteFile(script, []byte("#!/bin/sh\r\necho\r\n"), 0o700)).To(Succeed())
		for _, c := range []struct {
			input, args string
			code        int
			cause       string
		}{
			{"a\n\xff\xfeb\x00\n", "-- echo", 1, "line 2: an argument cannot hold a NUL byte; is the file UTF-16?"},
			{"a\n" + strings.Repeat("b", 200<<10), "-- echo", 1, "line 2: longer than"},
			{"a\rb\r", "-- echo", 1, "line 1: a carriage return"},
			{"a\nb\nc\n", "-- " + script, 1, "no CRLF line ends\nweir: 0 of 3 done (0 in this run), 1 failed, 2 left"},
			{"a\n", "-- no-such-program", 1, "not found"},
			{"a\n", "--cost=101 -- echo", 1, "can never fit"},
			{"a\n", "--target=batch/weir-weir-other -- echo", 1, "no rules are loaded"},
			{"a\n", "--token-file=/dev/null -- echo", 1, "token is missing or wrong"},
			{"a\n", "-- env sh -ec {}", 2, "would run each line as code"},
			{"a\n", "-- {}", 2, "not for the program"},
			{"a\n", "echo", 2, "then --"},
		} {
			out, said := finished(job(server, c.input, strings.Fields(c.args)...), c.code)
			Expect([]string{out, said}).To(HaveExactElements("", ContainSubstring(c.cause)))
		}
		Expect(used(server)).To(BeZero())
	})
})
