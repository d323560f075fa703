package checkapi_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/test/conformance"
	"github.com/weir-dev/weir/test/rig/serve"
	"github.com/weir-dev/weir/test/rig/valkey"
)

func TestCheckAPI(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Conformance of the check API")
}

var _ = conformance.Describe(conformance.Plane{
	Name: "check API in memory", DataPlane: rules.Weir, Scope: rules.Global,
	Start: func(set *rules.Set, _ conformance.Ports) conformance.Instance { return start("memory", set) },
})

var _ = conformance.Describe(conformance.Plane{
	Name: "check API on Valkey", DataPlane: rules.Weir, Scope: rules.Global, SharedStore: true,
	Start: func(set *rules.Set, _ conformance.Ports) conformance.Instance {
		store := valkey.Start(valkey.Options{})
		return &replicated{start(store.URL(), set), store}
	},
})

type instance struct {
	server *serve.Server
	set    *rules.Set
}

func start(store string, set *rules.Set) *instance {
	// A busy machine must not pass for a failed store.
	return &instance{serve.Start(serve.Options{Store: store, Token: "secret", Args: []string{"--store-timeout=1s"}}, set), set}
}

func (i *instance) Update(set *rules.Set) {
	i.set = set
	i.server.Write(set)
}

func (i *instance) Send(request conformance.Request) (conformance.Answer, error) {
	// A JSON object holds a name once, so the caller gives a repeated header's first value.
	attributes := map[string]string{}
	for _, value := range slices.Backward(request.Attributes()) {
		attributes[string(value.Attribute)] = value.Text
	}
	answer, err := i.server.Check(i.set.Target.ID(), attributes)
	if answer.Error != "" {
		err = errors.New(answer.Error)
	}
	return conformance.Answer{
		Passed: answer.Allowed, Status: answer.Status, Header: answer.Header, Delay: time.Duration(answer.DelayMs) * time.Millisecond,
	}, err
}

type replicated struct {
	*instance
	store *valkey.Server
}

func (r *replicated) Replica() conformance.Instance { return start(r.store.URL(), r.set) }

func (r *replicated) StallStore() { r.store.Stall() }
