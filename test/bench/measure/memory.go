package measure

import (
	"fmt"
	"os"
	"strings"
)

// PeakMiB returns the most resident memory that a running process has had. It needs Linux.
func PeakMiB(pid int) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	if _, err := fmt.Sscan(line, &kibibytes); err != nil {
		return 0, fmt.Errorf("reading the peak memory: %w", err)
	}
	return kibibytes / 1024, nil
}
