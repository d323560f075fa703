package agent_test

import (
	"os"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/test/conformance"
	"github.com/weir-dev/weir/test/rig"
	"github.com/weir-dev/weir/test/rig/nginx"
)

// documented returns the first group of a pattern in a page.
func documented(page, pattern string) string {
	GinkgoHelper()
	text, err := os.ReadFile(rig.Path("docs", page))
	Expect(err).NotTo(HaveOccurred())
	found := regexp.MustCompile("(?s)" + pattern).FindSubmatch(text)
	Expect(found).NotTo(BeNil(), "docs/%s has nothing like %q", page, pattern)
	return string(found[1])
}

func documentedRole() string {
	return documented("agent.md", "```yaml\n(apiVersion: rbac.*?)```")
}

var _ = Describe("The wiring in docs/nginx.md", func() {
	It("runs under the agent", func() {
		p, backend := newPod(), conformance.Backend()
		local := strings.NewReplacer("/run/weir", p.Path("run"), "listen 8080", "listen "+p.address, "listen 5432", "listen "+rig.FreeAddress(),
			"app:8080", backend, "postgres:5432", backend)
		Expect(p.Configure(nginx.Config{
			HTTP:   local.Replace(documented("nginx.md", "```nginx\nhttp {\n(.*?)\n}\n```")),
			Stream: local.Replace(documented("nginx.md", "```nginx\nstream {\n(.*?)\n}\n```")),
		})).To(Succeed())
		p.run("--from", p.volume(), "--from", p.Path("stream"))
		Expect(p.limits("/login")).To(BeFalse())

		mount(p.Path("stream"), configMap(rules.NginxStream, 7))
		Eventually(p.said).Should(MatchRegexp("msg=loaded .* revision=7"))
		for _, path := range []string{"/", "/login", "/assets/app.js"} {
			mount(p.volume(), limiting(path, 1))
			Eventually(func(g Gomega) {
				response, err := freshConnections.Get("http://" + p.address + path)
				g.Expect(err).NotTo(HaveOccurred())
				defer response.Body.Close()
				g.Expect(response).To(HaveHTTPHeaderWithValue("Retry-After", "63"))
			}).Should(Succeed(), path)
		}

		files, _ := withRoom(absentServer())
		mount(p.volume(), files)
		Eventually(p.said).Should(MatchRegexp("msg=loaded .* revision=0"))
		Expect(p.status("/")).To(Equal(200))
		Expect(p.said()).NotTo(MatchRegexp("level=(WARN|ERROR)"))
	})
})
