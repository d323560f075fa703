// Package serve runs the real `weir serve` on loopback for one spec.
package serve

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/weir-dev/weir/internal/output"
	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/test/rig"
)

const (
	patience = time.Minute
	polling  = 10 * time.Millisecond
)

// Options say how a server differs from one on the memory store.
type Options struct {
	// Store is "memory" if empty.
	Store string
	// Token, if set, guards every target that Start and Write are given.
	Token string
	// Kubeconfig makes the server watch that cluster in place of a folder.
	Kubeconfig string
	// Args come last, so they override the rig's own flags.
	Args []string
	Env  []string
}

// Server is a running `weir serve`.
type Server struct {
	// HTTP is a URL without a path, and GRPC is HOST:PORT.
	HTTP, GRPC string
	// Rules is the folder that the server reads.
	Rules   string
	Session *gexec.Session

	token  string
	client *http.Client
}

var readyLine = regexp.MustCompile(`msg=ready http=(\S+) grpc=(\S+)`)

// Start returns once the server is ready to decide for the sets' targets. It
// stops when the spec or container ends.
func Start(options Options, sets ...*rules.Set) *Server {
	ginkgo.GinkgoHelper()
	s := &Server{Rules: ginkgo.GinkgoT().TempDir(), token: options.Token}
	s.client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}, Timeout: patience}
	ginkgo.DeferCleanup(s.client.CloseIdleConnections)
	for _, set := range sets {
		s.write(set)
	}
	source := "--rules=" + s.Rules
	if options.Kubeconfig != "" {
		source = "--kubeconfig=" + options.Kubeconfig
	}
	command := exec.Command(rig.Weir(), append([]string{"serve", source, "--http=127.0.0.1:0", "--grpc=127.0.0.1:0"}, options.Args...)...)
	command.Env = append(append(os.Environ(), "WEIR_STORE="+cmp.Or(options.Store, "memory")), options.Env...)
	s.Session = rig.Start(command)
	s.await(readyLine.MatchString)
	addresses := readyLine.FindStringSubmatch(s.Log())
	s.HTTP, s.GRPC = "http://"+addresses[1], addresses[2]
	return s
}

// Write replaces or adds a target's rules, and returns once they are in force.
func (s *Server) Write(set *rules.Set) {
	ginkgo.GinkgoHelper()
	loaded := fmt.Sprintf(`msg="rules loaded" target=%s `, set.Target.ID())
	before := strings.Count(s.Log(), loaded)
	if s.write(set) {
		s.await(func(log string) bool { return strings.Count(log, loaded) > before })
	}
}

func (s *Server) write(set *rules.Set) (changed bool) {
	ginkgo.GinkgoHelper()
	versioned := *set
	versioned.Version = rules.FormatVersion
	data, err := versioned.Marshal()
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	if s.token != "" {
		s.WriteFile(set.Target.ID(), output.TokenKey, []byte(s.token))
	}
	last, _ := os.ReadFile(filepath.Join(s.Rules, set.Target.ID(), rules.FileName)) // absent for a new target
	s.WriteFile(set.Target.ID(), rules.FileName, data)
	return !bytes.Equal(last, data)
}

// WriteFile replaces one of a target's files in a single step. It does not wait
// for the server to notice.
func (s *Server) WriteFile(id, name string, data []byte) {
	ginkgo.GinkgoHelper()
	path := filepath.Join(s.Rules, id, name)
	gomega.Expect(os.MkdirAll(filepath.Dir(path), 0o700)).To(gomega.Succeed())
	gomega.Expect(os.WriteFile(path+".new", data, 0o600)).To(gomega.Succeed())
	gomega.Expect(os.Rename(path+".new", path)).To(gomega.Succeed())
}

// Log returns all that the server has logged.
func (s *Server) Log() string { return string(s.Session.Err.Contents()) }

// Metrics returns the text of /metrics.
func (s *Server) Metrics() string {
	ginkgo.GinkgoHelper()
	response, err := http.Get(s.HTTP + "/metrics")
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	defer func() { _ = response.Body.Close() }()
	var text bytes.Buffer
	gomega.Expect(text.ReadFrom(response.Body)).Error().NotTo(gomega.HaveOccurred())
	return text.String()
}

func (s *Server) await(logged func(log string) bool) {
	ginkgo.GinkgoHelper()
	gomega.Eventually(func() (string, error) {
		if s.Session.ExitCode() != -1 {
			return "", gomega.StopTrying("weir serve exited: " + s.Log())
		}
		return s.Log(), nil
	}, patience, polling).Should(gomega.Satisfy(logged))
}
