package envoy

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/weir-dev/weir/pkg/rules"
	"github.com/weir-dev/weir/test/conformance"
	"github.com/weir-dev/weir/test/rig"
)

const (
	jwtHeader = "x-test-jwt"
	// jwtKey is in base64url, as a JWKS holds it.
	jwtKey = "dGhlLWVudm95LXJpZy1zaWducy13aXRoLXRoaXMta2V5"
)

// process is a real Envoy.
type process struct {
	binary  string
	site    site
	session *gexec.Session
}

func startProcess(binary string, set *rules.Set, at site) *process {
	p := &process{binary: binary, site: at}
	p.Update(set)
	return p
}

// Update restarts Envoy, which leaves the same counts as a reload of every
// slot, and is over at a known moment.
func (p *process) Update(set *rules.Set) {
	if p.session != nil {
		p.session.Kill().Wait(patience)
	}
	path := filepath.Join(p.site.dir, "bootstrap.json")
	gomega.Expect(os.WriteFile(path, rig.Must(protojson.Marshal(p.site.configure(set))), 0o600)).To(gomega.Succeed())
	p.session = rig.Start(exec.Command(p.binary, "--config-path", path, "--concurrency", "2", "--disable-hot-restart"))
	gomega.Eventually(p.session.Err, patience).Should(gbytes.Say("all dependencies initialized. starting workers"))
	gomega.Expect(string(p.session.Err.Contents())).NotTo(gomega.ContainSubstring("update rejected"))
}

// Send implements conformance.Instance.
func (p *process) Send(r conformance.Request) (conformance.Answer, error) {
	if len(r.Claims) > 0 {
		claims, err := json.Marshal(r.Claims)
		if err != nil {
			return conformance.Answer{}, err
		}
		r.Headers = append(slices.Clip(r.Headers), conformance.Header{Name: jwtHeader, Value: signed(claims)})
	}
	return conformance.Exchange(r)
}

func signed(claims []byte) string {
	encoding := base64.RawURLEncoding
	token := encoding.EncodeToString([]byte(`{"alg":"HS256","typ":"JWT"}`)) + "." + encoding.EncodeToString(claims)
	mac := hmac.New(sha256.New, rig.Must(encoding.DecodeString(jwtKey)))
	mac.Write([]byte(token))
	return token + "." + encoding.EncodeToString(mac.Sum(nil))
}
