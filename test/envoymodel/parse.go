package envoymodel

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
	"sigs.k8s.io/yaml"

	// The types that a bootstrap or a cluster may hold beside the filters.
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/upstreams/http/v3"
)

// Parse reads YAML or JSON as Envoy does: an unknown field is an error, and so
// is any broken constraint, inside an Any too.
func Parse(text []byte, into proto.Message) error {
	data, err := yaml.YAMLToJSONStrict(text)
	if err != nil {
		return err
	}
	if err := protojson.Unmarshal(data, into); err != nil {
		return err
	}
	return eachMessage(into, func(message protoreflect.Message) error {
		if validator, has := message.Interface().(interface{ Validate() error }); has {
			return validator.Validate()
		}
		return nil
	})
}

func eachMessage(root proto.Message, visit func(protoreflect.Message) error) error {
	return protorange.Range(root.ProtoReflect(), func(values protopath.Values) error {
		if message, is := values.Index(-1).Value.Interface().(protoreflect.Message); is {
			return visit(message)
		}
		return nil
	})
}

// modelled lists the fields that the model acts on, in the messages where it
// leaves some out. Whoever sets another must teach it to the model first.
var modelled = map[protoreflect.FullName]string{
	"envoy.extensions.filters.http.local_ratelimit.v3.LocalRateLimit": "stat_prefix status token_bucket filter_enabled " +
		"filter_enforced request_headers_to_add_when_not_enforced response_headers_to_add descriptors rate_limits " +
		"local_rate_limit_per_downstream_connection enable_x_ratelimit_headers always_consume_default_token_bucket " +
		"rate_limited_as_resource_exhausted max_dynamic_descriptors",
	"envoy.extensions.filters.http.ratelimit.v3.RateLimit": "domain timeout failure_mode_deny rate_limit_service " +
		"rate_limited_as_resource_exhausted stat_prefix filter_enabled filter_enforced rate_limits",
	"envoy.extensions.filters.http.ext_authz.v3.ExtAuthz": "grpc_service transport_api_version stat_prefix filter_enabled " +
		"failure_mode_allow failure_mode_allow_header_add encode_raw_headers",
	"envoy.extensions.filters.network.connection_limit.v3.ConnectionLimit": "stat_prefix max_connections",
	"envoy.extensions.common.ratelimit.v3.LocalRateLimitDescriptor":        "entries token_bucket",
	"envoy.extensions.common.ratelimit.v3.RateLimitDescriptor":             "entries",
	"envoy.extensions.rate_limit_descriptors.expr.v3.Descriptor":           "descriptor_key text",
	"envoy.config.core.v3.GrpcService":                                     "envoy_grpc initial_metadata timeout",
	"envoy.config.route.v3.RateLimit":                                      "actions hits_addend",
	"envoy.config.route.v3.RateLimit.HitsAddend":                           "number",
	"envoy.config.route.v3.RateLimit.Action.MetaData":                      "descriptor_key metadata_key default_value skip_if_absent",
	"envoy.config.route.v3.HeaderMatcher":                                  "name string_match invert_match treat_missing_header_as_empty",
	"envoy.config.route.v3.QueryParameterMatcher":                          "name string_match",
	"envoy.type.matcher.v3.StringMatcher":                                  "exact prefix suffix contains safe_regex ignore_case",
}

func checkModelled(config proto.Message) error {
	return eachMessage(config, func(message protoreflect.Message) (err error) {
		if known, partial := modelled[message.Descriptor().FullName()]; partial {
			message.Range(func(field protoreflect.FieldDescriptor, _ protoreflect.Value) bool {
				if !slices.Contains(strings.Fields(known), string(field.Name())) {
					err = fmt.Errorf("the model does not know %s", field.FullName())
				}
				return err == nil
			})
		}
		return err
	})
}
