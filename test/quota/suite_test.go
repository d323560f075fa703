// Package quota_test runs `weir quota run` and `weir serve` with real Valkey,
// against a local provider that enforces an allowance of its own.
package quota_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/weir-dev/weir/pkg/quota"
	"github.com/weir-dev/weir/pkg/quota/quotahttp"
	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/test/rig"
	"github.com/weir-dev/weir/test/rig/serve"
)

func TestQuota(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(2 * time.Minute)
	t.Setenv("no_proxy", "*")
	RunSpecs(t, "outbound quotas")
}

const token = "the-token"

var target = rules.Target{Namespace: "batch", DataPlane: rules.Weir, Name: "job"}

func setOf(q rules.Quota) *rules.Set {
	q.Name = "api"
	return &rules.Set{Target: target, Quotas: []rules.Quota{q}}
}

// allowing has a period window, so that no spec depends on the time of day.
func allowing(units int64, period rules.Period) rules.Quota {
	return rules.Quota{Limits: []rules.QuotaLimit{{Name: "main", Units: units, Period: period}}}
}

func startServer(storeURL string, q rules.Quota, args ...string) *serve.Server {
	GinkgoHelper()
	return serve.Start(serve.Options{Store: storeURL, Token: token, Args: args}, setOf(q))
}

func clientOf(server *serve.Server) *quotahttp.Client {
	return &quotahttp.Client{Server: server.HTTP, Target: target.ID(), Quota: "api", Token: token}
}

func used(server *serve.Server) (int64, error) {
	usage, err := clientOf(server).Usage(GinkgoT().Context(), "")
	if err != nil {
		return 0, err
	}
	return usage.Limits[0].Used, nil
}

func reserve(server *serve.Server, cost int64) (quota.Decision, error) {
	return clientOf(server).Reserve(GinkgoT().Context(), quota.Request{Call: quota.Call{Cost: cost}})
}

// job starts `weir quota run` with further flags, a double dash and a command.
func job(server *serve.Server, input string, args ...string) *gexec.Session {
	GinkgoHelper()
	command := exec.Command(rig.Weir(), append([]string{"quota", "run", "api", "--server", server.HTTP, "--target", target.ID()}, args...)...)
	command.Stdin, command.Env = strings.NewReader(input), append(os.Environ(), "WEIR_TOKEN="+token)
	return rig.Start(command)
}

func finished(session *gexec.Session, code int) (stdout, stderr string) {
	GinkgoHelper()
	Eventually(session).Should(gexec.Exit())
	Expect(session.ExitCode()).To(Equal(code), "%s", session.Err.Contents())
	return string(session.Out.Contents()), string(session.Err.Contents())
}

func numbered(prefix string, count int) []string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprint(prefix, i)
	}
	return items
}

func lines(items []string) string { return strings.Join(items, "\n") + "\n" }

// provider allows so many calls in any window, and sends GitHub's headers.
type provider struct {
	url string
	// before, if set, runs when a call has been counted and is not yet answered.
	before func(item string)

	mu       sync.Mutex
	served   []string
	times    []time.Time
	refusals int
}

func startProvider(allowance int, window time.Duration) *provider {
	p := &provider{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		now, item, before := time.Now(), path.Base(r.URL.Path), p.before
		p.times = slices.DeleteFunc(p.times, func(at time.Time) bool { return now.Sub(at) >= window })
		status := http.StatusOK
		if len(p.times) < allowance {
			p.times, p.served = append(p.times, now), append(p.served, item)
		} else {
			p.refusals, status = p.refusals+1, http.StatusTooManyRequests
		}
		w.Header().Set("x-ratelimit-remaining", fmt.Sprint(allowance-len(p.times)))
		w.Header().Set("x-ratelimit-reset", fmt.Sprint(p.times[0].Add(window).Unix()))
		p.mu.Unlock()
		if before != nil {
			before(item)
		}
		w.WriteHeader(status)
	}))
	DeferCleanup(server.Close)
	p.url = server.URL
	return p
}

func (p *provider) beforeAnswering(hook func(item string)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.before = hook
}

// fetch is the end of a job's arguments that calls the provider for each item.
func (p *provider) fetch(flags ...string) []string {
	return append(flags, "--", rig.Tool("curl"), "-fsS", "-D", "{headers}", p.url+"/{}")
}

// stranger spends allowance that Weir does not hear of.
func (p *provider) stranger(calls int) {
	GinkgoHelper()
	for range calls {
		response, err := http.Get(p.url + "/stranger")
		Expect(err).NotTo(HaveOccurred())
		Expect(response.Body.Close()).To(Succeed())
	}
}

func (p *provider) items() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.served)
}

func (p *provider) refused() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.refusals
}
