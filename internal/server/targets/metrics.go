package targets

import "github.com/prometheus/client_golang/prometheus"

var (
	revisionMetric = prometheus.NewDesc("weir_rules_revision",
		"The revision of the rules in force.", []string{"target"}, nil)
	failedMetric = prometheus.NewDesc("weir_rules_failed",
		"1 while the target's newest rules do not load.", []string{"target"}, nil)
)

// Describe implements prometheus.Collector.
func (*Registry) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- revisionMetric
	descriptions <- failedMetric
}

// Collect implements prometheus.Collector.
func (r *Registry) Collect(metrics chan<- prometheus.Metric) {
	failures := r.Failures()
	for _, target := range r.All() {
		metrics <- prometheus.MustNewConstMetric(revisionMetric, prometheus.GaugeValue, float64(target.Set.Revision), target.ID)
		if _, failed := failures[target.ID]; !failed {
			metrics <- prometheus.MustNewConstMetric(failedMetric, prometheus.GaugeValue, 0, target.ID)
		}
	}
	for id := range failures {
		metrics <- prometheus.MustNewConstMetric(failedMetric, prometheus.GaugeValue, 1, id)
	}
}
