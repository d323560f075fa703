package report

// RoomState is what a server sees of a waiting room.
type RoomState struct {
	OpenQueues int64 `json:"openQueues"`
	Waiting    int64 `json:"waiting"`
}
