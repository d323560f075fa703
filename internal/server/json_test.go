package server_test

import (
	"net/http"
	"net/http/httptest"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/weir-dev/weir/internal/server"
)

var _ = Describe("ReadJSON", func() {
	It("names a field as the caller wrote it", func() {
		type Call struct {
			Cost int64 `json:"cost"`
		}
		response, request := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/", strings.NewReader(`{"cost": 1.5}`))
		Expect(server.ReadJSON(response, request, &struct{ Call }{})).To(BeFalse())
		Expect(response.Body).To(MatchJSON(`{"error": "cost: got a JSON number 1.5, want a whole number"}`))
	})
})
