package nginx

import (
	"errors"

	"github.com/weir-dev/weir/internal/render"
	"github.com/weir-dev/weir/pkg/rules"
)

// roomLines is what a set's waiting rooms add to each file.
type roomLines struct {
	http   string // the end of http.conf
	server string // the end of server.conf
	guard  string // room.conf
}

func renderRooms(_ *variables, set *rules.Set, _ render.Server) (roomLines, error) {
	if len(set.Rooms) > 0 {
		return roomLines{}, errors.New("spec.target.dataPlane: waiting rooms are not available on Nginx")
	}
	return roomLines{}, nil
}
