package rules

// Room is a compiled WaitingRoom.
type Room struct {
	Source
	When []Condition `json:"when,omitempty"`
}

// Normalized returns a copy with every default filled in, or the first fault.
func (r Room) Normalized() (Room, error) {
	var err error
	r.When, err = NormalizeConditions(r.When)
	return r, err
}
