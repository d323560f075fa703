package quota_test

import (
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/util/cert"

	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/test/rig"
	"github.com/weir-dev/weir/test/rig/valkey"
)

var _ = It("runs a job against a server with a private CA, and only over TLS", func() {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	Expect(err).NotTo(HaveOccurred())
	dir := GinkgoT().TempDir()
	certFile, keyFile := filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key")
	Expect(os.WriteFile(certFile, certificate, 0o600)).To(Succeed())
	Expect(os.WriteFile(keyFile, key, 0o600)).To(Succeed())
	server := startServer(valkey.Start(valkey.Options{}).URL(), allowing(5, rules.Day),
		"--tls-cert", certFile, "--tls-key", keyFile, "--metrics-address", rig.FreeAddress())
	_, address, _ := strings.Cut(server.HTTP, "://")

	_, complaint := finished(job(server, "a\n", "--server", "https://"+address, "--retry-for=0", "--", "echo"), 1)
	Expect(complaint).To(ContainSubstring("unknown authority"))
	_, complaint = finished(job(server, "a\n", "--server", "http://"+address, "--server-ca", certFile, "--", "echo"), 2)
	Expect(complaint).To(ContainSubstring("does not begin with https://"))
	printed, _ := finished(job(server, "a\n", "--server", "https://"+address, "--server-ca", certFile, "--", "echo"), 0)
	Expect(printed).To(Equal("a\n"))
})
