package limiter_test

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestLimiter(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	RunSpecs(t, "limiter")
}

var _ = DescribeTable("importing a package brings only what it needs",
	func(dir string, allowed ...string) {
		list := exec.Command("go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", dir)
		list.Stderr = GinkgoWriter
		modules, err := list.Output()
		Expect(err).NotTo(HaveOccurred())
		Expect(strings.Fields(string(modules))).To(HaveEach(Or(
			Equal("github.com/weir-dev/weir"), BeElementOf(allowed),
		)))
	},
	Entry("the limiter", "."),
	Entry("the store", "./valkeystore", "github.com/valkey-io/valkey-go", "golang.org/x/sys"),
	Entry("the interceptors", "./grpclimit", "google.golang.org/grpc", "google.golang.org/protobuf",
		"google.golang.org/genproto/googleapis/rpc", "golang.org/x/net", "golang.org/x/sys", "golang.org/x/text"),
)
