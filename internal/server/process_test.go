package server_test

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"k8s.io/client-go/util/cert"

	"github.com/weir-dev/weir/test/rig"
	"github.com/weir-dev/weir/test/rig/serve"
)

func dialHTTP(s *serve.Server) net.Conn {
	GinkgoHelper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.HTTP, "http://"))
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { _ = conn.Close() })
	return conn
}

func readStatus(from *bufio.Reader) int {
	GinkgoHelper()
	response, err := http.ReadResponse(from, nil)
	Expect(err).NotTo(HaveOccurred())
	Expect(response.Body.Close()).To(Succeed())
	return response.StatusCode
}

var _ = Describe("the command line", func() {
	DescribeTable("names what is wrong",
		func(code int, message string, args ...string) {
			dir := GinkgoT().TempDir()
			Expect(os.CopyFS(dir, os.DirFS("testdata"))).To(Succeed())
			Expect(os.Mkdir(filepath.Join(dir, "empty"), 0o700)).To(Succeed())
			command := exec.Command(rig.Weir(), append([]string{"serve", "--http=127.0.0.1:0", "--grpc=127.0.0.1:0"}, args...)...)
			command.Dir, command.Env = dir, []string{"HOME=" + dir}
			session := rig.Start(command)
			Eventually(session).Should(gexec.Exit(code))
			Expect(string(session.Err.Contents())).To(SatisfyAll(ContainSubstring(message), Not(ContainSubstring("s3cret"))))
		},
		Entry("no store", 2, "no store: pass --store memory", "--rules=empty"),
		Entry("a URL that is none", 2, "store URL", "--rules=empty", "--store=valkey://:s3cret%zz@127.0.0.1:1"),
		Entry("no rules and no cluster", 2, "without --rules", "--store=memory"),
		Entry("no such folder", 1, "absent: no such file", "--store=memory", "--rules=absent"),
		Entry("rules that do not load", 1, "broken/shop/weir-weir-app/rules.json: version", "--store=memory", "--rules=broken"),
		Entry("a target's own folder", 1, "holds NAMESPACE/CONFIGMAP", "--store=memory", "--rules=broken/shop/weir-weir-app"),
		Entry("an empty address", 1, "--grpc: needs an address", "--store=memory", "--rules=empty", "--grpc="),
		Entry("half of TLS", 2, "tls-key", "--store=memory", "--rules=empty", "--tls-cert=tls.crt"),
		Entry("no time for the store", 2, "--store-timeout", "--store=memory", "--rules=empty", "--store-timeout=0"),
	)

	It("defaults to loopback", func() {
		Expect(exec.Command(rig.Weir(), "serve", "--help").Output()).To(SatisfyAll(
			MatchRegexp(`--http .*default "127.0.0.1:8080"`), MatchRegexp(`--grpc .*default "127.0.0.1:8081"`)))
	})
})

var _ = Describe("SIGTERM", func() {
	It("turns both health checks unready while calls are still answered", func() {
		s := serve.Start(serve.Options{Args: []string{"--drain-delay=1h"}}, appSet(perAccount("api", 9)))
		health := healthv1.NewHealthClient(s.Dial())
		serving := func() (*healthv1.HealthCheckResponse, error) {
			return health.Check(GinkgoT().Context(), &healthv1.HealthCheckRequest{})
		}
		Expect(serving()).To(HaveField("Status", healthv1.HealthCheckResponse_SERVING))
		Expect(statusOf(s.HTTP + "/readyz")).To(Equal(200))

		s.Session.Signal(syscall.SIGTERM)
		Eventually(serving).Should(HaveField("Status", healthv1.HealthCheckResponse_NOT_SERVING))
		Expect(statusOf(s.HTTP + "/readyz")).To(Equal(503))
		Expect(statusOf(s.HTTP + "/healthz")).To(Equal(200))
		Expect(check(s, app, "a").Allowed).To(BeTrue())

		By("ending at once on another")
		Eventually(func() *gexec.Session { return s.Session.Signal(syscall.SIGTERM) }).Should(gexec.Exit())
	})

	It("lets the calls under way finish, and exits with 0", func() {
		s := serve.Start(serve.Options{Token: token}, gatewaySet(perAccount("api", 9)))
		conn, body := dialHTTP(s), `{"target": "`+gateway+`"}`
		replies := bufio.NewReader(conn)
		Expect(fmt.Fprintf(conn, "POST /v1/check HTTP/1.1\r\nHost: weir\r\nX-Weir-Token: %s\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n",
			token, len(body))).Error().NotTo(HaveOccurred())
		Expect(readStatus(replies)).To(Equal(http.StatusContinue))
		client := s.Dial()
		stream, err := client.NewStream(withToken(token), &grpc.StreamDesc{}, rlsv3.RateLimitService_ShouldRateLimit_FullMethodName)
		Expect(err).NotTo(HaveOccurred())
		envoy{rlsv3.NewRateLimitServiceClient(client)}.ask(call()) // so the server has the stream before it

		s.Session.Signal(syscall.SIGTERM)
		Eventually(func() error { _, err := statusOf(s.HTTP + "/healthz"); return err }).Should(MatchError(syscall.ECONNREFUSED))
		Expect(fmt.Fprint(conn, body)).Error().NotTo(HaveOccurred())
		Expect(readStatus(replies)).To(Equal(200))
		var response rlsv3.RateLimitResponse
		Expect(stream.SendMsg(call())).To(Succeed())
		Expect(stream.RecvMsg(&response)).To(Succeed())
		Expect(response.GetOverallCode()).To(Equal(ok))
		Eventually(s.Session).Should(gexec.Exit(0))
	})

	It("cuts off a call that outlasts --drain-timeout", func() {
		s := serve.Start(serve.Options{Args: []string{"--drain-timeout=100ms"}})
		watch, err := healthv1.NewHealthClient(s.Dial()).Watch(GinkgoT().Context(), &healthv1.HealthCheckRequest{})
		Expect(err).NotTo(HaveOccurred())
		Expect(watch.Recv()).NotTo(BeNil())
		Eventually(s.Session.Signal(syscall.SIGTERM)).Should(gexec.Exit(0))
	})
})

var _ = Describe("TLS", func() {
	It("covers both ports but not --metrics-address, and takes a renewed certificate", func() {
		dir, metrics := GinkgoT().TempDir(), rig.FreeAddress()
		issue := func() *tls.Config {
			certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
			Expect(err).NotTo(HaveOccurred())
			Expect(os.WriteFile(filepath.Join(dir, "tls.key"), key, 0o600)).To(Succeed())
			Expect(os.WriteFile(filepath.Join(dir, "tls.crt"), certificate, 0o600)).To(Succeed())
			trusted := &tls.Config{RootCAs: x509.NewCertPool()}
			Expect(trusted.RootCAs.AppendCertsFromPEM(certificate)).To(BeTrue())
			return trusted
		}
		trusted := issue()
		s := serve.Start(serve.Options{Args: []string{
			"--tls-cert", filepath.Join(dir, "tls.crt"), "--tls-key", filepath.Join(dir, "tls.key"), "--metrics-address", metrics,
		}}, gatewaySet(perAccount("api", 1)))
		secureStatus := func(path string) (int, error) {
			client := &http.Client{Transport: &http.Transport{TLSClientConfig: trusted, DisableKeepAlives: true}}
			response, err := client.Get(strings.Replace(s.HTTP, "http", "https", 1) + path)
			if err != nil {
				return 0, err
			}
			return response.StatusCode, response.Body.Close()
		}

		conn, err := grpc.NewClient("passthrough:///"+s.GRPC, grpc.WithTransportCredentials(credentials.NewTLS(trusted)))
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(conn.Close)
		Expect(envoy{rlsv3.NewRateLimitServiceClient(conn)}.passes(2)).To(Equal(1))
		Expect(envoyOf(s).ShouldRateLimit(withToken(token), call())).Error().To(HaveOccurred())
		Expect(secureStatus("/readyz")).To(Equal(200))
		Expect(secureStatus("/metrics")).To(Equal(404))
		Expect(statusOf("http://" + metrics + "/metrics")).To(Equal(200))
		Expect(statusOf("http://" + metrics + "/readyz")).To(Equal(200))

		trusted = issue()
		Eventually(secureStatus).WithArguments("/readyz").Should(Equal(200))
	})
})
