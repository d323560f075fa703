package compile

import (
	"fmt"
	"slices"

	"github.com/weir-dev/weir/api/v1alpha1"
	"github.com/weir-dev/weir/pkg/rules"
)

var roomDataPlanes = []rules.DataPlane{rules.Nginx, rules.Envoy, rules.IstioGateway, rules.Weir}

func room(source rules.Source, spec *v1alpha1.WaitingRoomSpec, dataPlane rules.DataPlane) (out rules.Room, err error) {
	if !slices.Contains(roomDataPlanes, dataPlane) {
		return out, fmt.Errorf("target.dataPlane: a room runs on Nginx, Envoy, IstioGateway or Weir, not %s", dataPlane)
	}
	out = rules.Room{Source: source, When: conditions(spec.When), OnStoreFailure: rules.StoreFailure(spec.OnStoreFailure)}
	if spec.Page != nil {
		out.Page = rules.RoomPage(*spec.Page)
	}
	if out.Admit, err = admission("admit", spec.Admit); err != nil {
		return out, err
	}
	if out.SessionDuration, err = period("sessionDuration", v1alpha1.Period(spec.SessionDuration)); err != nil {
		return out, err
	}
	if spec.PerKey != nil {
		out.PerKey = &rules.RoomPerKey{Key: key(spec.PerKey.Key)}
		if out.PerKey.Admit, err = admission("perKey.admit", spec.PerKey.Admit); err != nil {
			return out, err
		}
	}
	if out, err = out.Normalized(); err != nil || dataPlane == rules.Weir {
		return out, err
	}
	return out, checkProxiedRoom(out.Selector())
}

func admission(field string, admit v1alpha1.Admission) (rules.Admission, error) {
	length, err := period(field+".period", v1alpha1.Period(admit.Period))
	return rules.Admission{Visitors: admit.Visitors, Period: length}, err
}

// checkProxiedRoom refuses the attributes that only an application can supply.
func checkProxiedRoom(selector rules.Selector) error {
	for _, attribute := range selector.Attributes() {
		if kind := attribute.Kind(); kind != rules.KindClaim && kind != rules.KindApp {
			continue
		}
		field := "when"
		if slices.Contains(selector.Key, attribute) {
			field = "perKey.key"
		}
		return fmt.Errorf("%s: a proxy does not give a room %s; use header.NAME, or dataPlane Weir", field, attribute)
	}
	return nil
}
