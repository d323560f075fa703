package explain

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/weir-dev/weir/pkg/rules"
)

// Curl is a request as it is written for curl, with what curl cannot say.
type Curl struct {
	Method string
	// URL may lack its scheme, or be just a path.
	URL string
	// Headers are "Name: value".
	Headers []string
	Cookies []string
	Client  string
	// Attributes are "claim.sub=ann". They take the place of what the rest implies.
	Attributes []string
}

// Request returns what a data plane would see.
func (c Curl) Request() (rules.Request, error) {
	var request rules.Request
	add := func(attribute rules.Attribute, text string) {
		request = append(request, rules.Value{Attribute: attribute, Text: text})
	}
	for _, pair := range c.Attributes {
		name, text, found := strings.Cut(pair, "=")
		attribute, err := rules.ParseAttribute(name)
		if !found {
			return nil, fmt.Errorf("--attribute: write %.40s=VALUE", name)
		} else if err != nil {
			return nil, fmt.Errorf("--attribute: %w", err)
		}
		add(attribute, text)
	}
	for i, line := range c.Headers {
		name, text, found := strings.Cut(line, ":")
		if !found || name == "" || strings.ContainsAny(name, " \t") {
			return nil, fmt.Errorf("--header: number %d is not written as 'Name: value'", i+1)
		}
		if name, text = strings.ToLower(name), strings.TrimSpace(text); name == "host" {
			add(rules.Host, text)
		}
		add(rules.Attribute(string(rules.KindHeader)+name), text)
	}
	add(rules.CookieHeader, strings.Join(c.Cookies, "; "))
	if c.Client != "" && !rules.ParseClientIP(c.Client).IsValid() {
		return nil, fmt.Errorf("--client-ip: %q is not an address", c.Client)
	}
	add(rules.ClientIP, c.Client)
	if strings.ContainsAny(c.Method, "/.: ") {
		return nil, fmt.Errorf("%.40q is not a method; give one URL", c.Method)
	}
	add(rules.Method, strings.ToUpper(cmp.Or(c.Method, "GET")))
	origin, target, err := splitURL(c.URL)
	if err != nil {
		return nil, err
	}
	add(rules.Path, target)
	if origin != nil {
		add(rules.Host, origin.Host)
		add("header.host", origin.Host)
		add(rules.Port, cmp.Or(origin.Port(), map[string]string{"http": "80", "https": "443"}[origin.Scheme]))
	}
	return request, nil
}

// splitURL leaves the target as it was written, since net/url refuses some that clients send.
func splitURL(text string) (origin *url.URL, target string, err error) {
	if strings.HasPrefix(text, "/") {
		return nil, text, nil
	}
	scheme, rest, found := strings.Cut(text, "://")
	if !found || strings.ContainsAny(scheme, "/?") {
		scheme, rest = "http", text
	}
	end := strings.IndexAny(rest+"/", "/?#")
	origin, err = url.Parse(scheme + "://" + rest[:end])
	if err != nil || origin.Hostname() == "" || origin.Scheme != "http" && origin.Scheme != "https" {
		return nil, "", fmt.Errorf("the URL is not like https://shop.example/path or /path")
	}
	return origin, "/" + strings.TrimPrefix(rest[end:], "/"), nil
}
