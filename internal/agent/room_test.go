package agent_test

import (
	"net/http"
	"net/http/httptest"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/weir-dev/weir/internal/render"
	conf "github.com/weir-dev/weir/internal/render/nginx"
	"github.com/weir-dev/weir/pkg/rules"
)

var _ = Describe("With a room whose server's name does not resolve", func() {
	// The empty label fails before any query is sent.
	const nowhere = "no..name:8080"
	var p *pod
	files := func(address, limited string) map[string]string {
		var server render.Server
		Expect(server.HTTP.Set(address)).To(Succeed())
		set, err := rules.Parse([]byte(limiting(limited, 1)[rules.FileName]))
		Expect(err).NotTo(HaveOccurred())
		set.Rooms = []rules.Room{{Source: rules.Source{Name: "sale"}, OnStoreFailure: rules.FailDeny}}
		rendered, err := conf.Render(set, server)
		Expect(err).NotTo(HaveOccurred())
		return rendered
	}
	BeforeEach(func() {
		p = newPod()
		p.config.HTTP = strings.Replace(p.config.HTTP, "location /", "location /sale { include run/current/room.conf; empty_gif; } location /", 1)
		Expect(p.Configure(p.config)).To(Succeed())
	})

	It("has the limits from the first request, follows their changes, and lets onStoreFailure decide the room", func() {
		mount(p.volume(), files(nowhere, "/a"))
		p.run("--from", p.volume())
		Expect(p.limits("/a")).To(BeTrue())
		Expect(p.status("/sale")).To(Equal(http.StatusServiceUnavailable))
		Eventually(p.said).Should(MatchRegexp("not loaded.*host not found"))
		mount(p.volume(), files(nowhere, "/b"))
		Eventually(p.limits).WithArguments("/b").Should(BeTrue())
	})

	It("keeps a room that works", func() {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) }))
		DeferCleanup(server.Close)
		mount(p.volume(), files(server.URL, "/a"))
		p.run("--from", p.volume())
		mount(p.volume(), files(nowhere, "/b"))
		Eventually(p.said).Should(MatchRegexp("not loaded.*host not found"))
		Expect(p.status("/sale")).To(Equal(http.StatusTeapot))
	})
})
