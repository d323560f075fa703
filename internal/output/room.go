package output

const (
	// RoomKeysSecret, in the operator's namespace, holds a room.Keyring under RoomKeysKey.
	RoomKeysSecret = "weir-room-keys"
	RoomKeysKey    = "keys.json"
	// RotateAnnotation on that Secret asks for a new key. The operator removes it.
	RotateAnnotation = "weir.dev/rotate"
)
