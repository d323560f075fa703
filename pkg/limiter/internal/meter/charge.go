package meter

// Counter is one limit as a store knows it. It is immutable: a change of rules
// makes a new one.
type Counter struct {
	Rate
	// Target is the target's ID, without braces.
	Target string
	// Identity is what names the limit's counters within the target.
	Identity []byte
	// Group is zero for an enforced limit, and is otherwise shared by the limits of
	// one DryRun policy. A limit without room keeps its own group from being
	// charged, and if it is enforced, every group.
	Group uint32
}

// Charge asks a shared store for one counter.
type Charge struct {
	Counter *Counter
	Key     []byte
	// Crowded says that the limit already has more than maxKeys counters in use.
	Crowded bool
	// Patience is the longest delay that the caller sits out.
	Patience int64

	Verdict Verdict
	// NoSpace says that the store is too full to keep the counter. Nothing of
	// the request was charged then.
	NoSpace bool
	// Late says that only Patience made the verdict a refusal.
	Late bool
}
