package valkeystore

import (
	"strings"

	"github.com/valkey-io/valkey-go"
)

// WithClockAt runs the real script on a time that the test keeps in a list of
// seconds and microseconds, where it would ask for TIME.
func WithClockAt(key string) Option {
	return func(s *Store) {
		s.take = valkey.NewLuaScript(strings.Replace(takeSource, "call('TIME')", "call('LRANGE', '"+key+"', -2, -1)", 1))
	}
}
