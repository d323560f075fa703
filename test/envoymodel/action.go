package envoymodel

import (
	"cmp"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	inputsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/matching/common_inputs/network/v3"
	exprv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/rate_limit_descriptors/expr/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

type entry struct{ key, value string }

type descriptor struct {
	entries []entry
	cost    uint64
}

// action gives one entry, or the zero entry to add none. False drops the whole descriptor.
type action func(*stream) (entry, bool)

// generator returns a function that gives a request's descriptors.
func (p *Proxy) generator(limits []*routev3.RateLimit) (func(*stream) []descriptor, error) {
	actions := make([][]action, len(limits))
	for i, limit := range limits {
		for _, config := range limit.GetActions() {
			built, err := p.action(config)
			if err != nil {
				return nil, err
			}
			actions[i] = append(actions[i], built)
		}
	}
	return func(s *stream) (descriptors []descriptor) {
	limits:
		for i, limit := range limits {
			d := descriptor{cost: cmp.Or(limit.GetHitsAddend().GetNumber().GetValue(), 1)}
			for _, act := range actions[i] {
				if e, keep := act(s); !keep {
					continue limits
				} else if e.key != "" {
					d.entries = append(d.entries, e)
				}
			}
			descriptors = append(descriptors, d)
		}
		return descriptors
	}, nil
}

func (p *Proxy) action(config *routev3.RateLimit_Action) (action, error) {
	switch specifier := config.GetActionSpecifier().(type) {
	case *routev3.RateLimit_Action_GenericKey_:
		fixed := entry{cmp.Or(specifier.GenericKey.GetDescriptorKey(), "generic_key"), specifier.GenericKey.GetDescriptorValue()}
		return func(*stream) (entry, bool) { return fixed, true }, nil
	case *routev3.RateLimit_Action_DestinationCluster_:
		return func(s *stream) (entry, bool) {
			return entry{"destination_cluster", s.route.GetRoute().GetCluster()}, s.route.GetRoute() != nil
		}, nil
	case *routev3.RateLimit_Action_RemoteAddress_:
		return func(s *stream) (entry, bool) { return entry{"remote_address", s.remote.String()}, true }, nil
	case *routev3.RateLimit_Action_MaskedRemoteAddress_:
		return maskedAddress(specifier.MaskedRemoteAddress), nil
	case *routev3.RateLimit_Action_RequestHeaders_:
		return func(s *stream) (entry, bool) {
			if values := s.headers[strings.ToLower(specifier.RequestHeaders.GetHeaderName())]; len(values) > 0 {
				return entry{specifier.RequestHeaders.GetDescriptorKey(), values[0]}, true
			}
			return entry{}, specifier.RequestHeaders.GetSkipIfAbsent()
		}, nil
	case *routev3.RateLimit_Action_Metadata:
		return metadataValue(specifier.Metadata), nil
	case *routev3.RateLimit_Action_HeaderValueMatch_:
		return matchAction(specifier.HeaderValueMatch, specifier.HeaderValueMatch.GetHeaders(), p.headerMatcher)
	case *routev3.RateLimit_Action_QueryParameterValueMatch_:
		return matchAction(specifier.QueryParameterValueMatch, specifier.QueryParameterValueMatch.GetQueryParameters(), p.queryMatcher)
	case *routev3.RateLimit_Action_Extension:
		return extensionAction(specifier.Extension)
	}
	return nil, fmt.Errorf("the model has no action %T", config.GetActionSpecifier())
}

func maskedAddress(config *routev3.RateLimit_Action_MaskedRemoteAddress) action {
	return func(s *stream) (entry, bool) {
		length := cmp.Or(config.GetV6PrefixMaskLen(), wrapperspb.UInt32(128))
		if s.remote.Is4() {
			length = cmp.Or(config.GetV4PrefixMaskLen(), wrapperspb.UInt32(32))
		}
		return entry{"masked_remote_address", netip.PrefixFrom(s.remote, int(length.GetValue())).Masked().String()}, true
	}
}

func metadataValue(config *routev3.RateLimit_Action_MetaData) action {
	return func(s *stream) (entry, bool) {
		value := s.metadata[config.GetMetadataKey().GetKey()]
		for _, segment := range config.GetMetadataKey().GetPath() {
			parent, _ := value.(object)
			value = parent[segment.GetKey()]
		}
		text, _ := value.(string)
		if text = cmp.Or(text, config.GetDefaultValue()); text != "" {
			return entry{config.GetDescriptorKey(), text}, true
		}
		return entry{}, config.GetSkipIfAbsent()
	}
}

type matchConfig interface {
	GetDescriptorKey() string
	GetDescriptorValue() string
	GetExpectMatch() *wrapperspb.BoolValue
}

func matchAction[M any](config matchConfig, configs []M, build func(M) (func(*stream) bool, error)) (action, error) {
	matchers := make([]func(*stream) bool, len(configs))
	for i := range configs {
		var err error
		if matchers[i], err = build(configs[i]); err != nil {
			return nil, err
		}
	}
	expect := cmp.Or(config.GetExpectMatch(), wrapperspb.Bool(true)).GetValue()
	return func(s *stream) (entry, bool) {
		all := true
		for _, matches := range matchers {
			all = all && matches(s)
		}
		return entry{config.GetDescriptorKey(), config.GetDescriptorValue()}, all == expect
	}, nil
}

func extensionAction(extension *corev3.TypedExtensionConfig) (action, error) {
	config, err := extension.GetTypedConfig().UnmarshalNew()
	if err != nil {
		return nil, err
	}
	switch config := config.(type) {
	case *inputsv3.DirectSourceIPInput:
		return func(s *stream) (entry, bool) { return entry{extension.GetName(), s.peer.String()}, true }, nil
	case *inputsv3.DestinationPortInput:
		return func(s *stream) (entry, bool) { return entry{extension.GetName(), strconv.Itoa(s.port)}, true }, nil
	case *matcherv3.HttpRequestQueryParamMatchInput:
		return func(s *stream) (entry, bool) {
			value, found := s.parameter(config.GetQueryParam())
			if value == "" {
				return entry{}, found
			}
			return entry{extension.GetName(), value}, true
		}, nil
	case *exprv3.Descriptor:
		return expression(config)
	}
	return nil, fmt.Errorf("the model has no descriptor extension %T", config)
}
