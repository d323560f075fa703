package main

import apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

// eachCondition is CEL that tests every condition c of a policy and its limits.
func eachCondition(test string) string {
	return "(!has(self.when) || self.when.all(c, " + test + ")) && self.limits.all(l, !has(l.when) || l.when.all(c, " + test + "))"
}

// eachKey is CEL that tests every key k of a policy and its limits.
func eachKey(test string) string {
	return "(!has(self.key) || [self.key].all(k, " + test + ")) && self.limits.all(l, !has(l.key) || [l.key].all(k, " + test + "))"
}

// dataPlaneRules refuse at apply what one data plane's renderer would refuse
// later, and the matrix has no column for.
func dataPlaneRules() []apiextensionsv1.ValidationRule {
	const (
		notDenying    = "self.?onStoreFailure.orValue('') != 'Deny' || self.?mode.orValue('') == 'DryRun' || "
		droppedHeader = ".matches('^header[.].*[_.]')"
		nginxHeaders  = "nginx drops headers with _ or . in their names, so it never sees them; use a name of letters, digits and -, or dataPlane Envoy"
	)
	notNginx := dataPlane + " != 'Nginx' || "
	return []apiextensionsv1.ValidationRule{
		{Rule: notNginx + eachKey("!k.exists(a, a"+droppedHeader+")"), FieldPath: ".key", Message: nginxHeaders},
		{Rule: notNginx + eachCondition("!c.attribute"+droppedHeader), FieldPath: ".when", Message: nginxHeaders},
		{
			Rule: "self.layer != 'L4' || self.algorithm != 'TokenBucket' || size(self.limits) == 1 || " +
				scope + " != 'Local' || !(" + onEnvoy + ")",
			FieldPath: ".limits",
			Message:   "Envoy holds one Local connection rate per target; keep one limit, or set scope Global",
		},
		{
			Rule:      notDenying + "self.layer != 'L4' || " + eachCondition("false"),
			FieldPath: ".onStoreFailure",
			Message:   "with Deny, Envoy's network filter would also close the connections that when leaves out; remove when, or use Local",
		},
		{
			Rule:      notDenying + "self.layer != 'L7' || " + dataPlane + " != 'IstioSidecar' || " + eachCondition("c.attribute != 'clientIP'"),
			FieldPath: ".onStoreFailure",
			Message:   "with Deny the sidecar itself must test clientIP, and can only read X-Forwarded-For, which callers can forge; use Local or Allow",
		},
		{
			Rule: dataPlane + " != 'Bucket4j' || " +
				eachCondition("!has(c.values) || c.attribute.matches('^(path|query)') || c.values.all(v, !v.matches('[^ -~]'))"),
			FieldPath: ".when",
			Message:   "servlet containers do not read headers as UTF-8, so only paths and queries may hold more than printable ASCII; use ASCII, or dataPlane Weir",
		},
	}
}
