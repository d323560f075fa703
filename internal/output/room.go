package output

const (
	// RoomKeysSecret, in the operator's namespace, holds a room.Keyring under RoomKeysKey.
	RoomKeysSecret = "weir-room-keys"
	RoomKeysKey    = "keys.json"
)
