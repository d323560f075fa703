package main

import (
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/weir-dev/weir/pkg/rules"
)

// arithmeticRules are the rules that compute with a limit's period, which
// markers could only write by repeating the conversion.
func arithmeticRules(periodPattern string) []apiextensionsv1.ValidationRule {
	// CEL runs even after the pattern has failed, and would add a noisy second error.
	eachPeriod := func(test string) string {
		return fmt.Sprintf("self.limits.all(l, !has(l.period) || size(l.period) == 0 || !l.period.matches('%s') || "+
			"[l.period.endsWith('d') ? int(l.period.replace('d', '')) * %d : duration(l.period).getMilliseconds()].all(ms, %s))",
			periodPattern, rules.Day.Milliseconds(), test)
	}
	const count = "(l.?requests.orValue(0) + l.?connections.orValue(0))"
	notNginx := dataPlane + " != 'Nginx' || !self.algorithm.endsWith('Bucket') || "
	return []apiextensionsv1.ValidationRule{
		{
			Rule:      "has(self.scope) || " + eachPeriod(fmt.Sprintf("ms < %d", rules.Hour.Milliseconds())),
			FieldPath: ".scope",
			Reason:    new(apiextensionsv1.FieldValueRequired),
			Message: "with a period of an hour or more, write the scope out: " +
				"Global for one count across all replicas, or Local for a count on each",
		},
		{
			Rule:      notNginx + eachPeriod(count+" * 60000 % ms == 0"),
			FieldPath: ".limits",
			Message: "nginx takes only rates that are a whole number per minute; " +
				"round the rate, or use dataPlane Envoy at layer L7",
		},
	}
}
