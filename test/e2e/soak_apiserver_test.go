//go:build soak

package e2e

import (
	"os"
	"os/exec"
	"slices"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/procfs"
)

// killAPIServer ends the site's API server with SIGKILL, and returns what starts
// it again. envtest can do neither, so the process is found among this one's children.
func (s site) killAPIServer() (restart func()) {
	GinkgoHelper()
	pid, words := childWithArgument("--secure-port=" + s.Environment.ControlPlane.APIServer.Port)
	Expect(syscall.Kill(pid, syscall.SIGKILL)).To(Succeed())
	return func() {
		GinkgoHelper()
		process := exec.Command(words[0], words[1:]...)
		Expect(process.Start()).To(Succeed())
		DeferCleanup(func() {
			_ = process.Process.Kill() // a later fault may have ended it
			_ = process.Wait()
		})
		Eventually(s.Kubectl).WithArguments("", "get", "--raw=/readyz").Should(Equal("ok"))
	}
}

func childWithArgument(argument string) (pid int, words []string) {
	GinkgoHelper()
	processes, err := procfs.AllProcs()
	Expect(err).NotTo(HaveOccurred())
	for _, process := range processes {
		// A process may have ended meanwhile.
		if stat, _ := process.Stat(); stat.PPID == os.Getpid() {
			if words, _ = process.CmdLine(); slices.Contains(words, argument) {
				return process.PID, words
			}
		}
	}
	Fail("no child process has the argument " + argument)
	return 0, nil
}
