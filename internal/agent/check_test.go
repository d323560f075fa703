package agent_test

import (
	"os/exec"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/weir-dev/weir/test/rig"
	"github.com/weir-dev/weir/test/rig/nginx"
)

// check returns what weir agent check prints, once it has exited with that code.
func (p *pod) check(code int) string {
	GinkgoHelper()
	session := rig.Start(exec.Command(rig.Weir(), append([]string{"agent", "check", "--"}, p.command...)...))
	Eventually(session).Should(gexec.Exit(code))
	return string(session.Out.Contents()) + string(session.Err.Contents())
}

var _ = Describe("weir agent check", func() {
	var p *pod
	BeforeEach(func() {
		p = newPod()
		Expect(p.Write("run/current", limiting("/a", 1))).To(Succeed())
	})

	It("names each line once, the gravest first", func() {
		p.configure(own{http: ownLimit, server: "location /b {}", location: ownHeader})
		Expect(p.check(1)).To(MatchRegexp(`^the policies' limits would hide the limit_req` + at + `; repeat that line in the server` + at +
			`\ncaveat: the add_header` + at + ` takes Retry-After .*\n$`))
	})

	It("says nothing of a sound configuration", func() {
		p.configure(own{location: ownLimit + limitsConf})
		Expect(p.check(0)).To(BeEmpty())
	})

	It("lets a reload go ahead after a caveat", func() {
		p.configure(own{location: ownHeader})
		Expect(p.check(0)).To(HavePrefix("caveat: the add_header"))
	})

	It("knows which paths the policies count", func() {
		p.configure(own{server: "location /b {" + ownLimit + "}"})
		Expect(p.check(0)).To(BeEmpty())
	})

	It("finds a room that guards nothing", func() {
		files, _ := withRoom(absentServer())
		Expect(p.Write("run/current", files)).To(Succeed())
		p.configure(own{})
		Expect(p.check(1)).To(ContainSubstring("includes room.conf, so no waiting room guards"))

		p.configure(own{http: "server { listen " + rig.FreeAddress() + "; location / {" + roomConf + "} }"})
		Expect(p.check(1)).To(MatchRegexp("location" + at + " has no waiting room without server.conf"))
	})

	DescribeTable("does not pass", func(inHTTP, message string) {
		Expect(p.Configure(nginx.Config{HTTP: inHTTP})).To(Succeed())
		Expect(p.check(1)).To(MatchRegexp(message))
	},
		Entry("what nginx refuses", "mistake on;", `"mistake" in \S+nginx.conf:\d+`),
		Entry("a configuration without Weir's files", "", "includes none of Weir's files"),
		Entry("one without server.conf", "include run/current/http.conf;", "no server in the http"+at+" includes server.conf"),
	)

	It("finds a CA that nginx does not trust", func() {
		server := absentServer()
		server.HTTP.TLS = true
		_, _, server.CA = newCertificate()
		files, _ := withRoom(server)
		Expect(p.Write("run/current", files)).To(Succeed())
		p.configure(own{location: roomConf})
		Expect(p.check(1)).To(MatchRegexp(`until \S+/ca.crt is in /etc/ssl`))

		By("passing the same files as the agent lays them out")
		p = newPod()
		p.configure(own{location: roomConf})
		mount(p.volume(), files)
		p.run("--from", p.volume())
		Expect(p.check(0)).To(BeEmpty())
	})
})
