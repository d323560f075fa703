// Package quota keeps callers inside a provider's allowance. A call is reserved
// before it is made and reported afterwards; when the allowance is spent, the
// call is not made.
//
// A Ledger does the counting: a Store in Valkey itself, or a quotahttp.Client
// through `weir serve`. A Guard, a Transport and a Batch make calls under one.
package quota

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"
)

// Defaults and bounds.
const (
	// DefaultMaxWait parts a limit that is waited out from one that is exhausted.
	DefaultMaxWait = 5 * time.Minute
	DefaultHold    = 10 * time.Second
	MaxHold        = time.Hour
)

var (
	// ErrUnavailable means that the ledger gave no answer. Make no call.
	ErrUnavailable = errors.New("the quota's server or store is unavailable")
	// ErrInvalid means that asking again will not help.
	ErrInvalid = errors.New("invalid quota request")
)

// Ledger counts the calls of one quota. It is safe for concurrent use.
type Ledger interface {
	// Reserve takes the cost from every limit, or from none. It never waits.
	Reserve(ctx context.Context, request Request) (Decision, error)
	// Report says what became of a granted call. Repeating it frees nothing twice.
	Report(ctx context.Context, report Report) (Receipt, error)
	// Usage reads one key's allowance.
	Usage(ctx context.Context, key string) (Usage, error)
}

// Call describes a call to the provider.
type Call struct {
	// Key picks an allowance, such as that of one API key. Only its hash is stored.
	Key string `json:"key,omitempty"`
	// Cost is in units. Zero means 1.
	Cost int64 `json:"cost,omitempty"`
	// ItemsLeft, with this call's own, goes into the alert. Zero means unknown.
	ItemsLeft int64 `json:"itemsLeft,omitempty"`
}

// Request asks for room for a call.
type Request struct {
	Call
	// MaxWait is the longest wait for a limit that still counts as Wait.
	MaxWait time.Duration `json:"-"`
	// Hold is how long the call counts as in flight unless it is reported; after
	// that it counts as sent. Zero means DefaultHold, or a second for a key whose
	// holds have run out and never been reported.
	Hold time.Duration `json:"-"`
}

// Outcome is the answer to a Request.
type Outcome string

// The outcomes. Only Granted charges anything.
const (
	Granted   Outcome = "granted"   // make the call now, then report it
	Wait      Outcome = "wait"      // ask again after RetryAfter
	Exhausted Outcome = "exhausted" // there is no room within MaxWait
)

// Reason says what holds a call back.
type Reason string

// The reasons.
const (
	ByLimit      Reason = "limit"       // Weir's own count
	ByProvider   Reason = "provider"    // the count in the provider's headers
	ByRetryAfter Reason = "retryAfter"  // the provider asked for a pause
	ByPacing     Reason = "minInterval" // the last call was too recent
	ByInFlight   Reason = "inFlight"    // another call is about to reveal the provider's count
)

// Decision answers a Request.
type Decision struct {
	Outcome Outcome `json:"outcome"`
	// Remaining is the units left under the tightest limit, margins aside.
	Remaining int64 `json:"remaining"`

	// Ticket identifies a granted call in its Report.
	Ticket string `json:"ticket,omitempty"`
	// ReportHeaders are the response headers that Report reads. Do not modify it.
	ReportHeaders []string `json:"reportHeaders,omitempty"`

	Reason Reason `json:"reason,omitempty"`
	// Limit names the limit without room, if the Reason has one.
	Limit string `json:"limit,omitempty"`
	// RetryAfter and ResetAt say when a call that was not granted will have room.
	RetryAfter time.Duration `json:"-"`
	ResetAt    time.Time     `json:"resetAt,omitzero"`
	// First is true for one exhausted caller in each window, across all replicas.
	First bool `json:"first,omitempty"`
}

// Explain says why a call was not granted, and until when.
func (d Decision) Explain() string {
	cause := map[Reason]string{
		ByLimit:      fmt.Sprintf("limit %s is spent", d.Limit),
		ByProvider:   fmt.Sprintf("limit %s is spent by the provider's count", d.Limit),
		ByRetryAfter: "the provider asked for a pause",
		ByPacing:     "minInterval holds the next call",
		ByInFlight:   "a call in flight holds the next",
	}[d.Reason]
	return cause + " until " + d.ResetAt.UTC().Add(time.Second-1).Format(time.RFC3339)
}

// Fate is what became of a granted call.
type Fate string

// The fates.
const (
	Sent    Fate = "sent"    // it may have reached the provider, whatever came back
	Unsent  Fate = "unsent"  // it certainly never left, and is refunded
	Running Fate = "running" // it is still in flight, for another Hold
)

// Response is what came back from the provider. The zero value is a call that
// was sent and told nothing, such as one that timed out.
type Response struct {
	// Status is the HTTP status, or zero if it is not known.
	Status int         `json:"status,omitempty"`
	Header http.Header `json:"-"`
	// ExtraCost is what the call cost beyond its reservation.
	ExtraCost int64 `json:"extraCost,omitempty"`
}

// Report settles or extends a reservation.
type Report struct {
	Ticket string `json:"ticket"`
	// Fate is Sent when empty.
	Fate Fate `json:"fate,omitempty"`
	Response
	// Hold is for Running. Zero means DefaultHold.
	Hold time.Duration `json:"-"`
}

// Receipt answers a Report.
type Receipt struct {
	// Held is false if the ticket had been settled, or its hold had run out.
	Held bool `json:"held"`
	// Refused says that the provider turned the call down for its rate limit.
	Refused bool `json:"refused,omitempty"`
	// Malformed names the headers that could not be read and were ignored.
	Malformed []string `json:"malformed,omitempty"`
}

// Usage is the state of one key's allowance.
type Usage struct {
	Limits      []LimitUsage  `json:"limits"`
	MinInterval time.Duration `json:"-"`
	// PausedUntil is set while a provider's Retry-After lasts.
	PausedUntil time.Time `json:"pausedUntil,omitzero"`
}

// LimitUsage is the state of one limit. Where the provider's count is tighter
// than Weir's, the figures are the provider's.
type LimitUsage struct {
	Name string `json:"name"`
	// Usable is the limit's units less its safety margin.
	Usable int64 `json:"usable"`
	// Used includes calls in flight.
	Used      int64 `json:"used"`
	Remaining int64 `json:"remaining"`
	// WindowMs is the length of the present window.
	WindowMs int64 `json:"windowMs"`
	// ResetAt is when units next come back. It is zero for an unused period window.
	ResetAt time.Time `json:"resetAt,omitzero"`
}
