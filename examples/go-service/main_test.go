package main

import (
	"context"
	"net/http"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/weir-dev/weir/test/rig"
	"github.com/weir-dev/weir/test/rig/kube"
	"github.com/weir-dev/weir/test/rig/valkey"
)

func TestGoService(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	RunSpecs(t, "go-service")
}

var _ = It("enforces the policies that weir renders", func() {
	out, address := GinkgoT().TempDir(), rig.FreeAddress()
	Eventually(rig.Start(exec.Command(rig.Weir(), "render", "-f", "policies.yaml", "--out", out))).Should(gexec.Exit(0))
	store := valkey.Start(valkey.Options{})
	GinkgoT().Setenv("RULES", filepath.Join(out, "shop", "weir-weir-storefront"))
	GinkgoT().Setenv("STORE_URL", store.URL())
	GinkgoT().Setenv("TRUSTED_PROXIES", "127.0.0.1 10.0.0.0/8")
	GinkgoT().Setenv("LISTEN", address)
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	ended := make(chan error, 1)
	go func() { ended <- run(ctx) }()

	// served returns how many of n requests got 200.
	served := func(n int, method, path string, header http.Header) (count int) {
		for range n {
			request, err := http.NewRequest(method, "http://"+address+path, nil)
			Expect(err).NotTo(HaveOccurred())
			request.Header = header
			if response, err := http.DefaultClient.Do(request); err == nil {
				Expect(response.Body.Close()).To(Succeed())
				if response.StatusCode == http.StatusOK {
					count++
				}
			}
		}
		return count
	}
	Eventually(served).WithArguments(1, http.MethodGet, "/healthz", http.Header{}).Should(Equal(1))
	for _, client := range []string{"192.0.2.1", "192.0.2.2"} {
		Expect(served(7, http.MethodGet, "/search", http.Header{"X-Forwarded-For": {client}})).To(Equal(5))
	}
	Expect(served(5, http.MethodPost, "/exports", http.Header{"X-Auth-User": {"u1"}})).To(Equal(3))
	Expect(served(5, http.MethodPost, "/exports", http.Header{"X-Auth-User": {"u1"}, "X-Auth-Tier": {"enterprise"}})).To(Equal(5))
	began := time.Now()
	Expect(served(4, http.MethodPost, "/payments", http.Header{})).To(Equal(4))
	Expect(time.Since(began)).To(BeNumerically(">", 290*time.Millisecond))
	Expect(store.Do("KEYS", "*")).To(ContainSubstring("{shop/weir-weir-storefront}"))

	stop()
	Eventually(ended).Should(Receive(Succeed()))
})

var _ = It("has manifests that the API server accepts", func() {
	cluster := kube.Start(kube.WeirCRDs())
	for _, args := range [][]string{{"create", "namespace", "shop"}, {"apply", "--validate=strict", "-k", "."}} {
		output, err := cluster.Kubectl("", args...)
		Expect(err).NotTo(HaveOccurred(), output)
	}
})
