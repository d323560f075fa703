package room_test

import (
	"log"
	"log/slog"
	"net/http"
	"os"

	"github.com/weir-dev/weir/pkg/room"
	"github.com/weir-dev/weir/pkg/rulesfile"
	"github.com/weir-dev/weir/pkg/valkeyconn"
)

func Example() {
	mux := http.NewServeMux()

	store, err := valkeyconn.Open(os.Getenv("VALKEY_URL"))
	if err != nil {
		log.Fatal(err)
	}
	gate := room.New(store, room.Options{})
	// The target's ConfigMap is mounted at /etc/weir.
	if _, err := rulesfile.Follow("/etc/weir", gate.Update, slog.Default()); err != nil {
		log.Fatal(err)
	}
	log.Fatal(http.ListenAndServe(":8080", gate.Middleware(mux)))
}
