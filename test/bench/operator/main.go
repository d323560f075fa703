// Command operator measures the operator on a real API server: how soon a
// policy is enforced, and how time and memory grow with the number of policies.
package main

import (
	"fmt"
	"log"

	"github.com/weir-dev/weir/test/bench/measure"
)

func main() {
	for _, benchmark := range []func(*bed) (*measure.Table, error){applyToRefusal, growth, unrelatedConfigMaps} {
		if err := run(benchmark); err != nil {
			log.Fatal(err)
		}
	}
}

func run(benchmark func(*bed) (*measure.Table, error)) error {
	b, err := newBed()
	if err != nil {
		return err
	}
	defer b.close()
	table, err := benchmark(b)
	if err == nil {
		fmt.Println(table)
	}
	return err
}
