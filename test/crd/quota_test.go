package crd_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func outboundQuota(spec string) string {
	return "{apiVersion: weir.dev/v1alpha1, kind: OutboundQuota, metadata: {name: q, namespace: default}, spec: {" + spec + "}}"
}

var _ = Describe("an OutboundQuota", func() {
	const (
		lone = `limits: [{units: 5, window: {period: 1m}}]`
		two  = `limits: [{name: a, units: 5, window: {period: 1m}}, {name: b, units: 9, window: {period: 1d}}]`
	)
	window := func(text string) string { return `limits: [{units: 5, window: {` + text + `}}]` }

	DescribeTable("is accepted", func(spec string) {
		server, _ := verdicts(outboundQuota(spec))
		Expect(server).NotTo(HaveOccurred())
	},
		Entry("with a calendar", window(`calendar: Month, timeZone: Asia/Seoul`)),
		Entry("in UTC", window(`calendar: Hour, timeZone: UTC`)),
		Entry("with a preset for its lone limit", lone+`, minInterval: 200ms, providerHeaders: {preset: GitHub}`),
		Entry("with its own headers", two+`, providerHeaders: {limit: b, remaining: X-Left, reset: X-Until, resetFormat: Duration, refills: true}`),
	)

	DescribeTable("is rejected", func(spec, message string) {
		server, offline := verdicts(outboundQuota(spec))
		Expect([]error{server, offline}).To(HaveEach(MatchError(ContainSubstring(message))))
	},
		Entry("on a proxy", lone+`, target: {dataPlane: Nginx}`, "the data plane is Weir"),
		Entry("without a zone", window(`calendar: Day`), "needs the provider's zone"),
		Entry("with a misspelt zone", window(`calendar: Day, timeZone: America/LosAngeles`), "must be an IANA zone"),
		Entry("with the machine's zone", window(`calendar: Day, timeZone: Local`), "must be an IANA zone"),
		Entry("with an offset for a zone", window(`calendar: Day, timeZone: "+09:00"`), "must be an IANA zone"),
		Entry("with a zone for a period", window(`period: 1d, timeZone: UTC`), "only a calendar window"),
		Entry("with two windows", window(`period: 1d, calendar: Day, timeZone: UTC`), "either calendar"),
		Entry("with a margin of everything", `limits: [{units: 5, safetyMargin: 5, window: {period: 1m}}]`, "less than units"),
		Entry("with a nameless second limit", `limits: [{name: a, units: 5, window: {period: 1m}}, {units: 5, window: {period: 1h}}]`, "each needs a name"),
		Entry("with a repeated name", `limits: [{name: a, units: 5, window: {period: 1m}}, {name: a, units: 5, window: {period: 1h}}]`, "same name"),
		Entry("with headers of no limit", two+`, providerHeaders: {preset: X}`, "name the one of spec.limits"),
		Entry("with headers of an unknown limit", two+`, providerHeaders: {preset: X, limit: c}`, "name the one of spec.limits"),
		Entry("with a preset and a header", lone+`, providerHeaders: {preset: X, remaining: left}`, "either preset or remaining"),
		Entry("with a preset that refills", lone+`, providerHeaders: {preset: X, refills: true}`, "knows its own headers"),
		Entry("with a reset in no format", lone+`, providerHeaders: {remaining: left, reset: until}`, "go together"),
	)
})
