//go:build !amd64

package memory

func prefetch(*slot) {}
