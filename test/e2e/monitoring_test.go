package e2e

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"sigs.k8s.io/yaml"
)

// query is a PromQL expression and the text that shows its labels.
type query struct{ expression, shown string }

var (
	metricSyntax = regexp.MustCompile(`\b((?:weir|leader|controller)_\w+)`)
	labelSyntax  = regexp.MustCompile(`(\w+)(?:=|!=)|by \(([\w, ]+)\)|\{\{ ?(?:\$labels\.)?(\w+)`)
)

// monitoringQueries returns those of the rendered dashboard and alerts.
func monitoringQueries() (queries []query) {
	GinkgoHelper()
	rendered, err := template("monitoring.serviceMonitor=true", "monitoring.alerts=true", "monitoring.dashboard=true")
	Expect(err).NotTo(HaveOccurred())
	var monitoring struct {
		Spec struct {
			Groups []struct {
				Rules []struct {
					Expr        string
					Annotations struct{ Summary string }
				}
			}
		}
		Data map[string]string
	}
	for document := range strings.SplitSeq(rendered, "\n---\n") {
		if strings.Contains(document, "name: weir-monitoring") {
			Expect(yaml.Unmarshal([]byte(document), &monitoring)).To(Succeed())
		}
	}
	var dashboard struct {
		Panels []struct {
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	Expect(json.Unmarshal([]byte(monitoring.Data["weir.json"]), &dashboard)).To(Succeed())
	Expect(dashboard.Panels).NotTo(BeEmpty())
	for _, panel := range dashboard.Panels {
		queries = append(queries, query{panel.Targets[0].Expr, panel.Targets[0].LegendFormat})
	}
	Expect(monitoring.Spec.Groups).To(HaveLen(1))
	for _, rule := range monitoring.Spec.Groups[0].Rules {
		queries = append(queries, query{rule.Expr, rule.Annotations.Summary})
	}
	return queries
}

func metricsAt(address string) map[string]*dto.MetricFamily {
	GinkgoHelper()
	response, err := http.Get("http://" + address + "/metrics")
	Expect(err).NotTo(HaveOccurred())
	defer func() { _ = response.Body.Close() }()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	Expect(err).NotTo(HaveOccurred())
	return families
}

// scrape returns the label names of each metric behind the Services' metrics ports.
func (s site) scrape() map[string][]string {
	GinkgoHelper()
	exported := map[string][]string{}
	for _, service := range []string{"weir-operator", "weir-server"} {
		for name, family := range metricsAt(s.ServiceAddress(system, service, 9090)) {
			exported[name] = []string{}
			for _, label := range family.GetMetric()[0].GetLabel() {
				exported[name] = append(exported[name], label.GetName())
			}
		}
	}
	return exported
}

func (s site) expectQueriesToMatchMetrics() {
	GinkgoHelper()
	for _, q := range monitoringQueries() {
		metrics := metricSyntax.FindAllStringSubmatch(q.expression, -1)
		Expect(metrics).To(HaveLen(1), q.expression)
		name := metrics[0][1]
		labels := []string{}
		for _, found := range labelSyntax.FindAllStringSubmatch(q.expression+q.shown, -1) {
			labels = append(labels, strings.Split(strings.Join(found[1:], ""), ", ")...)
		}
		slices.Sort(labels)
		Eventually(s.scrape).Should(HaveKeyWithValue(name, ContainElements(slices.Compact(labels))))
	}
}
