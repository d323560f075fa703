// Package bootstrap checks how a plain Envoy's own configuration is wired to
// Weir, for the faults with which Envoy runs and yet does not limit.
package bootstrap

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir-dev/weir/internal/render/envoy"
	"github.com/weir-dev/weir/pkg/rules"
)

// config is the part of a bootstrap that the checks read.
type config struct {
	StaticResources struct {
		Listeners []listener
		Clusters  []cluster
	}
	DynamicResources struct{ CDSConfig *struct{} }
}

type listener struct {
	FilterChains       []chain
	DefaultFilterChain chain
}

type chain struct{ Filters []filter }

type filter struct {
	Name            string
	ConfigDiscovery struct {
		ConfigSource struct {
			PathConfigSource *struct{ WatchedDirectory *struct{} }
		}
	}
	TypedConfig connectionManager
}

// connectionManager is empty for any other filter.
type connectionManager struct {
	HTTPFilters                   []filter
	UseRemoteAddress              *bool
	XFFNumTrustedHops             int
	OriginalIPDetectionExtensions []struct{}
}

type cluster struct {
	Name                          string
	HTTP2ProtocolOptions          *struct{}
	TypedExtensionProtocolOptions map[string]struct {
		ExplicitHTTPConfig struct{ HTTP2ProtocolOptions *struct{} }
		AutoConfig         *struct{}
	}
}

// faults begin with the field's path. A chain without any slot is not Weir's to judge.
func (c *config) faults() (faults []string, wired bool) {
	judge := func(path string, own chain) {
		if own.hasSlot() {
			wired, faults = true, append(faults, own.faults(path+".filters")...)
		}
	}
	for i, l := range c.StaticResources.Listeners {
		for j, own := range l.FilterChains {
			judge(fmt.Sprintf("static_resources.listeners[%d].filter_chains[%d]", i, j), own)
		}
		judge(fmt.Sprintf("static_resources.listeners[%d].default_filter_chain", i), l.DefaultFilterChain)
	}
	if wired && c.DynamicResources.CDSConfig == nil && !slices.ContainsFunc(c.StaticResources.Clusters, cluster.reachesServer) {
		faults = append(faults, "static_resources.clusters: none is named "+envoy.ServerCluster+
			" and has http2_protocol_options, so Global policies and rooms would pass every request; add it")
	}
	return faults, wired
}

func (c cluster) reachesServer() bool {
	http2 := c.HTTP2ProtocolOptions != nil
	for _, options := range c.TypedExtensionProtocolOptions {
		http2 = http2 || options.ExplicitHTTPConfig.HTTP2ProtocolOptions != nil || options.AutoConfig != nil
	}
	return c.Name == envoy.ServerCluster && http2
}

func (c chain) hasSlot() bool {
	slots := slices.Concat(envoy.Slots(rules.L4), envoy.Slots(rules.L7))
	return slices.ContainsFunc(c.Filters, func(f filter) bool {
		return slices.Contains(slots, f.Name) || chain{f.TypedConfig.HTTPFilters}.hasSlot()
	})
}

func (c chain) faults(path string) []string {
	faults := slotFaults(path, c.Filters, envoy.Slots(rules.L4))
	if first := envoy.Slots(rules.L4)[0]; slices.IndexFunc(c.Filters, func(f filter) bool { return f.Name == first }) > 0 {
		faults = append(faults, fmt.Sprintf("%s: %s is not the first, so Envoy would miscount open connections; move it up", path, first))
	}
	for i, f := range c.Filters {
		manager := f.TypedConfig
		if len(manager.HTTPFilters) == 0 {
			continue
		}
		at := fmt.Sprintf("%s[%d].typed_config", path, i)
		faults = append(faults, slotFaults(at+".http_filters", manager.HTTPFilters, envoy.Slots(rules.L7))...)
		if manager.UseRemoteAddress == nil && manager.XFFNumTrustedHops == 0 && len(manager.OriginalIPDetectionExtensions) == 0 {
			faults = append(faults, at+".use_remote_address: not set, so any client can choose its clientIP with X-Forwarded-For; "+
				"set it to true, or to false if only a proxy that sets that header can connect")
		}
	}
	return faults
}

func slotFaults(path string, filters []filter, slots []string) []string {
	var faults, found []string
	for i, f := range filters {
		if !slices.Contains(slots, f.Name) {
			continue
		}
		found = append(found, f.Name)
		if source := f.ConfigDiscovery.ConfigSource.PathConfigSource; source != nil && source.WatchedDirectory == nil {
			faults = append(faults, fmt.Sprintf("%s[%d].config_discovery.config_source.path_config_source.watched_directory: "+
				"not set, so Envoy would never see the ConfigMap change; name the folder where it is mounted", path, i))
		}
	}
	missing := slices.DeleteFunc(slices.Clone(slots), func(slot string) bool { return slices.Contains(found, slot) })
	if len(missing) > 0 {
		return append(faults, fmt.Sprintf("%s: lacks %s; a policy whose slot is missing limits nothing", path, strings.Join(missing, ", ")))
	}
	if !slices.Equal(found, slots) {
		return append(faults, fmt.Sprintf("%s: the slots must come once each, in the order %s", path, strings.Join(slots, ", ")))
	}
	return faults
}
