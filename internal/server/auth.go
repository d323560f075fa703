package server

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/weir-dev/weir/internal/output"
	"github.com/weir-dev/weir/internal/server/targets"
)

const (
	authorizationHeader = "authorization"
	// startupWait is how long a call waits for the first rules to load.
	startupWait = time.Second
)

// AuthorizeHTTP returns the target if the request's token is good for it, and
// otherwise answers the request.
func (h *Host) AuthorizeHTTP(w http.ResponseWriter, r *http.Request, id string) (*targets.Target, bool) {
	target, refusal := h.authorize(id, tokenIn(r.Header.Values))
	if refusal == nil {
		return target, true
	}
	if refusal.httpStatus == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	WriteError(w, refusal.httpStatus, refusal.explain(id))
	return nil, false
}

// AuthorizeGRPC returns the target if the call's token is good for it, and
// otherwise the status to answer with.
func (h *Host) AuthorizeGRPC(ctx context.Context, id string) (*targets.Target, error) {
	token := tokenIn(func(name string) []string { return metadata.ValueFromIncomingContext(ctx, name) })
	target, refusal := h.authorize(id, token)
	if refusal != nil {
		return nil, status.Error(refusal.grpcCode, refusal.explain(id).Error())
	}
	return target, nil
}

// CountBadRequest records a call that could not be understood. Envoy drops the
// error's text, so it is logged too, and must hold no value from the request.
func (h *Host) CountBadRequest(id string, cause error) {
	h.rejected.count(h.rejected.badRequest, id, cause.Error())
}

// tokenIn prefers x-weir-token, since a proxy may also pass on its own client's
// Authorization header.
func tokenIn(header func(name string) []string) string {
	if values := header(output.TokenHeader); len(values) > 0 {
		return values[0]
	}
	if values := header(authorizationHeader); len(values) > 0 {
		if scheme, token, _ := strings.Cut(values[0], " "); strings.EqualFold(scheme, "Bearer") {
			return strings.TrimSpace(token)
		}
	}
	return ""
}

func (h *Host) authorize(id, token string) (*targets.Target, *rejection) {
	target := h.Targets.Get(id)
	refusal := h.rejected.unknownTarget
	if target == nil {
		select {
		case <-h.loaded:
			target = h.Targets.Get(id)
		case <-time.After(startupWait):
			refusal = h.rejected.starting
		}
	}
	if target != nil {
		if target.Admits(token) {
			return target, nil
		}
		refusal = h.rejected.badToken
	}
	h.rejected.count(refusal, id, refusal.cause)
	return nil, refusal
}

// rejections make sure that a call that gets no decision leaves a trace: a
// proxy that fails open would otherwise be unlimited without anyone knowing.
type rejections struct {
	log                                           *slog.Logger
	starting, unknownTarget, badToken, badRequest *rejection
}

type rejection struct {
	cause      string
	httpStatus int
	grpcCode   codes.Code
	counter    prometheus.Counter
	logged     rate.Sometimes
}

func newRejections(metrics prometheus.Registerer, log *slog.Logger) *rejections {
	counters := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "weir_rejected_calls_total",
		Help: "Calls that got an error in place of a decision.",
	}, []string{"reason"})
	metrics.MustRegister(counters)
	reason := func(label, cause string, httpStatus int, grpcCode codes.Code) *rejection {
		return &rejection{cause, httpStatus, grpcCode, counters.WithLabelValues(label), rate.Sometimes{First: 5, Interval: 10 * time.Second}}
	}
	return &rejections{
		log:      log,
		starting: reason("starting", "the server has not read its rules yet", http.StatusServiceUnavailable, codes.Unavailable),
		unknownTarget: reason("unknown_target", "no rules are loaded under that name; a target is NAMESPACE/CONFIGMAP",
			http.StatusNotFound, codes.NotFound),
		badToken: reason("bad_token", "the token is missing or wrong; send the key token of the target's ConfigMap",
			http.StatusUnauthorized, codes.Unauthenticated),
		badRequest: reason("bad_request", "", http.StatusBadRequest, codes.InvalidArgument),
	}
}

func (r *rejections) count(reason *rejection, id, cause string) {
	reason.counter.Inc()
	reason.logged.Do(func() { r.log.Warn("call rejected", "target", printableID(id), "cause", cause) })
}

func (r *rejection) explain(id string) error {
	return fmt.Errorf("target %s: %s", printableID(id), r.cause)
}

var idSyntax = regexp.MustCompile(`^[a-z0-9-]{1,63}/[a-z0-9.-]{1,253}$`)

// printableID hides text that is no ID: a caller with its arguments mixed up
// may have sent a token or a key in its place.
func printableID(id string) string {
	if idSyntax.MatchString(id) {
		return id
	}
	return "(malformed)"
}
