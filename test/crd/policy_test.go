package crd_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/test/rig"
	"github.com/weir-dev/weir/test/rig/kube"
)

const (
	app   = "layer: App, algorithm: TokenBucket, "
	nginx = "layer: L7, algorithm: TokenBucket, target: {dataPlane: Nginx}, "
	one   = "limits: [{requests: 1, period: 1s}], "

	envoyL4  = "layer: L4, algorithm: TokenBucket, target: {dataPlane: Envoy}, "
	bucket4j = app + "target: {dataPlane: Bucket4j}, "
	deny     = "scope: Global, onStoreFailure: Deny, "
)

func when(condition string) string { return app + one + "when: [{" + condition + "}]" }

var _ = Describe("RateLimitPolicy", func() {
	DescribeTable("is refused with one message that names the cause",
		func(spec, message string) {
			server, offline := verdicts(policy(spec))
			Expect(server).To(MatchError(ContainSubstring(message)))
			Expect(offline).To(MatchError(ContainSubstring(message)))
			Expect(offline).To(HaveLen(1))
		},
		EntryDescription("%[2]s"),
		Entry(nil, "layer: L4, algorithm: SlidingWindow, "+one,
			"SlidingWindow is not available at layer L4 on Nginx; use LeakyBucket, TokenBucket or Concurrency, "+
				"or move to layer L7 with dataPlane Envoy and scope Global"),
		Entry(nil, "layer: L7, algorithm: FixedWindow, "+one, "on Envoy with scope Local; use TokenBucket, or set scope Global"),
		Entry(nil, nginx+one+"scope: Global", "use scope Local, or set dataPlane Envoy"),
		Entry(nil, app+one+"target: {dataPlane: Nginx}", "use dataPlane Weir, Resilience4j or Bucket4j, or move to layer L4 or L7"),
		Entry(nil, "layer: L4, algorithm: TokenBucket, key: [header.x], "+one, "use clientIP or port, or move to layer L7"),
		Entry(nil, "layer: L7, algorithm: TokenBucket, key: [path.2], "+one, "path.N as a key is not available"),
		Entry(nil, nginx+one+"key: [claim.sub]", "claim.NAME as a key is not available at layer L7 on Nginx"),
		Entry(nil, nginx+"scope: Local, limits: [{requests: 100, period: 1h}]", "whole number per minute"),
		Entry(nil, app+"limits: [{requests: 1, period: 60m}]", "write the scope out"),
		Entry(nil, app+"limits: [{requests: 1, period: 1d}]", "write the scope out"),
		Entry(nil, app+"limits: [{requests: 1}]", "needs a period"),
		Entry(nil, app+"limits: [{requests: 1, period: 0s}]", "spec.limits[0].period"),
		Entry(nil, app+"limits: [{requests: 1, period: 1min}]", "must be a period such as 500ms"),
		Entry(nil, nginx+one+"key: [headers.x]", "must be an attribute: clientIP"),
		Entry(nil, app+"limits: [{requests: 1, period: 9999999h}]", "spec.limits[0].period"),
		Entry(nil, app+"limits: [{requests: 0, period: 1s}]", "spec.limits[0].requests"),
		Entry(nil, app+"limits: [{period: 1s}]", "set exactly one"),
		Entry(nil, app+"limits: [{requests: 1, period: 1s, shared: true, key: [host]}]", "a shared limit has no key"),
		Entry(nil, app+"limits: [{name: a, requests: 1, period: 1s}, {name: a, requests: 2, period: 1m}]", "a name of its own"),
		Entry(nil, app+"limits: [{name: a, requests: 1, period: 1s}, {requests: 2, period: 1m}]", "a name of its own"),
		Entry(nil, "layer: App, algorithm: Concurrency, "+one, "takes no period"),
		Entry(nil, "layer: App, algorithm: FixedWindow, limits: [{requests: 1, period: 1s, burst: 2}]", "take a burst"),
		Entry(nil, app+one+"onStoreFailure: Deny", "only scope Global has a store"),
		Entry(nil, app+one+"key: [clientip]", "spec.key[0]"),
		Entry(nil, app+one+"scoop: Global", "spec.scoop"),
		Entry(nil, when("attribute: host, operator: In"), "needs values"),
		Entry(nil, when("attribute: host, operator: Exists, values: [a]"), "take no values"),
		Entry(nil, when("attribute: clientIP, operator: Prefix, values: ['10.0.0.1']"), "take In or NotIn"),
		Entry(nil, when("attribute: clientIP, operator: In, values: [office]"), "addresses or CIDRs"),
		Entry(nil, when("attribute: port, operator: In, values: ['70000']"), "from 1 to 65535"),
		Entry(nil, when("attribute: method, operator: In, values: [post]"), "upper case"),
		Entry(nil, when("attribute: path, operator: Prefix, values: [api]"), "begins with a slash"),
		Entry(nil, when("attribute: path, operator: In, values: ['/a?b=1']"), "has no query"),
		Entry(nil, when("attribute: path.1, operator: In, values: [a/b]"), "holds no slash"),
		Entry(nil, when("attribute: host, operator: In, values: ['a.*.com']"), "*.example.com"),
		Entry(nil, when("attribute: host, operator: In, values: ['a.com:80']"), "without scheme or port"),
		Entry(nil, when("attribute: host, operator: In, values: ['https://a.com']"), "without scheme or port"),
		Entry(nil, when("attribute: host, operator: In, values: ['.']"), "write example.com"),
		Entry(nil, when("attribute: host, operator: In, values: [a.com/api]"), "without scheme or path"),
		Entry(nil, when("attribute: host, operator: Prefix, values: ['https://a']"), "without scheme or path"),
		Entry(nil, when("attribute: method, operator: In, values: ['GET, POST']"), "one method"),
		Entry(nil, when("attribute: path, operator: Prefix, values: ['/api/*']"), "no wildcards"),
		Entry(nil, when("attribute: path, operator: In, values: ['/users/**/orders']"), "no wildcards"),
		Entry(nil, app+one+"key: [header.A, header.a]", "listed twice"),
		Entry(nil, nginx+one+"key: [header.api_key]", "nginx drops headers"),
		Entry(nil, nginx+"limits: [{requests: 1, period: 1s, when: [{attribute: header.a.b, operator: Exists}]}]", "nginx drops headers"),
		Entry(nil, envoyL4+"limits: [{name: a, connections: 1, period: 1s}, {name: b, connections: 9, period: 1m}]", "one Local connection rate"),
		Entry(nil, envoyL4+deny+"limits: [{connections: 1, period: 1s, when: [{attribute: port, operator: In, values: ['1']}]}]", "would also close"),
		Entry(nil, "layer: L7, algorithm: TokenBucket, target: {dataPlane: IstioSidecar}, "+deny+one+
			"when: [{attribute: clientIP, operator: In, values: [10.0.0.0/8]}]", "callers can forge"),
		Entry(nil, envoyL4+"scope: Local, limits: [{connections: 1, period: 366d}]", "from one in 365d"),
		Entry(nil, envoyL4+"limits: [{connections: 86000000, period: 1ms}]", "from one in 365d"),
		Entry(nil, bucket4j+"limits: [{requests: 1000001, period: 1ms}]", "one token a nanosecond"),
		Entry(nil, bucket4j+one+"when: [{attribute: cookie.a, operator: In, values: [é]}]", "printable ASCII"),
	)

	It("lets every limit replace or drop the key", func() {
		server, _ := verdicts(policy(app + "key: [host], limits: [{name: a, requests: 1, period: 1s, shared: true}, " +
			"{name: b, requests: 1, period: 1s, key: [path]}]"))
		Expect(server).To(Succeed())
	})

	It("needs a target name once its own is too long for one", func() {
		long := func(spec string) string {
			return strings.Replace(policy(spec), "name: p,", "name: "+strings.Repeat("p", 64)+",", 1)
		}
		server, _ := verdicts(long(app + one))
		Expect(server).To(MatchError(ContainSubstring("set spec.target.name")))
		server, _ = verdicts(long(app + one + "target: {name: short}"))
		Expect(server).To(Succeed())
	})

	It("takes the largest lists that the docs allow, and no larger", func() {
		repeat := func(n int, item func(int) string) string {
			items := make([]string, n)
			for i := range items {
				items[i] = item(i)
			}
			return "[" + strings.Join(items, ",") + "]"
		}
		largest := func(limits int) string {
			values := repeat(64, func(i int) string { return fmt.Sprintf("/%0120d", i) })
			conditions := repeat(8, func(int) string { return "{attribute: path, operator: Prefix, values: " + values + "}" })
			return policy(app + "when: " + conditions + ", limits: " + repeat(limits, func(i int) string {
				return fmt.Sprintf("{name: l%d, requests: 1, period: 1s, key: [host, path, port, method], when: %s}", i, conditions)
			}))
		}
		server, _ := verdicts(largest(16))
		Expect(server).To(Succeed())
		server, _ = verdicts(largest(17))
		Expect(server).To(MatchError(ContainSubstring("at most 16")))
	})

	It("applies every sample unchanged, and then shows no diff", func() {
		for _, namespace := range []string{"shop", "batch"} {
			Expect(cluster.Kubectl("", "create", "namespace", namespace)).Error().NotTo(HaveOccurred())
		}
		samples := rig.Path("config", "samples")
		Expect(cluster.Kubectl("", "apply", "-f", samples)).Error().NotTo(HaveOccurred())
		Expect(cluster.Kubectl("", "diff", "-f", samples)).To(BeEmpty())
		Expect(cluster.Kubectl("", "get", "ratelimit", "-n", "shop")).To(
			MatchRegexp(`NAME +LAYER +ALGORITHM +DATA PLANE +LIMIT +READY(?s:.*)login +L7 +SlidingWindow`))
		Expect(cluster.Kubectl("", "get", "weir", "-A", "-o", "name")).To(And(
			ContainSubstring("ratelimitpolicy.weir.dev/edge"),
			ContainSubstring("waitingroom.weir.dev/orders"),
			ContainSubstring("outboundquota.weir.dev/video-api")))
	})

	It("explains its fields", func() {
		Eventually(func() (string, error) { return cluster.Kubectl("", "explain", "ratelimit.spec.limits.burst") }, "1m").
			Should(ContainSubstring("how many are accepted at once"))
	})

	It("spells attributes as pkg/rules does, in CRDs small enough for client-side apply", func() {
		files, _ := filepath.Glob(filepath.Join(kube.WeirCRDs(), "*.yaml"))
		Expect(files).To(HaveLen(3))
		pattern, err := json.Marshal("self.matches(r'" + rules.AttributePattern + "')")
		Expect(err).NotTo(HaveOccurred())
		var all []byte
		for _, file := range files {
			text, err := os.ReadFile(file)
			Expect(err).NotTo(HaveOccurred())
			asJSON, err := yaml.YAMLToJSON(text)
			Expect(err).NotTo(HaveOccurred())
			Expect(len(asJSON)).To(BeNumerically("<", 262144))
			all = append(all, asJSON...)
		}
		Expect(strings.Contains(string(all), string(pattern))).To(BeTrue())
	})
})
