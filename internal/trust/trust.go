// Package trust reads the CA that callers of `weir serve` check its certificate against.
package trust

import (
	"bytes"
	"fmt"
	"os"

	"k8s.io/client-go/util/cert"
)

// mostBytes keeps a system's whole bundle from being copied into every target's 1 MiB.
const mostBytes = 64 << 10

// Read returns a PEM file's certificates and nothing else of it, since the
// result is handed to every namespace and the file may also hold a key.
func Read(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	certificates, err := cert.ParseCertsPEM(bytes.TrimPrefix(data, []byte("\ufeff")))
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	if data, err = cert.EncodeCertificates(certificates...); len(data) > mostBytes {
		return "", fmt.Errorf("%s: its certificates pass %d KiB; keep only the server's CA", path, mostBytes>>10)
	}
	return string(data), err
}
