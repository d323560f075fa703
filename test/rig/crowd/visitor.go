package crowd

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"time"

	"github.com/weir-dev/weir/pkg/room"
)

// transport is shared, so that a crowd needs few connections.
var transport = &http.Transport{MaxIdleConnsPerHost: 64, MaxConnsPerHost: 64}

// Visitor is an HTTP client with cookies of its own. It follows no redirect.
type Visitor struct {
	// Site is a URL without a path. Cookies go to every port of its host.
	Site   string
	client http.Client
}

// NewVisitor returns somebody who has never been to the site.
func NewVisitor(site string) *Visitor {
	jar, _ := cookiejar.New(nil) // it never fails
	return &Visitor{Site: site, client: http.Client{
		Jar: jar, Transport: transport, Timeout: time.Minute,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Reply is an answer. Its Status is empty unless it is a room's JSON.
type Reply struct {
	Code   int
	Header http.Header
	Body   string
	room.Status
}

// Send makes a request. Headers are written "Name: value".
func (v *Visitor) Send(method, target string, body io.Reader, headers ...string) (Reply, error) {
	request, err := http.NewRequest(method, v.Site+target, body)
	if err != nil {
		return Reply{}, err
	}
	for _, line := range headers {
		name, value, _ := strings.Cut(line, ": ")
		request.Header.Add(name, value)
	}
	response, err := v.client.Do(request)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	reply := Reply{Code: response.StatusCode, Header: response.Header, Body: string(text)}
	if err == nil && response.Header.Get("Content-Type") == "application/json" {
		err = json.Unmarshal(text, &reply.Status)
	}
	return reply, err
}

// Get is Send without a body. Asked to come back for a place, it does so at once.
func (v *Visitor) Get(target string, headers ...string) (Reply, error) {
	if reply, err := v.Send(http.MethodGet, target, nil, headers...); reply.State != room.Joining {
		return reply, err
	}
	return v.Send(http.MethodGet, target, nil, headers...)
}

// Queue repeats a request, as often as it is told to, until it is let through.
// It returns each refusal on the way.
func (v *Visitor) Queue(ctx context.Context, target string) (refusals []room.Status, err error) {
	for {
		reply, err := v.Get(target)
		switch {
		case err != nil || reply.Code == http.StatusOK:
			return refusals, err
		case reply.Code != http.StatusTooManyRequests:
			return refusals, fmt.Errorf("GET %s: status %d: %s", target, reply.Code, reply.Body)
		}
		refusals = append(refusals, reply.Status)
		select {
		case <-ctx.Done():
			return refusals, ctx.Err()
		case <-time.After(time.Duration(reply.RetryAfterMs) * time.Millisecond):
		}
	}
}
