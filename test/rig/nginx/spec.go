package nginx

import (
	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
)

// Prepare returns a configured instance that has not started, and that is
// closed when the spec or container that called it ends.
func Prepare(config Config) *Instance {
	ginkgo.GinkgoHelper()
	n, err := New()
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	ginkgo.DeferCleanup(func() error {
		if ginkgo.CurrentSpecReport().Failed() {
			log := n.Log()
			ginkgo.GinkgoWriter.Printf("the end of nginx's error log:\n%s", log[max(len(log)-4000, 0):])
		}
		return n.Close()
	})
	gomega.Expect(n.Configure(config)).To(gomega.Succeed())
	return n
}

// Run is Prepare and Start, with files written to the folder weir, so that the
// configuration can say: include weir/http.conf;
func Run(config Config, files map[string]string) *Instance {
	ginkgo.GinkgoHelper()
	n := Prepare(config)
	gomega.Expect(n.Write("weir", files)).To(gomega.Succeed())
	gomega.Expect(n.Start()).To(gomega.Succeed())
	return n
}

// Load replaces the files in the folder weir, and reloads.
func (n *Instance) Load(files map[string]string) {
	ginkgo.GinkgoHelper()
	gomega.Expect(n.Write("weir", files)).To(gomega.Succeed())
	gomega.Expect(n.Reload()).To(gomega.Succeed())
}
