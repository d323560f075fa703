package server_test

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/weir-dev/weir/test/rig"
	"github.com/weir-dev/weir/test/rig/serve"
)

var _ = Describe("docs/server.md", func() {
	var page string
	BeforeEach(func() {
		text, err := os.ReadFile(rig.Path("docs", "server.md"))
		Expect(err).NotTo(HaveOccurred())
		page = string(text)
	})
	first := func(pattern string) string { return regexp.MustCompile("(?s)" + pattern).FindStringSubmatch(page)[1] }

	It("shows the answer that its example gets", func() {
		dir := GinkgoT().TempDir()
		render := exec.Command(rig.Weir(), "render", "-f", "-", "--out", dir)
		render.Stdin = strings.NewReader(first("```yaml\n(.*?)```"))
		Expect(render.CombinedOutput()).Error().NotTo(HaveOccurred())
		s := serve.Start(serve.Options{Args: []string{"--rules", dir}})

		body := first(`/v1/check -d '(.*?)'`)
		response, err := http.Post(s.HTTP+"/v1/check", "application/x-www-form-urlencoded", strings.NewReader(body))
		Expect(err).NotTo(HaveOccurred())
		defer func() { _ = response.Body.Close() }()
		Expect(io.ReadAll(response.Body)).To(MatchJSON(first("```json\n(.*?)```")))
		Expect([]int{post(s, body).Status, post(s, body).Status, post(s, body).Status}).To(HaveExactElements(200, 200, 429))
	})
})
