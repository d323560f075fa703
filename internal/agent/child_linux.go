package agent

import "syscall"

// childAttributes give nginx a process group of its own, and stop it if the agent is killed.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
}
