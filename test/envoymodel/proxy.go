// Package envoymodel stands in for Envoy in tests. It loads a real bootstrap
// with its ECDS files and acts out the rate limit filters of Envoy 1.36, as
// their source describes them. It shares no matching code with Weir.
package envoymodel

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"sync"
	"time"

	bootstrapv3 "github.com/envoyproxy/go-control-plane/envoy/config/bootstrap/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	authzv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_authz/v3"
	jwtv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/jwt_authn/v3"
	localv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/local_ratelimit/v3"
	globalv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ratelimit/v3"
	routerv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/router/v3"
	limitv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/connection_limit/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	ratev3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/local_ratelimit/v3"
	netglobalv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/ratelimit/v3"
	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
)

// Options are what a bootstrap cannot say.
type Options struct {
	// Now is time.Now if nil.
	Now func() time.Time
	// Grace is added to every call's timeout, so that a busy machine does not make calls fail open.
	Grace time.Duration
}

// Proxy is one Envoy. It is safe for concurrent use, apart from Reload.
type Proxy struct {
	// MatchEachValue makes header matchers try each value of a repeated header, as
	// they do from Envoy 1.39.
	MatchEachValue bool

	options   Options
	bootstrap *bootstrapv3.Bootstrap
	chains    map[int]*chain // by port
	dynamic   []*place

	mu      sync.Mutex // guards the maps below and all buckets
	shared  map[string]*bucket
	clients map[string]*grpc.ClientConn
	stats   map[string]int
}

// chain is a listener's only filter chain.
type chain struct {
	network, http []*place
	manager       *hcmv3.HttpConnectionManager
}

// place holds one filter, of either kind.
type place struct {
	name   string
	source *corev3.ExtensionConfigSource // nil for an inline filter
	isHTTP bool
	config proto.Message
	// admit reports whether a connection may stay; serve returns nil to pass a request on.
	admit func(*Connection) bool
	serve func(*stream) *Response
	// closed, if set, hears of the end of every connection to the chain.
	closed func()
}

// New loads a bootstrap that Parse has read.
func New(bootstrap *bootstrapv3.Bootstrap, options Options) (*Proxy, error) {
	if options.Now == nil {
		options.Now = time.Now
	}
	p := &Proxy{
		options: options, bootstrap: bootstrap, chains: map[int]*chain{},
		shared: map[string]*bucket{}, clients: map[string]*grpc.ClientConn{}, stats: map[string]int{},
	}
	for _, listener := range bootstrap.GetStaticResources().GetListeners() {
		if err := p.addListener(listener); err != nil {
			return nil, fmt.Errorf("listener %s: %w", listener.GetName(), err)
		}
	}
	return p, p.Reload()
}

func (p *Proxy) addListener(listener *listenerv3.Listener) error {
	if len(listener.GetFilterChains()) != 1 || len(listener.GetFilterChains()[0].GetFilters()) == 0 {
		return errors.New("the model takes one filter chain")
	}
	c := &chain{manager: &hcmv3.HttpConnectionManager{}}
	filters := listener.GetFilterChains()[0].GetFilters()
	if err := filters[len(filters)-1].GetTypedConfig().UnmarshalTo(c.manager); err != nil {
		return fmt.Errorf("the last filter must be the connection manager: %w", err)
	}
	var errs []error
	add := func(places *[]*place, at *place, inline *anypb.Any) {
		if *places = append(*places, at); at.source != nil {
			p.dynamic = append(p.dynamic, at)
		} else {
			errs = append(errs, p.load(at, inline))
		}
	}
	for _, f := range filters[:len(filters)-1] {
		add(&c.network, &place{name: f.GetName(), source: f.GetConfigDiscovery()}, f.GetTypedConfig())
	}
	for _, f := range c.manager.GetHttpFilters() {
		add(&c.http, &place{name: f.GetName(), source: f.GetConfigDiscovery(), isHTTP: true}, f.GetTypedConfig())
	}
	p.chains[int(listener.GetAddress().GetSocketAddress().GetPortValue())] = c
	return errors.Join(errs...)
}

// Reload reads every slot's file, as Envoy does when their directory changes.
// A changed filter starts afresh; one that is refused stays as it was.
func (p *Proxy) Reload() error {
	var errs []error
	for _, at := range p.dynamic {
		config, err := discover(at)
		if err == nil {
			err = p.load(at, config)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func discover(at *place) (*anypb.Any, error) {
	path := at.source.GetConfigSource().GetPathConfigSource().GetPath()
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var response discoveryv3.DiscoveryResponse
	if err := Parse(text, &response); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var extension corev3.TypedExtensionConfig
	if len(response.GetResources()) != 1 || response.GetResources()[0].UnmarshalTo(&extension) != nil || extension.GetName() != at.name {
		return nil, fmt.Errorf("%s: want exactly one extension, named %s", path, at.name)
	}
	if kind := extension.GetTypedConfig().GetTypeUrl(); !slices.Contains(at.source.GetTypeUrls(), kind) {
		return nil, fmt.Errorf("%s: %s is not among the slot's type_urls", path, kind)
	}
	return extension.GetTypedConfig(), nil
}

func (p *Proxy) load(at *place, packed *anypb.Any) error {
	config, err := packed.UnmarshalNew()
	if err != nil || proto.Equal(config, at.config) {
		return err
	}
	next := *at
	next.config = config
	if err = checkModelled(config); err == nil && at.isHTTP {
		next.serve, err = p.httpFilter(config)
	} else if err == nil {
		err = p.networkFilter(&next)
	}
	if err != nil {
		return fmt.Errorf("filter %s: %w", at.name, err)
	}
	*at = next
	return nil
}

func (p *Proxy) httpFilter(config proto.Message) (func(*stream) *Response, error) {
	switch config := config.(type) {
	case *localv3.LocalRateLimit:
		return p.localFilter(config)
	case *globalv3.RateLimit:
		return p.globalFilter(config)
	case *jwtv3.JwtAuthentication:
		return jwtFilter(config), nil
	case *routerv3.Router:
		return route, nil
	case *authzv3.ExtAuthz:
		if !isOn(config.GetFilterEnabled(), true) {
			return func(*stream) *Response { return nil }, nil
		}
		return p.authzFilter(config), nil
	}
	return nil, fmt.Errorf("the model has no HTTP filter %T", config)
}

func (p *Proxy) networkFilter(at *place) (err error) {
	at.closed = nil
	switch config := at.config.(type) {
	case *limitv3.ConnectionLimit:
		at.admit, at.closed = p.connectionLimit(config)
	case *ratev3.LocalRateLimit:
		at.admit, err = p.connectionRate(config)
	case *netglobalv3.RateLimit:
		at.admit, err = p.connectionGlobal(config)
	default:
		err = fmt.Errorf("the model has no network filter %T", config)
	}
	return err
}

// isOn reads a switch that is at 0% or 100%.
func isOn(percent *corev3.RuntimeFractionalPercent, byDefault bool) bool {
	if percent == nil {
		return byDefault
	}
	return percent.GetDefaultValue().GetNumerator() == 100 && percent.GetDefaultValue().GetDenominator() == 0
}

// Connection is a downstream connection that the network filters let in.
type Connection struct {
	chain    *chain
	peer     netip.Addr
	port     int
	onClose  []func()
	limiters map[*localv3.LocalRateLimit]*limiter // of per-connection filters
}

// Connect returns nil if a filter closes the connection, or nothing listens on the port.
func (p *Proxy) Connect(peer netip.Addr, port int) *Connection {
	c := &Connection{chain: p.chains[port], peer: peer, port: port, limiters: map[*localv3.LocalRateLimit]*limiter{}}
	if c.chain == nil {
		return nil
	}
	for _, filter := range c.chain.network {
		if filter.closed != nil {
			c.onClose = append(c.onClose, filter.closed)
		}
	}
	for _, filter := range c.chain.network {
		if !filter.admit(c) {
			c.Close()
			return nil
		}
	}
	return c
}

// Close gives back what the connection holds.
func (c *Connection) Close() {
	for _, release := range c.onClose {
		release()
	}
	c.onClose = nil
}

// Stat returns a counter of a local filter, such as weir_local.http_local_rate_limit.rate_limited.
func (p *Proxy) Stat(name string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stats[name]
}

// Close ends the connections to other services.
func (p *Proxy) Close() error {
	var errs []error
	for _, client := range p.clients {
		errs = append(errs, client.Close())
	}
	return errors.Join(errs...)
}
