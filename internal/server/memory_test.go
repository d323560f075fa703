package server_test

import (
	"fmt"
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/test/rig/serve"
)

var _ = Describe("a flood of keys on many limits with the largest maxKeys", func() {
	It("stays within the memory limit, frees nobody, and leaves room for another namespace", func() {
		const limit = 64 << 20
		var policies []rules.Policy
		for i := range 100 {
			policies = append(policies, perAccount(fmt.Sprint("api-", i), 50, func(p *rules.Policy) {
				p.Algorithm, p.MaxKeys = rules.SlidingWindow, 10_000_000
			}))
		}
		other := appSet(perAccount("api", 1))
		other.Target.Namespace = "blog"
		s := serve.Start(serve.Options{Token: token, Env: []string{fmt.Sprint("GOMEMLIMIT=", limit)}}, gatewaySet(policies...), other)
		proxy, before := envoyOf(s), resident(s)
		Expect(proxy.passes(51, account, "refused")).To(Equal(50))

		for i := range 10_000 {
			proxy.ask(call(account, strconv.Itoa(i)))
		}
		Expect(resident(s) - before).To(BeNumerically("<", limit))
		Expect(s.Log()).To(ContainSubstring("raise the memory limit"))
		Expect(proxy.passes(1, account, "refused")).To(BeZero())
		for i := range 1000 {
			Expect(check(s, other.Target.ID(), strconv.Itoa(i)).Allowed).To(BeTrue())
		}
	})
})
