package room

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"html/template"

	"github.com/weir-dev/weir/pkg/rules"
)

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	pageStyle string
	//go:embed page.js
	pageScript string

	pageTemplate = template.Must(template.New("page").Parse(pageSource))
	pagePolicy   = "default-src 'none'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'self'; " +
		"style-src " + sourceHash(pageStyle) + "; script-src " + sourceHash(pageScript)
)

func sourceHash(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// quickestReload is in seconds. Without scripts, the page reloads itself.
const quickestReload = 5

type pageData struct {
	rules.RoomPage
	Status Status
	JSON   string
	// Return is empty where the page stands at the URL that was asked for.
	Return        string
	ReloadSeconds int64
	Style         template.CSS
	Script        template.JS
}

// writePage needs no other request, so a crowd costs one each.
func (v *visit) writePage(code int, status Status, returnTo string) {
	status.Ticket = ""                 // the cookie has it, out of scripts' reach
	encoded, _ := json.Marshal(status) // strings and integers cannot fail
	header := v.w.Header()
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Cache-Control", "no-store")
	header.Set("Content-Security-Policy", pagePolicy)
	v.w.WriteHeader(code)
	_ = pageTemplate.Execute(v.w, pageData{ // a visitor who has gone cannot be told
		RoomPage: v.current.rule.Page, Status: status, JSON: string(encoded), Return: returnTo,
		ReloadSeconds: max(status.retryAfterSeconds(), quickestReload),
		Style:         template.CSS(pageStyle), Script: template.JS(pageScript),
	})
}
