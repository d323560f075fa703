package limiter_test

import (
	"fmt"
	"log"

	"github.com/weir-dev/weir/pkg/limiter"
	"github.com/weir-dev/weir/pkg/rules"
)

func ExampleNew() {
	limits, err := limiter.New(&rules.Set{Policies: []rules.Policy{{
		Source:    rules.Source{Name: "exports"},
		Algorithm: rules.SlidingWindow,
		Limits:    []rules.Limit{{Count: 5, Period: rules.Hour, Key: []rules.Attribute{"app.user"}}},
	}}})
	if err != nil {
		log.Fatal(err)
	}
	for range 3 {
		decision := limits.Decide(rules.Request{{Attribute: "app.user", Text: "u1"}}, 2)
		fmt.Println(decision.Allowed, decision.Remaining)
	}
	// Output:
	// true 3
	// true 1
	// false 1
}
