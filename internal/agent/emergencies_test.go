package agent

import (
	"fmt"
	"testing"
)

// However nginx's output is cut into writes, the agent must find the same reason.
func FuzzEmergencies(f *testing.F) {
	f.Add("2027/01/02 13:00:00 [emerg] 7#7: unknown directive \"x\"\n", uint(30))
	f.Add("2027/01/02 13:00:00 [error] 8#8: *1 limiting requests, request: \"GET /[emerg] x\"\nnginx: [emerg] bind() to :80 failed (98: in use)\n", uint(50))
	f.Fuzz(func(t *testing.T, log string, cut uint) {
		log = log[:min(len(log), 4000)] + "\n"
		cut %= uint(len(log))
		var whole, pieces emergencies
		_, _ = fmt.Fprint(whole.watcher(), log)
		watcher := pieces.watcher()
		_, _ = fmt.Fprint(watcher, log[:cut])
		_, _ = fmt.Fprint(watcher, log[cut:])
		if whole.message != pieces.message || whole.final() != pieces.final() {
			t.Errorf("whole: %q, %t; in pieces: %q, %t", whole.message, whole.final(), pieces.message, pieces.final())
		}
	})
}
