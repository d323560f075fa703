package server

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"regexp"

	strictjson "sigs.k8s.io/json"
)

// MaxRequestBytes bounds an HTTP body and a gRPC message. It is four times the
// headers that Envoy accepts by default: Envoy lets a request through when the
// call about it fails, so a client must not be able to make that call too large.
const MaxRequestBytes = 256 << 10

// embeddedStruct is a Go name, which encoding/json puts in a field's path.
var embeddedStruct = regexp.MustCompile(`\b[A-Z]\w*\.`)

// ReadJSON decodes a request's body, refusing unknown and repeated fields. If it
// cannot, it answers the request and returns false.
func ReadJSON[T any](w http.ResponseWriter, r *http.Request, into *T) bool {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxRequestBytes))
	if err == nil {
		if err = decodeStrictly(bytes.TrimPrefix(body, []byte("\ufeff")), into); err == nil {
			return true
		}
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		WriteError(w, http.StatusRequestEntityTooLarge, fmt.Errorf("body: larger than %d bytes", MaxRequestBytes))
		return false
	}
	if mismatch, found := errors.AsType[*json.UnmarshalTypeError](err); found {
		field := cmp.Or(embeddedStruct.ReplaceAllString(mismatch.Field, ""), "body")
		WriteError(w, http.StatusBadRequest, fmt.Errorf("%s: got a JSON %s, want %s", field, mismatch.Value, inJSON(mismatch.Type)))
		return false
	}
	WriteError(w, http.StatusBadRequest, fmt.Errorf("body: not the expected JSON object: %.200s", err.Error()))
	return false
}

// decodeStrictly guesses nothing: were "cost" and "Cost" both taken, or the last
// of two, a limit could be charged for another request than the caller meant.
func decodeStrictly[T any](body []byte, into *T) error {
	if len(bytes.TrimSpace(body)) == 0 {
		return errors.New("it is empty")
	}
	faults, err := strictjson.UnmarshalStrict(body, into)
	if len(faults) > 0 {
		return faults[0]
	}
	return err
}

// inJSON names a Go type for a caller in another language.
func inJSON(t reflect.Type) string {
	switch zero := reflect.Zero(t); {
	case zero.CanInt(), zero.CanUint():
		return "a whole number"
	case zero.CanFloat():
		return "a number"
	case t.Kind() == reflect.String:
		return "a string"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.Slice:
		return "an array"
	default:
		return "an object"
	}
}

// WriteJSON answers a request.
func WriteJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // a caller that has gone cannot be told
}

// WriteError answers a request with {"error": "..."}.
func WriteError(w http.ResponseWriter, status int, cause error) {
	WriteJSON(w, status, struct {
		Error string `json:"error"`
	}{cause.Error()})
}
