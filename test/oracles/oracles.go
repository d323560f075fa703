// Package oracles hands Weir's output to the code of the projects that consume
// it. Each is a module of its own, and runs the weir binary rather than
// importing it, so that none of their dependencies meet.
package oracles

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
)

// Path joins parts onto the repository's root.
func Path(parts ...string) string {
	_, thisFile, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(thisFile), "..", "..", filepath.Join(parts...))
}

var build = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-C", Path(), "-ldflags=-s -w", "-o", Path("bin", "weir"), "./cmd/weir").CombinedOutput()
})

// Fixtures joins files of testdata, with their targets on one data plane.
func Fixtures(dataPlane string, names ...string) string {
	ginkgo.GinkgoHelper()
	var documents []string
	for _, name := range names {
		text, err := os.ReadFile(Path("test", "oracles", "testdata", name+".yaml"))
		gomega.Expect(err).NotTo(gomega.HaveOccurred())
		documents = append(documents, strings.ReplaceAll(string(text), "DATA_PLANE", dataPlane))
	}
	return strings.Join(documents, "---\n")
}

// Render returns the objects of one kind that `weir render` prints, as JSON.
func Render(manifests, kind string, flags ...string) (objects []string) {
	ginkgo.GinkgoHelper()
	log, err := build()
	gomega.Expect(err).NotTo(gomega.HaveOccurred(), string(log))
	render := exec.Command(Path("bin", "weir"), append([]string{"render", "-f", "-", "-o", "json"}, flags...)...)
	render.Stdin, render.Stderr = strings.NewReader(manifests), ginkgo.GinkgoWriter
	out, err := render.Output()
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	var list struct{ Items []json.RawMessage }
	gomega.Expect(json.Unmarshal(out, &list)).To(gomega.Succeed())
	for _, item := range list.Items {
		var object struct{ Kind string }
		gomega.Expect(json.Unmarshal(item, &object)).To(gomega.Succeed())
		if object.Kind == kind {
			objects = append(objects, string(item))
		}
	}
	gomega.Expect(objects).NotTo(gomega.BeEmpty())
	return objects
}

// HTTPFilters are the filters that the fixture http needs, in order.
var HTTPFilters = []string{"weir-dry-run.edge", "weir-local.edge", "weir-global.edge", "weir-deny.edge", "envoy.filters.http.router"}
