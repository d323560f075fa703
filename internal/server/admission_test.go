package server_test

import (
	"bufio"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/weir-dev/weir/test/rig"
	"github.com/weir-dev/weir/test/rig/serve"
)

// resident is the server's memory. The race detector keeps several times as much
// beside it, which no limit governs, so in such a build it is what Go has mapped.
func resident(s *serve.Server) float64 {
	GinkgoHelper()
	metrics := s.Metrics()
	gauge := func(name string) float64 {
		bytes, err := strconv.ParseFloat(regexp.MustCompile(`\n` + name + ` (\S+)`).FindStringSubmatch(metrics)[1], 64)
		Expect(err).NotTo(HaveOccurred())
		return bytes
	}
	build, err := buildinfo.ReadFile(rig.Weir())
	Expect(err).NotTo(HaveOccurred())
	if slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return gauge("go_memstats_sys_bytes") - gauge("go_memstats_heap_released_bytes")
	}
	return gauge("process_resident_memory_bytes")
}

var _ = Describe("clients that are slow or send too much", func() {
	It("are cut off, within the memory limit, while others are answered", func() {
		const limit = 96 << 20
		s := serve.Start(serve.Options{Token: token, Env: []string{fmt.Sprint("GOMEMLIMIT=", limit)}}, gatewaySet(perAccount("api", 1_000_000)))
		before := resident(s)

		By("starting 600 requests of 300 KiB that never end, which would take several times the limit to hold")
		unfinished := []byte("POST /v1/check HTTP/1.1\r\nHost: weir\r\nContent-Length: 260000\r\nCookie: " + strings.Repeat("c", 60_000) +
			"\r\n\r\n" + `{"target": "` + strings.Repeat("t", 250_000))
		var slow sync.WaitGroup
		endings := make([]error, 600)
		for i := range endings {
			conn := dialHTTP(s)
			Expect(conn.SetDeadline(time.Now().Add(time.Minute))).To(Succeed())
			slow.Go(func() {
				_, _ = conn.Write(unfinished) // fails if the server hangs up first
				_, endings[i] = io.Copy(io.Discard, conn)
			})
		}
		silent, err := net.Dial("tcp", s.GRPC)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(silent.Close)

		By("opening gRPC calls that have no token and never send their message")
		conn, calls := s.Dial(), make([]codes.Code, 200)
		for i := range calls {
			stream, err := conn.NewStream(GinkgoT().Context(), &grpc.StreamDesc{}, rlsv3.RateLimitService_ShouldRateLimit_FullMethodName)
			Expect(err).NotTo(HaveOccurred())
			slow.Go(func() { calls[i] = status.Code(stream.RecvMsg(&rlsv3.RateLimitResponse{})) })
		}
		ended := make(chan struct{})
		go func() {
			slow.Wait()
			close(ended)
		}()

		e := envoyOf(s)
		Eventually(func() chan struct{} {
			Expect(check(s, gateway, "a").Allowed).To(BeTrue())
			Expect(e.passes(1, account, "a")).To(Equal(1))
			Expect(resident(s) - before).To(BeNumerically("<", limit))
			return ended
		}).WithPolling(200 * time.Millisecond).WithTimeout(2 * time.Minute).Should(BeClosed())
		Expect(errors.Join(endings...)).To(SatisfyAny(Succeed(), Not(MatchError(os.ErrDeadlineExceeded))))
		Expect(calls).To(SatisfyAll(HaveEach(BeElementOf(codes.DeadlineExceeded, codes.ResourceExhausted)), ContainElement(codes.ResourceExhausted)))
		Expect(silent.SetDeadline(time.Now().Add(time.Minute))).To(Succeed())
		Expect(io.Copy(io.Discard, silent)).Error().NotTo(HaveOccurred())

		By("leaving no turn taken")
		Expect(check(s, gateway, strings.Repeat("a", 200_000)).Allowed).To(BeTrue())
		Eventually(func() error { _, err := e.ShouldRateLimit(withToken("wrong"), call()); return err }).Should(haveCode(codes.Unauthenticated))
	})

	It("get an error for huge headers", func() {
		s := serve.Start(serve.Options{}, gatewaySet())
		conn := dialHTTP(s)
		go func() {
			_, _ = fmt.Fprintf(conn, "GET /healthz HTTP/1.1\r\nHost: weir\r\nCookie: %s\r\n\r\n", strings.Repeat("c", 100<<10))
		}()
		Expect(readStatus(bufio.NewReader(conn))).To(Equal(http.StatusRequestHeaderFieldsTooLarge))
		Expect(envoyOf(s).ShouldRateLimit(withToken(strings.Repeat("t", 100<<10)), call())).Error().To(MatchError(ContainSubstring("header list size")))
	})

	It("wait for a connection once the memory limit allows no more, and get one when another closes", func() {
		s := serve.Start(serve.Options{Env: []string{"GOMEMLIMIT=32MiB"}}, appSet())
		var conns []net.Conn
		for range 513 {
			conn := dialHTTP(s)
			Expect(fmt.Fprint(conn, "GET /healthz HTTP/1.1\r\nHost: weir\r\n\r\n")).Error().NotTo(HaveOccurred())
			conns = append(conns, conn)
		}
		Eventually(s.Log).Should(ContainSubstring("new connections wait"))
		Expect(conns[0].Close()).To(Succeed())
		Expect(readStatus(bufio.NewReader(conns[512]))).To(Equal(200))
	})
})
