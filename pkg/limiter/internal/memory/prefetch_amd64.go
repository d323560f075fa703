package memory

// prefetch starts loading a slot and its neighbours into the cache. An ordinary
// load would not do: reading the clock waits for those, and the aim is to overlap the two.
//
//go:noescape
func prefetch(first *slot)
