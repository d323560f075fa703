package envoy

import (
	"errors"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	authzv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_authz/v3"
)

func idleRoom() config {
	return &authzv3.ExtAuthz{
		Services:            &authzv3.ExtAuthz_GrpcService{GrpcService: newTarget(nil, noServer).grpcService()},
		TransportApiVersion: corev3.ApiVersion_V3,
		FilterEnabled:       percent(0),
	}
}

// roomFilter returns the ext_authz filter that guards the target's waiting
// rooms, or nil if it has none.
func (t *target) roomFilter() (config, error) {
	if len(t.set.Rooms) == 0 {
		return nil, nil
	}
	return nil, errors.New("target.dataPlane: this build renders no waiting room for Envoy")
}
