package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/weir-dev/weir/api/v1alpha1"
	"github.com/weir-dev/weir/test/bench/measure"
)

func growth(b *bed) (*measure.Table, error) {
	table := &measure.Table{
		Title: "Operator: many policies (goal for 1,000 on 100: Ready within 10 s, under 128 MiB, no writes at rest)",
		Columns: []string{
			"Policies", "Targets", "Ready", "Applying", "Last apply to all settled", "Operator CPU a policy", "Peak memory",
			"Writes at rest", "Statuses written for one edit",
		},
	}
	for _, size := range []struct{ policies, targets int }{{1000, 100}, {10_000, 1000}, {500, 1}, {2500, 1}} {
		row, err := grow(b, size.policies, size.targets)
		if err != nil {
			return nil, fmt.Errorf("%d policies on %d targets: %w", size.policies, size.targets, err)
		}
		table.Add(row...)
		b.stopProcesses()
	}
	return table, nil
}

func grow(b *bed, policies, targets int) ([]string, error) {
	namespace := fmt.Sprintf("growth-%d-%d", policies, targets)
	o, err := b.startOperator(namespace)
	if err != nil {
		return nil, err
	}
	start := time.Now()
	if err := b.createAll(policies, func(i int) client.Object {
		dataPlane := []v1alpha1.DataPlane{"Nginx", "Envoy"}[i%targets%2]
		return newPolicy(namespace, i, dataPlane, fmt.Sprintf("target-%d", i%targets))
	}); err != nil {
		return nil, err
	}
	applied := time.Now()
	if err := await(200*time.Millisecond, func() bool { return o.sum(`weir_manifests\{.*`) == policies && o.statusWrites() >= policies }); err != nil {
		return nil, err
	}
	settled := time.Since(applied)
	if err := o.settle(); err != nil {
		return nil, err
	}
	cpu, cpuErr := measure.CPUTime(o.pid)
	writes, statuses := o.writes(), o.statusWrites()
	time.Sleep(3 * time.Second)
	atRest := o.writes() - writes
	editErr := b.Client.Patch(context.Background(), newPolicy(namespace, 0, "", ""),
		client.RawPatch(types.MergePatchType, []byte(`{"spec":{"limits":[{"requests":2,"period":"1m"}]}}`)))
	settleErr := o.settle()
	memory, memoryErr := measure.PeakMiB(o.pid)
	return []string{
		strconv.Itoa(policies), strconv.Itoa(targets), strconv.Itoa(o.sum(`weir_manifests\{.*ready="True".*`)),
		seconds(applied.Sub(start)), seconds(settled), fmt.Sprintf("%.1f ms", cpu.Seconds()*1000/float64(policies)),
		fmt.Sprintf("%.0f MiB", memory), strconv.Itoa(atRest), strconv.Itoa(o.statusWrites() - statuses),
	}, errors.Join(cpuErr, editErr, settleErr, memoryErr)
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.2f s", d.Seconds()) }

func unrelatedConfigMaps(b *bed) (*measure.Table, error) {
	const namespace = "crowded"
	table := &measure.Table{Title: "Operator: other people's ConfigMaps of 4 KiB (goal: no growth)", Columns: []string{"ConfigMaps", "Peak memory"}}
	for round, count := range []int{0, 10_000} {
		if err := b.createAll(count, func(i int) client.Object {
			return &corev1.ConfigMap{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprintf("other-%d", i)},
				Data:       map[string]string{"data": strings.Repeat("x", 4<<10)},
			}
		}); err != nil {
			return nil, err
		}
		o, err := b.startOperator(namespace)
		if err != nil {
			return nil, err
		}
		if err := errors.Join(b.Client.Create(context.Background(), newPolicy(namespace, round, "Nginx", "edge")), o.settle()); err != nil {
			return nil, err
		}
		memory, err := measure.PeakMiB(o.pid)
		if err != nil {
			return nil, err
		}
		table.Add(strconv.Itoa(count), fmt.Sprintf("%.0f MiB", memory))
		b.stopProcesses()
	}
	return table, nil
}
