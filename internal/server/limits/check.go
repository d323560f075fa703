package limits

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/weir-dev/weir/internal/server"
	"github.com/weir-dev/weir/internal/server/limits/rlswire"
	"github.com/weir-dev/weir/pkg/limiter"
	"github.com/weir-dev/weir/pkg/rules"
)

// CheckRequest is the body of POST /v1/check.
type CheckRequest struct {
	Target     string            `json:"target"`
	Attributes map[string]string `json:"attributes,omitempty"`
	Cost       *int64            `json:"cost,omitempty"`
}

// CheckResponse answers a CheckRequest, with 200 or 429.
type CheckResponse struct {
	Allowed bool `json:"allowed"`
	// Remaining is null, and Limit empty, when no limit applied.
	Remaining    *int64 `json:"remaining"`
	RetryAfterMs int64  `json:"retryAfterMs"`
	DelayMs      int64  `json:"delayMs"`
	Limit        string `json:"limit"`
	Policy       string `json:"policy,omitempty"`
	ResetMs      int64  `json:"resetMs,omitempty"`
	WouldRefuse  bool   `json:"wouldRefuse,omitempty"`
	StoreFailed  bool   `json:"storeFailed,omitempty"`
	TooCostly    bool   `json:"tooCostly,omitempty"`
}

// errUnusableCheck stands in the log for errors that quote the caller.
var errUnusableCheck = errors.New("a check could not be decided; its caller was told why")

func (s *service) check(w http.ResponseWriter, r *http.Request) {
	var body CheckRequest
	if !server.ReadJSON(w, r, &body) {
		s.host.CountBadRequest(body.Target, errUnusableCheck)
		return
	}
	reject := func(status int, cause error) {
		s.host.CountBadRequest(body.Target, errUnusableCheck)
		server.WriteError(w, status, cause)
	}
	request, cost, err := body.parse()
	if err != nil {
		reject(http.StatusBadRequest, err)
		return
	}
	target, authorized := s.host.AuthorizeHTTP(w, r, body.Target)
	if !authorized {
		return
	}
	e, err := s.enforcer(target.ID)
	if err != nil {
		reject(http.StatusNotFound, err)
		return
	}
	if err := e.checkable(request); err != nil {
		reject(http.StatusUnprocessableEntity, err)
		return
	}
	decision := e.decide(sight{layer: rules.L7}, request, cost)
	s.reportCall(target, e)
	decision.SetHeaders(w.Header())
	status := http.StatusOK
	if !decision.Allowed {
		status = http.StatusTooManyRequests
	}
	server.WriteJSON(w, status, checkResponse(&decision))
}

func refuseMethod(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Allow", http.MethodPost)
	server.WriteError(w, http.StatusMethodNotAllowed, errors.New("method: a check is a POST with a JSON body"))
}

func (c *CheckRequest) parse() (request rules.Request, cost int64, err error) {
	if c.Target == "" {
		return nil, 0, errors.New("target: required, as NAMESPACE/CONFIGMAP")
	}
	if cost = 1; c.Cost != nil {
		cost = *c.Cost
	}
	if cost < 1 {
		return nil, 0, fmt.Errorf("cost: %d is below 1", cost)
	}
	if len(c.Attributes) > rlswire.MaxAttributes {
		return nil, 0, fmt.Errorf("attributes: more than %d", rlswire.MaxAttributes)
	}
	request = make(rules.Request, 0, len(c.Attributes))
	// An object has no order, so of two spellings neither could be called the first.
	given := map[rules.Attribute]bool{}
	for name, text := range c.Attributes {
		attribute, err := rules.ParseAttribute(name)
		if err != nil {
			return nil, 0, fmt.Errorf("attributes: %w", err)
		}
		if given[attribute] {
			return nil, 0, fmt.Errorf("attributes: %s is given twice; header names have no case", attribute)
		}
		given[attribute] = true
		request = append(request, rules.Value{Attribute: attribute, Text: text})
	}
	return request, cost, nil
}

// checkable refuses to say "allowed" where that would pass over a policy.
func (e *enforcer) checkable(request rules.Request) error {
	if plane := e.set.Target.DataPlane; plane != rules.Weir && !plane.IsEnvoy() {
		return fmt.Errorf("target: %s enforces these limits itself; the check API is for data plane Weir", plane)
	}
	if policy, found := e.concurrencyPolicy(request); found {
		return fmt.Errorf("policy %s: Concurrency must know when a request ends, which only the Go library does", policy)
	}
	return nil
}

func checkResponse(d *limiter.Decision) CheckResponse {
	response := CheckResponse{
		Allowed: d.Allowed, RetryAfterMs: milliseconds(d.RetryAfter), DelayMs: milliseconds(d.Delay),
		WouldRefuse: d.WouldRefuse, StoreFailed: d.StoreFailed, TooCostly: d.TooCostly,
	}
	if d.Limit != nil {
		response.Policy, response.Limit = d.Policy.Name, d.Limit.Name
		response.Remaining, response.ResetMs = &d.Remaining, milliseconds(d.Reset)
	}
	return response
}

// milliseconds rounds up, so that a caller who waits that long is not early.
func milliseconds(d time.Duration) int64 { return (d + time.Millisecond - 1).Milliseconds() }
