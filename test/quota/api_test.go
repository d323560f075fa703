package quota_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/weir-dev/weir/pkg/quota"
	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/test/rig"
	"github.com/weir-dev/weir/test/rig/serve"
	"github.com/weir-dev/weir/test/rig/valkey"
)

// post sends the fields, after the target and the quota's name.
func post(server *serve.Server, path, fields string) *http.Response {
	GinkgoHelper()
	body := `{"target": "batch/weir-weir-job", "quota": "api"` + fields + `}`
	request, err := http.NewRequest(http.MethodPost, server.HTTP+"/v1/quota/"+path, strings.NewReader(body))
	Expect(err).NotTo(HaveOccurred())
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(response.Body.Close)
	return response
}

func answers(status int, body string) OmegaMatcher {
	return And(HaveHTTPStatus(status), HaveHTTPBody(MatchRegexp(body)))
}

var _ = Describe("the HTTP API", func() {
	It("reserves, refunds, takes the provider's count and tells waiting from exhaustion", func() {
		q := allowing(10, rules.Day)
		q.ProviderHeaders = &rules.ProviderHeaders{Remaining: "left", Reset: "until", ResetFormat: rules.DeltaSeconds}
		server := startServer(valkey.Start(valkey.Options{}).URL(), q)
		ticket := func() string {
			body, err := io.ReadAll(post(server, "reserve", `, "key": "k", "cost": 4, "holdMs": 600000`).Body)
			Expect(string(body), err).To(ContainSubstring(`"outcome":"granted","remaining":6`))
			return ", " + regexp.MustCompile(`"ticket":"[^"]*"`).FindString(string(body))
		}
		Expect(post(server, "report", ticket()+`, "fate": "unsent"`)).To(answers(200, `"held":true`))
		Expect(post(server, "report", ticket()+`, "status": 200, "headers": {"LEFT": "0", "Until": "3600"}`)).To(answers(200, `"held":true`))
		Expect(post(server, "usage", `, "key": "k"`)).To(answers(200, `"name":"main","usable":10,"used":10,"remaining":0`))
		Expect(post(server, "reserve", `, "key": "k", "maxWaitMs": 7200000`)).To(answers(429, `"outcome":"wait".*"retryAfterMs":3\d{6}`))
		Expect(post(server, "reserve", `, "key": "k"`)).To(And(
			answers(429, `"outcome":"exhausted".*"reason":"provider".*"resetAt":"2`), HaveHTTPHeaderWithValue("Retry-After", MatchRegexp(`^3\d{3}$`))))

		Expect(post(server, "reserve", `, "cost": -1`)).To(answers(400, "cost"))
		Expect(post(server, "reserve", `, "holdMs": 9000000000000000000`)).To(answers(400, "holdMs"))
		Expect(post(server, "reserve", `, "price": 1`)).To(answers(400, "price"))
		Expect(post(server, "report", `, "ticket": "TICKET"`)).To(answers(400, "ticket"))
		Expect(post(server, "usage", `, "quota": "other"`)).To(answers(404, `it has .*api`))
	})

	It("grants nothing from the memory store, and says what would work", func() {
		Expect(post(startServer("memory", allowing(10, rules.Day)), "reserve", "")).To(answers(501, "Valkey URL"))
	})
})

var _ = Describe("the webhook", func() {
	It("is tried again after a failure, and neither its URL nor the key is shown", func() {
		var calls atomic.Int64
		delivered := make(chan string, 4)
		webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			if calls.Add(1) == 1 {
				panic(http.ErrAbortHandler)
			}
			body, _ := io.ReadAll(r.Body)
			delivered <- string(body)
		}))
		DeferCleanup(webhook.Close)
		server := startServer(valkey.Start(valkey.Options{}).URL(), allowing(1, rules.Day), "--quota-webhook", webhook.URL+"/secret-path")
		finished(job(server, "a\nb\nc\n", "--key=secret-key", "--", "true"), 0)
		Eventually(delivered).Should(Receive(And(
			ContainSubstring(`"keyID":%q`, quota.KeyID("secret-key")), ContainSubstring(`"itemsLeft":2`), Not(ContainSubstring("secret")))))
		Expect(server.Log() + server.Metrics()).NotTo(ContainSubstring("secret"))
	})

	It("must be a URL", func() {
		_, said := finished(rig.Start(exec.Command(rig.Weir(), "serve", "--store=memory", "--rules", GinkgoT().TempDir(),
			"--http=127.0.0.1:0", "--grpc=127.0.0.1:0", "--quota-webhook=secret-path")), 1)
		Expect(said).To(And(ContainSubstring("--quota-webhook"), Not(ContainSubstring("secret"))))
	})
})
