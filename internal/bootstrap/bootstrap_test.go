package bootstrap_test

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/weir-dev/weir/internal/bootstrap"
	"github.com/weir-dev/weir/internal/manifest"
	"github.com/weir-dev/weir/test/rig"
)

func TestBootstrap(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Envoy bootstraps")
}

func problems(text string) manifest.Problems {
	GinkgoHelper()
	_, found := bootstrap.Check(rig.Must(manifest.Parse("in.yaml", []byte(text))))
	return found
}

func inConfigMap(text string) string {
	return `{apiVersion: v1, kind: ConfigMap, metadata: {name: gateway}, data: {notes: "static_resources: [", envoy.yaml: ` +
		string(rig.Must(json.Marshal(text))) + "}}"
}

func inCamelCase(text string) string {
	return regexp.MustCompile(`\w+:`).ReplaceAllStringFunc(text, func(key string) string {
		return regexp.MustCompile(`_.`).ReplaceAllStringFunc(key, func(gap string) string { return strings.ToUpper(gap[1:]) })
	})
}

var _ = DescribeTable("The example's bootstrap, edited,", func(fault string, edits ...string) {
	example := string(rig.Must(os.ReadFile(rig.Path("examples", "envoy", "envoy.yaml"))))
	text := strings.NewReplacer(edits...).Replace(example)
	Expect(text == example).To(Equal(len(edits) == 0))
	for _, saved := range []string{text, inCamelCase(text), inConfigMap(text), inConfigMap("\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"))} {
		if fault == "" {
			Expect(problems(saved)).To(BeEmpty())
		} else {
			Expect(problems(saved)).To(ConsistOf(HaveField("Message", ContainSubstring(fault))))
		}
	}
},
	Entry("passes as it is", ""),
	Entry("is not judged without any slot", "", "name: weir", "name: mine", "use_remote_address: true", ""),
	Entry("may say that a proxy is trusted", "", "use_remote_address: true", "use_remote_address: false"),
	Entry("may name whom to trust", "", "use_remote_address: true", "original_ip_detection_extensions: [{name: xff}]"),
	Entry("may get its clusters elsewhere", "", "- name: weir\n", "- name: other\n", "static_resources:", "dynamic_resources: {cds_config: {ads: {}}}\nstatic_resources:"),
	Entry("believes every client", "filters[3].typed_config.use_remote_address: not set", "use_remote_address: true", ""),
	Entry("lacks an HTTP slot", "filters[3].typed_config.http_filters: lacks weir-deny;", "name: weir-deny", "name: weir-denny"),
	Entry("lacks a network slot", "filter_chains[0].filters: lacks weir-connection-rate;", "name: weir-connection-rate", "name: mine"),
	Entry("has slots out of order", "in the order weir-dry-run,", "name: weir-deny", "name: weir-global", "name: weir-global", "name: weir-deny"),
	Entry("has a filter ahead of the connection limit", "is not the first", "- filters:\n", "- filters:\n            - name: rbac\n"),
	Entry("does not watch a slot", "http_filters[1].config_discovery.config_source.path_config_source.watched_directory",
		"weir-local.json, watched_directory: {path: /etc/weir}", "weir-local.json"),
	Entry("lacks the server's cluster", "clusters: none is named weir", "- name: weir\n", "- name: other\n"),
	Entry("speaks HTTP/1 to the server", "clusters: none is named weir", "http2_protocol_options", "http_protocol_options"),
)
