package compile

import (
	"slices"

	"github.com/weir-dev/weir/pkg/rules"
)

// Unit is what a limit counts.
type Unit string

// The units, spelt like the fields of a limit.
const (
	Requests    Unit = "requests"
	Connections Unit = "connections"
)

// Row is one line of the support matrix, the only source of the compiler's
// check, the CRD's CEL rules and the table in the docs.
type Row struct {
	Layer      rules.Layer
	DataPlanes []rules.DataPlane
	Scope      rules.Scope
	Algorithms []rules.Algorithm
	Units      []Unit
	// Keys and Conditions are the attributes that key and when may use.
	Keys       []rules.Kind
	Conditions []rules.Kind
	// NoDryRun says that the data plane cannot count without refusing.
	NoDryRun bool
	// NoMaxKeys says that the data plane has no setting for it.
	NoMaxKeys bool
	// AlwaysDenies says that a store failure refuses, whatever the policy asks.
	AlwaysDenies bool
	Becomes      string
}

var (
	l4Kinds  = []rules.Kind{rules.KindClientIP, rules.KindPort}
	l7Kinds  = slices.Concat(l4Kinds, []rules.Kind{rules.KindHost, rules.KindMethod, rules.KindPath, rules.KindSegment, rules.KindHeader, rules.KindQuery, rules.KindCookie, rules.KindClaim})
	appKinds = slices.Concat(l7Kinds, []rules.Kind{rules.KindApp})

	// A local Envoy descriptor can hold a raw value, but cannot parse or normalise one.
	envoyLocalKeys = Without(l7Kinds, rules.KindHost, rules.KindPath, rules.KindSegment, rules.KindCookie)
	// Only Envoy and Istio file a verified JWT where a filter can find it.
	withoutClaims = Without(l7Kinds, rules.KindClaim)

	nginxAlgorithms    = []rules.Algorithm{rules.LeakyBucket, rules.TokenBucket, rules.Concurrency}
	envoyRLSAlgorithms = []rules.Algorithm{rules.TokenBucket, rules.FixedWindow, rules.SlidingWindow}
	tokenBucket        = []rules.Algorithm{rules.TokenBucket}

	envoyAndIstio = []rules.DataPlane{rules.Envoy, rules.IstioSidecar, rules.IstioGateway}

	requests    = []Unit{Requests}
	connections = []Unit{Connections}
)

// Matrix is every combination that Weir can enforce.
var Matrix = []Row{
	{
		Layer: rules.L4, DataPlanes: []rules.DataPlane{rules.Nginx}, Scope: rules.Local,
		Algorithms: nginxAlgorithms, Units: []Unit{Requests, Connections}, Keys: l4Kinds, Conditions: l4Kinds,
		Becomes: "`limit_req`, `limit_conn`",
	},
	{
		Layer: rules.L4, DataPlanes: []rules.DataPlane{rules.NginxStream}, Scope: rules.Local,
		Algorithms: []rules.Algorithm{rules.Concurrency}, Units: connections, Keys: l4Kinds, Conditions: l4Kinds,
		Becomes: "stream `limit_conn`",
	},
	{
		Layer: rules.L4, DataPlanes: envoyAndIstio, Scope: rules.Local,
		Algorithms: []rules.Algorithm{rules.TokenBucket, rules.Concurrency}, Units: connections, NoDryRun: true, NoMaxKeys: true,
		Becomes: "network `local_ratelimit`, `connection_limit`",
	},
	{
		Layer: rules.L4, DataPlanes: envoyAndIstio, Scope: rules.Global,
		Algorithms: tokenBucket, Units: connections, Keys: l4Kinds, Conditions: l4Kinds,
		Becomes: "network `ratelimit` and `weir serve`",
	},
	{
		Layer: rules.L7, DataPlanes: []rules.DataPlane{rules.Nginx}, Scope: rules.Local,
		Algorithms: nginxAlgorithms, Units: requests,
		Keys: withoutClaims, Conditions: withoutClaims,
		Becomes: "`limit_req`, `limit_conn`",
	},
	{
		Layer: rules.L7, DataPlanes: []rules.DataPlane{rules.Envoy, rules.IstioGateway}, Scope: rules.Local,
		Algorithms: tokenBucket, Units: requests, Keys: envoyLocalKeys, Conditions: l7Kinds,
		Becomes: "HTTP `local_ratelimit`",
	},
	{
		// A sidecar's matchers see only the forwarded address, which any caller can forge.
		Layer: rules.L7, DataPlanes: []rules.DataPlane{rules.IstioSidecar}, Scope: rules.Local,
		Algorithms: tokenBucket, Units: requests, Keys: envoyLocalKeys, Conditions: Without(l7Kinds, rules.KindClientIP),
		Becomes: "HTTP `local_ratelimit`",
	},
	{
		Layer: rules.L7, DataPlanes: []rules.DataPlane{rules.EnvoyGateway}, Scope: rules.Local,
		Algorithms: tokenBucket, Units: requests, Keys: Without(envoyLocalKeys, rules.KindClaim), Conditions: withoutClaims,
		Becomes: "HTTP `local_ratelimit`",
	},
	{
		Layer: rules.L7, DataPlanes: envoyAndIstio, Scope: rules.Global,
		Algorithms: envoyRLSAlgorithms, Units: requests, Keys: l7Kinds, Conditions: l7Kinds,
		Becomes: "HTTP `ratelimit` and `weir serve`",
	},
	{
		Layer: rules.L7, DataPlanes: []rules.DataPlane{rules.EnvoyGateway}, Scope: rules.Global,
		Algorithms: envoyRLSAlgorithms, Units: requests, Keys: withoutClaims, Conditions: withoutClaims,
		Becomes: "HTTP `ratelimit` and `weir serve`",
	},
	{
		Layer: rules.App, DataPlanes: []rules.DataPlane{rules.Weir}, Scope: rules.Local,
		Algorithms: rules.Algorithms(), Units: requests, Keys: appKinds, Conditions: appKinds,
		Becomes: "`rules.json` for the Go library",
	},
	{
		Layer: rules.App, DataPlanes: []rules.DataPlane{rules.Weir}, Scope: rules.Global,
		Algorithms: Without(rules.Algorithms(), rules.Concurrency), Units: requests, Keys: appKinds, Conditions: appKinds,
		Becomes: "`rules.json` for the Go library or `weir serve`",
	},
	{
		Layer: rules.App, DataPlanes: []rules.DataPlane{rules.Resilience4j}, Scope: rules.Local,
		Algorithms: []rules.Algorithm{rules.FixedWindow}, Units: requests, NoDryRun: true, NoMaxKeys: true,
		Becomes: "`application.yaml`",
	},
	bucket4j(rules.Local),
	bucket4j(rules.Global),
}

func bucket4j(scope rules.Scope) Row {
	return Row{
		Layer: rules.App, DataPlanes: []rules.DataPlane{rules.Bucket4j}, Scope: scope,
		Algorithms: tokenBucket, Units: requests, Keys: withoutClaims, Conditions: withoutClaims,
		NoDryRun: true, NoMaxKeys: true, AlwaysDenies: scope == rules.Global,
		Becomes: "`application.yaml`",
	}
}

// Layers lists the layers, outermost first.
var Layers = []rules.Layer{rules.L4, rules.L7, rules.App}

// DataPlanes lists every data plane, in the matrix's order.
func DataPlanes() []rules.DataPlane {
	var all []rules.DataPlane
	for _, row := range Matrix {
		all = append(all, Without(row.DataPlanes, all...)...)
	}
	return all
}

// Cell is a place in the matrix, supported or not.
type Cell struct {
	Layer     rules.Layer
	DataPlane rules.DataPlane
	Scope     rules.Scope
}

// Row returns the cell's row, or nil where there is none.
func (c Cell) Row() *Row {
	for i := range Matrix {
		if row := &Matrix[i]; row.Layer == c.Layer && row.Scope == c.Scope && slices.Contains(row.DataPlanes, c.DataPlane) {
			return row
		}
	}
	return nil
}

// Without returns a copy of the list that lacks those items.
func Without[T comparable](list []T, unwanted ...T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return slices.Contains(unwanted, item) })
}

// KindsAt lists the attributes that a layer sees.
func KindsAt(layer rules.Layer) []rules.Kind {
	return map[rules.Layer][]rules.Kind{rules.L4: l4Kinds, rules.L7: l7Kinds, rules.App: appKinds}[layer]
}
