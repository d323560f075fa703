package quota_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/weir-dev/weir/pkg/quota"
	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/pkg/valkeyconn"
	"github.com/weir-dev/weir/test/rig/valkey"
)

func TestQuota(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	RunSpecs(t, "quota")
}

var (
	background = context.Background()
	server     *valkey.Server
	conn       *valkeyconn.Conn
	namespaces int
)

var _ = BeforeSuite(func() {
	server = valkey.Start(valkey.Options{})
	conn = valkey.Connect(server.URL())
})

func instant(text string) time.Time {
	GinkgoHelper()
	at, err := time.Parse(time.RFC3339, text)
	Expect(err).NotTo(HaveOccurred())
	return at.UTC()
}

func daily(units int64) rules.QuotaLimit {
	return rules.QuotaLimit{Name: "daily", Units: units, Calendar: rules.CalendarDay, TimeZone: "UTC"}
}

func rolling(units int64, period rules.Period) rules.QuotaLimit {
	return rules.QuotaLimit{Name: "per-" + period.String(), Units: units, Period: period}
}

func limits(all ...rules.QuotaLimit) rules.Quota { return rules.Quota{Limits: all} }

func open(conn *valkeyconn.Conn, namespace string, q rules.Quota, now func() time.Time) *quota.Store {
	GinkgoHelper()
	q.Name = "api"
	store, err := quota.NewStore(conn, namespace, q, quota.StoreOptions{Now: now, Timeout: time.Minute})
	Expect(err).NotTo(HaveOccurred())
	return store
}

func newNamespace() string {
	namespaces++
	return fmt.Sprint("ns", namespaces)
}

// live is an unspent quota on Valkey's clock.
func live(q rules.Quota) *quota.Store { return open(conn, newNamespace(), q, nil) }

// simulated is a quota in real Valkey on a clock that the spec moves.
type simulated struct {
	*quota.Store
	namespace string
	now       time.Time
}

func simulate(q rules.Quota) *simulated {
	s := &simulated{namespace: newNamespace(), now: instant("2027-06-10T12:00:00Z")}
	s.edit(q)
	return s
}

func (s *simulated) edit(q rules.Quota) {
	s.Store = open(conn, s.namespace, q, func() time.Time { return s.now })
}

func (s *simulated) pass(span time.Duration) { s.now = s.now.Add(span) }

func (s *simulated) ask(call quota.Call) quota.Decision {
	GinkgoHelper()
	decision, err := s.Reserve(background, quota.Request{Call: call, MaxWait: quota.DefaultMaxWait})
	Expect(err).NotTo(HaveOccurred())
	return decision
}

func (s *simulated) next() quota.Decision { return s.ask(quota.Call{}) }

func (s *simulated) take(cost int64) string {
	GinkgoHelper()
	decision := s.ask(quota.Call{Cost: cost})
	Expect(decision).To(HaveField("Outcome", quota.Granted))
	return decision.Ticket
}

func (s *simulated) tell(report quota.Report) quota.Receipt {
	GinkgoHelper()
	receipt, err := s.Report(background, report)
	Expect(err).NotTo(HaveOccurred())
	return receipt
}

// answer settles a call with a status and headers, given as names and values.
func (s *simulated) answer(ticket string, status int, headers ...string) quota.Receipt {
	GinkgoHelper()
	response := quota.Response{Status: status, Header: http.Header{}}
	for i := 0; i < len(headers); i += 2 {
		response.Header.Add(headers[i], headers[i+1])
	}
	return s.tell(quota.Report{Ticket: ticket, Response: response})
}

func (s *simulated) spend(cost int64) {
	GinkgoHelper()
	s.answer(s.take(cost), http.StatusOK)
}

func usageOf(ledger quota.Ledger) []quota.LimitUsage {
	GinkgoHelper()
	usage, err := ledger.Usage(background, "")
	Expect(err).NotTo(HaveOccurred())
	return usage.Limits
}

func (s *simulated) left() int64 { return usageOf(s)[0].Remaining }

func heldBack(outcome quota.Outcome, reason quota.Reason, wait time.Duration) OmegaMatcher {
	return And(HaveField("Outcome", outcome), HaveField("Reason", reason), HaveField("RetryAfter", wait))
}
