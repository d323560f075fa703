package main

// The image holds this binary alone. Calendar quotas need time zones, and TLS to
// a managed store needs root certificates; the system's own win where it has them.
import (
	_ "time/tzdata"

	_ "golang.org/x/crypto/x509roots/fallback"
)
