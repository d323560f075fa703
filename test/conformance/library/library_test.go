// Package library_test runs the conformance cases on pkg/limiter: as Decide and
// as middleware, in memory and on Valkey.
package library_test

import (
	"encoding/json"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/weir-dev/weir/pkg/httpattr"
	"github.com/weir-dev/weir/pkg/limiter"
	"github.com/weir-dev/weir/pkg/limiter/valkeystore"
	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/test/conformance"
	"github.com/weir-dev/weir/test/rig/valkey"
)

func TestLibrary(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "library conformance")
}

var store *valkey.Server

var _ = BeforeSuite(func() { store = valkey.Start(valkey.Options{}) })

// direct calls Decide.
type direct struct{ limits *limiter.Limiter }

func start(set *rules.Set, options ...limiter.Option) direct {
	GinkgoHelper()
	limits, err := limiter.New(set, options...)
	Expect(err).NotTo(HaveOccurred())
	return direct{limits}
}

func (d direct) Update(set *rules.Set) { Expect(d.limits.Update(set)).To(Succeed()) }

func (d direct) Send(request conformance.Request) (conformance.Answer, error) {
	decision := d.limits.Decide(request.Attributes(), 1)
	answer := conformance.Answer{
		Passed: decision.Allowed, Status: http.StatusTooManyRequests, Header: http.Header{},
		Delay: decision.Delay, Release: decision.Release,
	}
	if decision.Allowed {
		answer.Status = http.StatusOK
	}
	decision.SetHeaders(answer.Header)
	return answer, nil
}

type clock struct{ elapsed atomic.Int64 }

func (c *clock) Now() time.Time        { return time.Unix(1_800_000_000, c.elapsed.Load()) }
func (c *clock) Sleep(d time.Duration) { c.elapsed.Add(int64(d)) }

var _ = conformance.Describe(conformance.Plane{
	Name: "library", DataPlane: rules.Weir, Scope: rules.Local,
	Start: func(set *rules.Set, _ conformance.Ports) conformance.Instance {
		simulated := &clock{}
		return struct {
			direct
			*clock
		}{start(set, limiter.WithClock(simulated.Now)), simulated}
	},
})

// replica has a connection of its own, as another pod would.
type replica struct {
	direct
	set *rules.Set
}

func startReplica(set *rules.Set) *replica {
	counters := valkeystore.New(valkey.Connect(store.URL()),
		valkeystore.WithTimeout(time.Second), valkeystore.WithLogger(slog.New(slog.NewTextHandler(GinkgoWriter, nil))))
	DeferCleanup(counters.Close)
	return &replica{start(set, limiter.WithStore(counters)), set}
}

func (r *replica) Replica() conformance.Instance { return startReplica(r.set) }

func (r *replica) StallStore() {
	store.Stall()
	DeferCleanup(store.Resume)
}

var _ = conformance.Describe(conformance.Plane{
	Name: "library on Valkey", DataPlane: rules.Weir, Scope: rules.Global, SharedStore: true,
	Start: func(set *rules.Set, _ conformance.Ports) conformance.Instance { return startReplica(set) },
})

// served reaches the middleware over HTTP. The application's own attributes and
// the claims it has verified travel in headers, which the hooks read.
type served struct{ direct }

func (served) Send(request conformance.Request) (conformance.Answer, error) {
	request.Headers = slices.Clone(request.Headers)
	for name, values := range map[string]map[string]string{"X-App": request.App, "X-Claims": request.Claims} {
		text, err := json.Marshal(values)
		if err != nil {
			return conformance.Answer{}, err
		}
		request.Headers = append(request.Headers, conformance.Header{Name: name, Value: string(text)})
	}
	return conformance.Exchange(request)
}

func fromHeader(header string) func(*http.Request, string) string {
	return func(r *http.Request, name string) string {
		defer GinkgoRecover()
		var values map[string]string
		Expect(json.Unmarshal([]byte(r.Header.Get(header)), &values)).To(Succeed())
		return values[name]
	}
}

var _ = conformance.Describe(conformance.Plane{
	Name: "middleware", DataPlane: rules.Weir, Scope: rules.Local,
	Start: func(set *rules.Set, ports conformance.Ports) conformance.Instance {
		instance := served{start(set)}
		guard := instance.limits.Middleware(limiter.HTTPOptions{Attributes: httpattr.Options{
			TrustedProxies: []netip.Prefix{netip.MustParsePrefix(conformance.TrustedProxy + "/32")},
			App:            fromHeader("X-App"), Claim: fromHeader("X-Claims"),
		}})
		server := &http.Server{Handler: guard(http.HandlerFunc(conformance.Application))}
		DeferCleanup(server.Close)
		for _, port := range ports {
			listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
			Expect(err).NotTo(HaveOccurred())
			go func() { _ = server.Serve(listener) }()
		}
		return instance
	},
})
