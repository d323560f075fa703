package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/weir-dev/weir/test/bench/measure"
)

// trial is one server doing one kind of work.
type trial struct {
	server *server
	work   work
	// overHTTP uses Weir's check API.
	overHTTP bool
}

// asker makes one call, and says whether it was refused.
type asker func(caller int, request []byte) (refused bool, err error)

// round returns what runs the trial once. It fails if more than one answer in a
// hundred is not the expected one: a server that does not decide is no measure.
func (t trial) round() func() (measure.Sample, error) {
	w, ask, encode := t.work, t.server.askGRPC(t.work), t.server.protocol.request
	if t.overHTTP {
		ask, encode = t.server.askHTTP(w), checkRequest
	}
	requests := make([][]byte, w.keys)
	for key := range requests {
		requests[key] = encode(w, key)
	}
	var next, unexpected atomic.Int64
	load := measure.Load{Callers: w.callers, Calls: *scale / max(w.callers, 8), PIDs: t.server.pids, Latency: true, Call: func(caller, _ int) error {
		const stride = 7919 // a prime, so that every key has its turn, out of order
		refused, err := ask(caller, requests[int(next.Add(stride))%w.keys])
		if refused != w.refused {
			unexpected.Add(1)
		}
		return err
	}}
	everyKey := load
	everyKey.Calls = w.keys/w.callers + 1
	return func() (measure.Sample, error) {
		// Servers remember refusals, and may have forgotten while the others ran.
		// The row is about a flood that goes on.
		if w.refused {
			if _, err := everyKey.Run(); err != nil {
				return measure.Sample{}, fmt.Errorf("%s: %w", t.server.name, err)
			}
		}
		unexpected.Store(0)
		sample, err := load.Run()
		if wrong := int(unexpected.Load()); err == nil && wrong > sample.Calls/100 {
			err = fmt.Errorf("%d of %d verdicts were not the expected one", wrong, sample.Calls)
		}
		if err != nil {
			return sample, fmt.Errorf("%s, %s: %w", t.server.name, w.name(), err)
		}
		return sample, nil
	}
}

func (s *server) askGRPC(w work) asker {
	base := metadata.NewOutgoingContext(context.Background(), s.protocol.metadata)
	options := []grpc.CallOption{grpc.ForceCodec(encoded{})}
	return func(caller int, request []byte) (bool, error) {
		// Envoy sends a deadline with every call, which costs a server two timers.
		ctx, cancel := context.WithTimeout(base, patience)
		defer cancel()
		var response []byte
		err := s.conns[caller%len(s.conns)].Invoke(ctx, s.protocol.method, &request, &response, options...)
		if err != nil || s.protocol.refused == nil {
			return w.refused, err
		}
		return s.protocol.refused(response)
	}
}

func checkRequest(w work, key int) []byte {
	return fmt.Appendf(nil, `{"target":%q,"attributes":{"path":%q,%q:%q}}`, w.target().ID(), requestPath, keyAttribute(0), keyValue(0, key))
}

func (s *server) askHTTP(w work) asker {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: w.callers}, Timeout: patience}
	return func(_ int, body []byte) (bool, error) {
		request, err := http.NewRequest(http.MethodPost, "http://"+s.http+"/v1/check", bytes.NewReader(body))
		if err != nil {
			return false, err
		}
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := client.Do(request)
		if err != nil {
			return false, err
		}
		defer func() { _ = response.Body.Close() }()
		_, err = io.Copy(io.Discard, response.Body)
		return response.StatusCode != http.StatusOK, err
	}
}
