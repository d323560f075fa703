package main

import (
	"fmt"
	"math"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/weir-dev/weir/pkg/rules"
)

// arithmeticRules are the rules that compute with a limit's period, which
// markers could only write by repeating the conversion.
func arithmeticRules() []apiextensionsv1.ValidationRule {
	// A malformed period has an error of its own, to which these would add a noisy second one.
	// A limit for which exempt holds is spared the conversion, which is the slow part.
	eachPeriod := func(exempt, test string) string {
		return fmt.Sprintf("self.limits.all(l, %s || !has(l.period) || size(l.period) == 0 || !l.period.matches('%s') || "+
			"[l.period.endsWith('d') ? int(l.period.replace('d', '')) * %d : duration(l.period).getMilliseconds()].all(ms, %s))",
			exempt, periodPattern, rules.Day.Milliseconds(), test)
	}
	const (
		count          = "(l.?requests.orValue(0) + l.?connections.orValue(0))"
		noBurst        = "!has(l.burst)"
		secondOrMinute = "l.?period.orValue('') in ['1s', '1m']"
	)
	notNginx := dataPlane + " != 'Nginx' || !self.algorithm.endsWith('Bucket') || "
	return []apiextensionsv1.ValidationRule{
		{
			Rule:      "has(self.scope) || " + eachPeriod(secondOrMinute, fmt.Sprintf("ms < %d", rules.Hour.Milliseconds())),
			FieldPath: ".scope",
			Reason:    new(apiextensionsv1.FieldValueRequired),
			Message: "with a period of an hour or more, write the scope out: " +
				"Global for one count across all replicas, or Local for a count on each",
		},
		{
			Rule:      notNginx + eachPeriod(secondOrMinute, count+" * 60000 % ms == 0"),
			FieldPath: ".limits",
			Message: "nginx takes only rates that are a whole number per minute; " +
				"round the rate, or use dataPlane Envoy at layer L7",
		},
		{
			// In requests a millisecond, nginx needs room for them all, and one more if the rate is uneven.
			Rule: notNginx + eachPeriod(noBurst, count+" * 10 <= ms || "+
				"l.burst >= "+count+" / ms + ("+count+" % ms == 0 ? 0 : 2)"),
			FieldPath: ".limits",
			Message: "the burst is too small for the rate: nginx's clock has 1ms steps, so it would pass fewer than written; " +
				"leave burst out, or set it to at least the rate per millisecond plus 2",
		},
		{
			// Envoy refills at most every 50ms, in 32 bits, and speeds up a bucket that gains less than a token a year.
			Rule: scope + " != 'Local' || !(" + onEnvoy + ") || " + eachPeriod(secondOrMinute, fmt.Sprintf(
				"%[1]s == 0 || %[1]s * ((ms + 49) / ms) <= %d && ms / %[1]s <= %d", count, uint32(math.MaxUint32), (365*rules.Day).Milliseconds())),
			FieldPath: ".limits",
			Message:   "Envoy's local filters take rates from one in 365d to about 85000000 in 1ms; set scope Global",
		},
		{
			Rule:      dataPlane + " != 'Bucket4j' || " + eachPeriod(secondOrMinute, count+" <= ms * 1000000"),
			FieldPath: ".limits",
			Message:   "Bucket4j refills at most one token a nanosecond; lower requests",
		},
		{
			Rule: "self.algorithm != 'Concurrency' || !(" + dataPlane + " in ['Nginx', 'NginxStream']) || " +
				"self.limits.all(l, " + count + " <= 65535)",
			FieldPath: ".limits",
			Message:   "nginx counts at most 65535 at once; lower the limit",
		},
		{
			Rule: "!self.algorithm.endsWith('Bucket') || " + eachPeriod(noBurst, fmt.Sprintf(
				"%s == 0 || double(l.burst) * double(ms) <= double(%[1]s) * %d.0", count, rules.MaxRefill.Milliseconds())),
			FieldPath: ".limits",
			Message:   fmt.Sprintf("the burst would take more than %s to refill; lower it, or raise the rate", rules.MaxRefill),
		},
	}
}
