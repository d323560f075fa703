package room

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	keyringVersion = 1
	secretLength   = 32
	// mostKeys bounds the work that a forged token causes.
	mostKeys = 8
	// keyNotice is how long every server gets to learn a key before any signs with it.
	keyNotice = time.Minute
	// No signature is needed for longer: passes are signed anew as they are renewed.
	keyRetirement = ticketLife + time.Hour
)

// Keyring holds the keys that sign tickets and passes. Its JSON is what the
// operator keeps in a Secret.
type Keyring struct {
	Version int `json:"version"`
	// Keys are newest first. The first whose time has come signs, and all verify.
	Keys []Key `json:"keys"`
}

// Key is one HMAC-SHA256 key.
type Key struct {
	Secret []byte    `json:"secret"`
	From   time.Time `json:"from,omitzero"`
}

func randomSecret() []byte {
	secret := make([]byte, secretLength)
	_, _ = rand.Read(secret) // it never fails
	return secret
}

// NewKeyring returns a ring with one random key.
func NewKeyring() *Keyring {
	return &Keyring{Version: keyringVersion, Keys: []Key{{Secret: randomSecret()}}}
}

// ParseKeyring reads a ring's JSON. Its errors never quote the input.
func ParseKeyring(data []byte) (*Keyring, error) {
	var ring Keyring
	switch {
	case json.Unmarshal(data, &ring) != nil:
		return nil, errors.New(`not JSON like {"version": 1, "keys": [{"secret": "BASE64"}]}`)
	case ring.Version != keyringVersion:
		return nil, fmt.Errorf("version: this program reads format %d, not %d", keyringVersion, ring.Version)
	case len(ring.Keys) == 0 || len(ring.Keys) > mostKeys:
		return nil, fmt.Errorf("keys: there are %d, not between 1 and %d", len(ring.Keys), mostKeys)
	}
	for i, key := range ring.Keys {
		if len(key.Secret) < secretLength {
			return nil, fmt.Errorf("keys[%d].secret: %d bytes are fewer than %d", i, len(key.Secret), secretLength)
		}
	}
	return &ring, nil
}

// Rotated returns the ring with a new key, which starts to sign a minute from now.
func (r *Keyring) Rotated(now time.Time) *Keyring {
	next := Key{Secret: randomSecret(), From: now.Add(keyNotice).UTC().Truncate(time.Second)}
	keys := slices.Concat([]Key{next}, r.Keys)
	return &Keyring{Version: keyringVersion, Keys: keys[:min(len(keys), mostKeys)]}
}

// Pruned returns the ring without the keys whose signatures have all expired.
func (r *Keyring) Pruned(now time.Time) *Keyring {
	settled := slices.IndexFunc(r.Keys, func(key Key) bool { return !key.From.IsZero() && now.Sub(key.From) > keyRetirement })
	if settled < 0 {
		return r
	}
	return &Keyring{Version: keyringVersion, Keys: r.Keys[:settled+1]}
}

func (r *Keyring) signing(now time.Time) []byte {
	for _, key := range r.Keys {
		if !key.From.After(now) {
			return key.Secret
		}
	}
	return r.Keys[len(r.Keys)-1].Secret
}
