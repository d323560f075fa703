package compile

import (
	"github.com/weir-dev/weir/api/v1alpha1"
	"github.com/weir-dev/weir/pkg/rules"
)

func room(source rules.Source, _ *v1alpha1.WaitingRoomSpec, _ rules.DataPlane) (rules.Room, error) {
	return rules.Room{Source: source}.Normalized()
}
