//go:build soak

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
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
	lists, err := filepath.Glob("/proc/[0-9]*/status")
	Expect(err).NotTo(HaveOccurred())
	for _, path := range lists {
		status, _ := os.ReadFile(path) // the process may have ended
		if !strings.Contains(string(status), "\nPPid:\t"+strconv.Itoa(os.Getpid())+"\n") {
			continue
		}
		dir := filepath.Dir(path)
		line, _ := os.ReadFile(filepath.Join(dir, "cmdline"))
		if strings.Contains(string(line), "\x00"+argument+"\x00") {
			pid, err = strconv.Atoi(filepath.Base(dir))
			Expect(err).NotTo(HaveOccurred())
			return pid, strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")
		}
	}
	Fail("no child process has the argument " + argument)
	return 0, nil
}
