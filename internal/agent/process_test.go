package agent_test

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/weir-dev/weir/test/rig"
	"github.com/weir-dev/weir/test/rig/nginx"
)

var _ = Describe("The agent's process", func() {
	var p *pod
	BeforeEach(func() { p = newPod() })
	master := func() int {
		text, err := os.ReadFile(p.Path("nginx.pid"))
		Expect(err).NotTo(HaveOccurred())
		pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
		Expect(err).NotTo(HaveOccurred())
		return pid
	}
	unreachable := func() error {
		_, err := p.status("/")
		return err
	}

	DescribeTable("forwards a signal that stops nginx, and exits with it", func(s syscall.Signal) {
		p.run("--from", p.volume())
		Eventually(p.agent.Signal(s)).Should(gexec.Exit(0))
		Expect(p.Log()).To(ContainSubstring("signal %d (", s))
	}, Entry(nil, syscall.SIGTERM), Entry(nil, syscall.SIGINT), Entry(nil, syscall.SIGQUIT))

	It("forwards SIGHUP, which loads the user's own changes", func() {
		p.run("--from", p.volume())
		p.config.HTTP = strings.Replace(p.config.HTTP, "empty_gif", "return 418", 1)
		Expect(p.Configure(p.config)).To(Succeed())
		p.agent.Signal(syscall.SIGHUP)
		Eventually(p.status).WithArguments("/").Should(Equal(418))
	})

	It("exits as a killed nginx does, leaves no worker, and starts again", func() {
		mount(p.volume(), limiting("/a", 1))
		p.run("--from", p.volume())
		Expect(syscall.Kill(master(), syscall.SIGKILL)).To(Succeed())
		Eventually(p.agent).Should(gexec.Exit(137))
		Eventually(unreachable).Should(MatchError(syscall.ECONNREFUSED))
		p.run("--from", p.volume())
		Expect(p.limits("/a")).To(BeTrue())
	})

	It("takes nginx with it when it is killed", func() {
		p.run("--from", p.volume())
		p.agent.Kill()
		Eventually(unreachable).Should(MatchError(syscall.ECONNREFUSED))
		Eventually(p.Path).WithArguments("nginx.pid").ShouldNot(BeAnExistingFile())
	})

	DescribeTable("keeps nginx in the foreground", func(main string, globals ...string) {
		p.config.Main = main
		Expect(p.Configure(p.config)).To(Succeed())
		p.command = append(p.command[:len(p.command)-2], globals...)
		p.run("--from", p.volume())
		p.stop()
		Expect(unreachable()).To(MatchError(syscall.ECONNREFUSED))
	}, Entry("with no -g", ""), Entry("with another -g", "", "-g", "pcre_jit on;"), Entry("when nginx.conf does", "daemon off;"))

	DescribeTable("exits 1 with nginx's message when the user's own configuration is broken", func(data func() map[string]string) {
		Expect(p.Configure(nginx.Config{HTTP: "mistake on;"})).To(Succeed())
		mount(p.volume(), data())
		p.launch("--from", p.volume())
		Eventually(p.agent).Should(gexec.Exit(1))
		Expect(p.said()).To(ContainSubstring(`unknown directive "mistake"`))
	},
		Entry("without rules", func() map[string]string { return nil }),
		Entry("with rules", func() map[string]string { return limiting("/a", 1) }),
	)

	It("refuses a folder that another agent uses", func() {
		p.run("--from", p.volume())
		p.launch("--from", p.volume())
		Eventually(p.agent).Should(gexec.Exit(1))
		Expect(p.said()).To(ContainSubstring("another agent"))
		Expect(p.status("/")).To(Equal(200))
	})

	DescribeTable("exits 2 on wrong usage", func(message string, args ...string) {
		session := rig.Start(exec.Command(rig.Weir(), append([]string{"agent"}, args...)...))
		Eventually(session).Should(gexec.Exit(2))
		Expect(string(session.Err.Contents())).To(ContainSubstring(message))
	},
		Entry(nil, "after --", "--from", "a", "--to", "b"),
		Entry(nil, "after --", "check"),
		Entry(nil, "[from configmap]", "--to", "b", "--", "nginx"),
		Entry(nil, "--to", "--from", "a", "--", "nginx"),
		Entry(nil, "given twice", "--from", "a", "--from", "a", "--to", "b", "--", "nginx"),
		Entry(nil, "at most two", "--from", "a", "--from", "b", "--from", "c", "--to", "d", "--", "nginx"),
	)

	It("installs a copy of itself, over an earlier one too", func() {
		for range 2 {
			Eventually(rig.Start(exec.Command(rig.Weir(), "agent", "install", p.Path("opt")))).Should(gexec.Exit(0))
		}
		Expect(os.Stat(p.Path("opt", "weir"))).To(HaveField("Mode()", os.FileMode(0o755)))
		Expect(exec.Command(p.Path("opt", "weir"), "agent", "--help").Output()).To(ContainSubstring("--configmap"))
	})
})
