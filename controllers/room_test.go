package controllers_test

import (
	"encoding/base64"
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/weir-dev/weir/internal/output"
	"github.com/weir-dev/weir/pkg/room"
	"github.com/weir-dev/weir/test/rig"
	"github.com/weir-dev/weir/test/rig/crowd"
	"github.com/weir-dev/weir/test/rig/serve"
	"github.com/weir-dev/weir/test/rig/valkey"
)

var _ = Describe("a WaitingRoom", func() {
	startServer := func(store string) *serve.Server {
		server := serve.Start(serve.Options{
			Store: store, Kubeconfig: cluster.Kubeconfig, Args: []string{"--watch-namespaces", namespace}, Env: []string{"POD_NAMESPACE=" + systemNamespace},
		})
		// A server that stops in good order takes its Lease with it.
		DeferCleanup(func() { server.Session.Terminate().Wait("1m") })
		return server
	}
	table := func() string { return kubectl("get", "waitingrooms", "-n", namespace, "-o", "wide") }
	keys := func() (*room.Keyring, error) {
		text, err := cluster.Kubectl("", "get", "secret", output.RoomKeysSecret, "-n", systemNamespace, "-o", `jsonpath={.data.keys\.json}`)
		if err != nil {
			return nil, err
		}
		return room.ParseKeyring(rig.Must(base64.StdEncoding.DecodeString(text)))
	}

	BeforeEach(func() {
		startOperator()
		apply(`{apiVersion: weir.dev/v1alpha1, kind: WaitingRoom, metadata: {name: sale}, spec: {admit: {visitors: 1, period: 1h}}}`)
	})

	It("is not Ready without Valkey, and says what to set", func() {
		startServer("memory")
		Eventually(table).WithPolling(250 * time.Millisecond).Should(MatchRegexp(`sale +Nginx +False .*Valkey`))
	})

	It("shows who waits, and signs with the operator's keys, which can be rotated and withdrawn", func() {
		Eventually(keys).Should(HaveField("Keys", HaveLen(1)))
		Eventually(configMap("weir-nginx-sale")).Should(HaveField("Data", HaveKey(output.TokenKey)))
		token := rig.Must(configMap("weir-nginx-sale")()).Data[output.TokenKey]
		store := valkey.Start(valkey.Options{})
		one, two := startServer(store.URL()), startServer(store.URL())
		knock := func(visitor *crowd.Visitor) int {
			return rig.Must(visitor.Get("/v1/rooms/nginx/small", "X-Weir-Target: "+namespace+"/weir-nginx-sale", "X-Weir-Token: "+token)).Code
		}
		inside := crowd.NewVisitor(one.HTTP)
		Expect(knock(inside)).To(Equal(http.StatusNoContent))
		for range 3 {
			Expect(knock(crowd.NewVisitor(two.HTTP))).To(Equal(http.StatusTooManyRequests))
		}
		inside.Site = two.HTTP
		Expect(knock(inside)).To(Equal(http.StatusNoContent))
		Expect(store.Do("KEYS", "*:key")).To(BeEmpty(), "the key stays out of the store")
		kubectl("annotate", "secret", output.RoomKeysSecret, "-n", systemNamespace, output.RotateAnnotation+"=now")
		Eventually(table).WithPolling(250 * time.Millisecond).Should(MatchRegexp(`OPEN QUEUES +WAITING.*\nsale +Nginx +1 +3 +True .* 1 new visitors per 1h`))
		Eventually(keys).WithPolling(250 * time.Millisecond).Should(HaveField("Keys", HaveLen(2)))
		Expect(knock(inside)).To(Equal(http.StatusNoContent))

		kubectl("delete", "secret", output.RoomKeysSecret, "-n", systemNamespace)
		Eventually(knock).WithArguments(inside).Should(Equal(http.StatusTooManyRequests))
	})
})
