// Package nginx runs real nginx for tests and benchmarks: conda-forge's build or
// a distribution's, as root or not, with the stream module loaded.
package nginx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/weir-dev/weir/test/rig"
)

const patience = 30 * time.Second

// Config is the part of nginx.conf that a test chooses.
type Config struct {
	// Main, HTTP and Stream are the contents of those contexts. A relative
	// include is found in the instance's Dir.
	Main, HTTP, Stream string
	// Workers is one unless set.
	Workers int
}

// Instance is one nginx and the folder that holds all its files.
type Instance struct {
	Dir string

	binary     string
	loadStream string
	generation int
	process    *exec.Cmd
	exited     chan struct{}
}

// New prepares an instance without starting it. Close it.
func New() (*Instance, error) {
	binary, err := rig.FindTool("nginx")
	if err != nil {
		return nil, err
	}
	loadStream, err := streamModule(binary)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "nginx")
	if err != nil {
		return nil, err
	}
	// Under root the workers run as nobody.
	return &Instance{Dir: dir, binary: binary, loadStream: loadStream}, os.Chmod(dir, 0o755)
}

// streamModule returns the line that loads the stream module, if one is needed.
func streamModule(binary string) (string, error) {
	build, err := exec.Command(binary, "-V").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("nginx -V: %w: %s", err, build)
	}
	option := func(name string) string {
		if found := regexp.MustCompile(`--` + name + `=(\S+)`).FindSubmatch(build); found != nil {
			return string(found[1])
		}
		return ""
	}
	if option("with-stream") != "dynamic" {
		return "", nil
	}
	modules := cmp.Or(option("modules-path"), "modules")
	if !filepath.IsAbs(modules) {
		modules = filepath.Join(option("prefix"), modules)
	}
	module := filepath.Join(modules, "ngx_stream_module.so")
	if _, err := os.Stat(module); err != nil {
		return "", fmt.Errorf("nginx lacks its stream module (Debian: libnginx-mod-stream): %w", err)
	}
	return fmt.Sprintf("load_module %q;", module), nil
}

// Path joins parts onto Dir.
func (n *Instance) Path(parts ...string) string { return filepath.Join(n.Dir, filepath.Join(parts...)) }

// Write puts files, such as a renderer's, into a folder under Dir.
func (n *Instance) Write(folder string, files map[string]string) error {
	err := os.MkdirAll(n.Path(folder), 0o755)
	for name, text := range files {
		err = errors.Join(err, os.WriteFile(n.Path(folder, name), []byte(text), 0o644))
	}
	return err
}

// Configure writes nginx.conf.
func (n *Instance) Configure(config Config) error {
	user := ""
	if os.Geteuid() == 0 {
		user = "user nobody " + nobodysGroup() + ";"
	}
	stream := ""
	if config.Stream != "" {
		stream = "stream {\n" + config.Stream + "\n}"
	}
	text := fmt.Sprintf(`%s
%s
pid nginx.pid;
error_log error.log info;
worker_processes %d;
worker_shutdown_timeout 30s;
%s
events { worker_connections 1000; }
http {
access_log off;
client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; scgi_temp_path temp; uwsgi_temp_path temp;
%s
include generation.conf;
}
%s
`, n.loadStream, user, max(config.Workers, 1), config.Main, config.HTTP, stream)
	return errors.Join(n.Write("", map[string]string{"nginx.conf": text}), n.nextGeneration())
}

func nobodysGroup() string {
	if groups, _ := os.ReadFile("/etc/group"); strings.Contains(string(groups), "\nnogroup:") {
		return "nogroup"
	}
	return "nobody"
}

func (n *Instance) nextGeneration() error {
	n.generation++
	return n.Write("", map[string]string{
		"generation.conf": fmt.Sprintf("server { listen unix:%s; return 200 %d; }\n", n.Path("rig.sock"), n.generation),
	})
}

// Command is the command line that runs the instance in the foreground.
func (n *Instance) Command() []string {
	return []string{n.binary, "-p", n.Dir, "-c", n.Path("nginx.conf"), "-e", "stderr", "-g", "daemon off;"}
}

// Test runs nginx -t. The error holds nginx's message.
func (n *Instance) Test() error {
	if out, err := exec.Command(n.binary, append(n.Command()[1:], "-t")...).CombinedOutput(); err != nil {
		return fmt.Errorf("nginx -t: %w: %s", err, out)
	}
	return nil
}

// Start returns once nginx answers.
func (n *Instance) Start() error {
	log, err := os.OpenFile(n.Path("error.log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	logged := len(n.Log())
	process := exec.Command(n.binary, n.Command()[1:]...)
	process.Stderr = log
	if err := process.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	n.process, n.exited = process, exited
	go func() {
		_ = process.Wait()
		close(exited)
	}()
	return n.await(logged, n.answers)
}

// Reload returns once only workers with the new configuration take connections.
// If nginx refuses it, the error holds nginx's message.
func (n *Instance) Reload() error {
	logged, old := len(n.Log()), n.Workers()
	if err := errors.Join(n.nextGeneration(), n.process.Process.Signal(syscall.SIGHUP)); err != nil {
		return err
	}
	return n.await(logged, func() bool {
		for _, pid := range old {
			title, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
			if len(title) > 0 && !strings.Contains(string(title), "shutting down") {
				return false
			}
		}
		return n.answers()
	})
}

func (n *Instance) await(logged int, done func() bool) error {
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if news := n.Log()[logged:]; strings.Contains(news, "[emerg]") || time.Now().After(deadline) {
			return fmt.Errorf("nginx did not load its configuration:\n%s", news)
		}
	}
	return nil
}

func (n *Instance) answers() bool {
	client := http.Client{Timeout: patience, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", n.Path("rig.sock"))
		},
	}}
	response, err := client.Get("http://nginx/")
	if err != nil {
		return false
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(response.Body)
	return string(body) == strconv.Itoa(n.generation)
}

// Workers returns the process IDs of the master's children.
func (n *Instance) Workers() []int {
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	var pids []int
	for _, path := range stats {
		stat, _ := os.ReadFile(path)
		var pid, parent int
		var state string
		if _, err := fmt.Sscanf(string(stat), "%d (nginx) %s %d", &pid, &state, &parent); err == nil && parent == n.process.Process.Pid {
			pids = append(pids, pid)
		}
	}
	return pids
}

// Log returns the error log so far.
func (n *Instance) Log() string {
	log, _ := os.ReadFile(n.Path("error.log"))
	return string(log)
}

// Stop ends nginx if Start started it.
func (n *Instance) Stop() {
	if n.process != nil {
		_ = n.process.Process.Signal(syscall.SIGTERM) // it may have exited already
		<-n.exited
		n.process = nil
	}
}

// Close stops nginx and removes Dir.
func (n *Instance) Close() error {
	n.Stop()
	return os.RemoveAll(n.Dir)
}
