// Package crd embeds the CustomResourceDefinitions, so that offline validation
// applies the very schema that the API server does.
package crd

import "embed"

// Files holds bases/*.yaml.
//
//go:embed bases/*.yaml
var Files embed.FS
