package agent_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/test/rig"
	"github.com/weir-dev/weir/test/rig/nginx"
)

func occupyPort() net.Listener {
	GinkgoHelper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { _ = listener.Close() })
	return listener
}

var _ = Describe("With a volume", func() {
	var p *pod
	BeforeEach(func() { p = newPod() })

	It("starts without limits while there is no ConfigMap, follows it, and keeps its limits if it goes", func() {
		Expect(os.Remove(p.volume())).To(Succeed())
		p.run("--from", p.volume())
		Expect(p.limits("/a")).To(BeFalse())
		mount(p.volume(), limiting("/a", 1))
		Eventually(p.limits).WithArguments("/a").Should(BeTrue())
		mount(p.volume(), configMap(rules.Nginx, 2))
		Eventually(p.said).Should(MatchRegexp("msg=loaded .* revision=2"))
		Expect(p.limits("/a")).To(BeFalse())
		mount(p.volume(), limiting("/b", 3))
		Eventually(p.said).Should(MatchRegexp("msg=loaded .* revision=3"))
		Expect(filepath.Glob(p.Path("run", "generation-*"))).To(HaveLen(1))

		Expect(os.Rename(p.volume(), p.Path("gone"))).To(Succeed())
		Eventually(p.said).Should(MatchRegexp("(?s)revision=3.*no ConfigMap"))
		Expect(p.limits("/b")).To(BeTrue())
	})

	DescribeTable("keeps the old configuration, over a restart too, and gives nginx's reason", func(line func() string, reason string) {
		mount(p.volume(), limiting("/old", 1))
		p.run("--from", p.volume())
		Expect(p.limits("/old")).To(BeTrue())
		mount(p.volume(), withLine(limiting("/new", 2), "http.conf", line()))
		for _, restart := range []bool{false, true} {
			if restart {
				p.stop()
				p.run("--from", p.volume())
			}
			Eventually(p.said).Should(MatchRegexp(`not loaded.* revision=2 error="nginx: \[emerg\] ` + reason))
			Expect(p.limits("/old")).To(BeTrue())
			Expect(p.limits("/new")).To(BeFalse())
		}
		mount(p.volume(), limiting("/new", 3))
		Eventually(p.limits).WithArguments("/new").Should(BeTrue())
	},
		Entry("when the test fails", func() string { return "no_such_directive on;" }, `unknown directive .*no_such_directive`),
		Entry("when only loading fails", func() string { return fmt.Sprintf("server { listen %s; }", occupyPort().Addr()) },
			`bind\(\) to \S+ failed`),
	)

	DescribeTable("finds the reason for a refused reload", func(errorLog string) {
		text, err := os.ReadFile(p.Path("nginx.conf"))
		Expect(err).NotTo(HaveOccurred())
		Expect(p.Write("", map[string]string{"nginx.conf": strings.Replace(string(text), "error.log", errorLog, 1)})).To(Succeed())
		mount(p.volume(), withLine(limiting("/old", 1), "http.conf", "limit_req_zone $host zone=z:1m rate=1r/s;"))
		p.run("--from", p.volume())
		mount(p.volume(), withLine(limiting("/new", 2), "http.conf", "limit_req_zone $uri zone=z:1m rate=1r/s;"))
		Eventually(p.said).Should(MatchRegexp(`not loaded.* error="nginx: \[emerg\] limit_req .*previously it used`))
		Expect(p.limits("/old")).To(BeTrue())
	}, Entry("in a file", "error.log"), Entry("on standard error", "stderr"), Entry("on /dev/stderr", "/dev/stderr"), Entry("on /dev/stdout", "/dev/stdout"))

	It("tries again, and loads the change once its cause has passed", func() {
		p.run("--from", p.volume())
		mount(p.volume(), withLine(limiting("/a", 1), "http.conf", "include late.conf;"))
		Eventually(p.said).Should(ContainSubstring("late.conf"))
		Expect(p.Write("", map[string]string{"late.conf": ""})).To(Succeed())
		Eventually(p.limits).WithArguments("/a").Should(BeTrue())
	})

	It("keeps the token out of nginx's message", func() {
		data := withLine(limiting("/a", 1), "http.conf", "s3cret-token on;")
		data["token"] = "s3cret-token"
		mount(p.volume(), data)
		p.wait(`\[token\]`, "--from", p.volume())
		Expect(p.said()).NotTo(ContainSubstring("s3cret"))
	})

	DescribeTable("does not call rules loaded that nginx never reads", func(file string) {
		p.config.HTTP = map[string]string{"http.conf": "", "server.conf": "include run/current/http.conf;"}[file]
		Expect(p.Configure(p.config)).To(Succeed())
		mount(p.volume(), limiting("/a", 1))
		p.wait("does not include "+p.Path("run", "current", file), "--from", p.volume())
	}, Entry(nil, "http.conf"), Entry(nil, "server.conf"))

	It("refuses the ConfigMap of another data plane", func() {
		mount(p.volume(), map[string]string{rules.FileName: "{}"})
		p.wait("http.conf is missing", "--from", p.volume())
	})

	DescribeTable("starts a new pod after all when its refused rules give way to", func(change func()) {
		mount(p.volume(), withLine(limiting("/a", 1), "http.conf", "broken;"))
		p.wait("broken", "--from", p.volume())
		change()
		Eventually(p.status).WithArguments("/").Should(Equal(200))
	},
		Entry("no ConfigMap", func() { Expect(os.Rename(p.volume(), p.Path("gone"))).To(Succeed()) }),
		Entry("no policies, refused too", func() { mount(p.volume(), withLine(configMap(rules.Nginx, 2), "http.conf", "broken;")) }),
	)

	It("drops no request over 100 reloads under load", func() {
		p.config.Workers = 2
		Expect(p.Configure(p.config)).To(Succeed())
		p.run("--from", p.volume())
		var (
			served  atomic.Int64
			clients sync.WaitGroup
			done    = make(chan struct{})
			stop    = sync.OnceFunc(func() { close(done); clients.Wait() })
		)
		defer stop()
		keepAlive := &http.Client{Timeout: freshConnections.Timeout, Transport: &http.Transport{}}
		defer keepAlive.CloseIdleConnections()
		for _, client := range []*http.Client{freshConnections, freshConnections, keepAlive, keepAlive} {
			clients.Go(func() {
				defer GinkgoRecover()
				for pace := time.Tick(5 * time.Millisecond); ; served.Add(1) {
					select {
					case <-done:
						return
					case <-pace:
						Expect(status(client, "http://"+p.address)).To(Equal(200))
					}
				}
			})
		}
		path := func(revision int64) string { return fmt.Sprintf("/r%03d", revision) }
		for revision := range int64(100) {
			// Each change waits in line while the agent loads the one before, and keeps that one's path.
			mount(p.volume(), limiting(path(revision), revision, path(revision-1)))
			if revision > 0 {
				Eventually(p.limits).WithArguments(path(revision - 1)).Should(BeTrue())
			}
			Eventually(os.ReadFile).WithArguments(p.Path("run", "current", "http.conf")).Should(ContainSubstring(path(revision)[1:]))
		}
		Eventually(p.limits).WithArguments(path(99)).Should(BeTrue())
		Eventually(func() int { return strings.Count(p.said(), "msg=loaded") }).Should(Equal(100))
		stop()
		Expect(served.Load()).To(BeNumerically(">", 1000))
	})

	It("gathers a burst of changes into few reloads, and ends on the last", func() {
		p.run("--from", p.volume())
		for revision := range int64(50) {
			mount(p.volume(), limiting(fmt.Sprint("/", revision), revision))
		}
		Eventually(p.said).Should(MatchRegexp("msg=loaded .* revision=49"))
		Expect(strings.Count(p.said(), "msg=loaded")).To(BeNumerically("<", 25))
	})
})

var _ = Describe("With a stream target", func() {
	var (
		p       *pod
		address string
	)
	oneConnection := func() map[string]string {
		return configMap(rules.NginxStream, 1, rules.Policy{
			Source: rules.Source{Name: "db"}, Algorithm: rules.Concurrency, Limits: []rules.Limit{{Count: 1, Connections: true}},
		})
	}
	configure := func(inHTTP, serverFile string) {
		Expect(p.Configure(nginx.Config{HTTP: inHTTP, Stream: fmt.Sprintf(
			"include run/current/stream.conf; server { listen %s; include run/current/%s; proxy_pass %s; }",
			address, serverFile, occupyPort().Addr())})).To(Succeed())
	}
	expectOneConnection := func() {
		Eventually(p.said).Should(MatchRegexp(`msg=loaded source=\S+stream`))
		closed := make(chan error, 2)
		for range 2 {
			conn, err := net.Dial("tcp", address)
			Expect(err).NotTo(HaveOccurred())
			defer conn.Close()
			go func() {
				_, err := conn.Read(make([]byte, 1))
				closed <- err
			}()
		}
		Eventually(closed).Should(Receive(Equal(io.EOF)))
		Consistently(closed).ShouldNot(Receive())
	}
	BeforeEach(func() { p, address = newPod(), rig.FreeAddress() })

	It("gives it server.conf when it is alone", func() {
		configure("", "server.conf")
		p.run("--from", p.Path("stream"))
		mount(p.Path("stream"), oneConnection())
		expectOneConnection()
	})

	It("loads it beside an http target, even while that one's change is refused", func() {
		configure(p.config.HTTP, "stream-server.conf")
		mount(p.volume(), limiting("/a", 1))
		p.run("--from", p.volume(), "--from", p.Path("stream"))
		mount(p.volume(), withLine(limiting("/b", 2), "http.conf", "broken;"))
		Eventually(p.said).Should(ContainSubstring("not loaded"))
		mount(p.Path("stream"), oneConnection())
		expectOneConnection()
		Expect(p.limits("/a")).To(BeTrue())
	})

	It("starts from one target's last good files and the other's first", func() {
		configure(p.config.HTTP, "stream-server.conf")
		flags := []string{"--from", p.volume(), "--from", p.Path("stream")}
		mount(p.volume(), limiting("/a", 1))
		p.run(flags...)
		p.stop()
		mount(p.volume(), withLine(limiting("/b", 2), "http.conf", "broken;"))
		mount(p.Path("stream"), withLine(oneConnection(), "stream.conf", "broken;"))
		p.wait("broken", flags...)
		mount(p.Path("stream"), oneConnection())
		p.expectLimitedFromTheStart("/a")
	})

	It("refuses a second target of one data plane", func() {
		mount(p.volume(), limiting("/a", 1))
		p.run("--from", p.volume(), "--from", p.Path("second"))
		mount(p.Path("second"), limiting("/b", 1))
		Eventually(p.said).Should(ContainSubstring("have the same data plane"))
		Expect(p.limits("/a")).To(BeTrue())
	})
})
