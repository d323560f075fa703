// Package output names the marks on the objects that Weir writes, which the
// operator and the programs that read those objects agree on.
package output

const (
	// ManagedByLabel has the value ManagedBy on every output and report. An
	// object without it is somebody else's.
	ManagedByLabel = "app.kubernetes.io/managed-by"
	// ManagedBy is also Weir's field manager.
	ManagedBy = "weir"
	// Selector lists Weir's objects.
	Selector = ManagedByLabel + "=" + ManagedBy

	// DataPlaneLabel and TargetLabel name the target that an output belongs to.
	DataPlaneLabel = "weir.dev/data-plane"
	TargetLabel    = "weir.dev/target"

	// RotateAnnotation asks for a new token on a target's ConfigMap, and for a new
	// key on the RoomKeysSecret. The operator removes it.
	RotateAnnotation = "weir.dev/rotate"

	// TokenKey is the ConfigMap key of the target's token for `weir serve`.
	TokenKey = "token"
	// PreviousTokenKey holds the token before a rotation, for as long as it still works.
	PreviousTokenKey = "previous-token"
	// TokenHeader is where rendered configuration sends that token.
	TokenHeader = "x-weir-token"
	// CAKey is the ConfigMap key of the certificates that callers of `weir serve` trust.
	CAKey = "ca.crt"
)
