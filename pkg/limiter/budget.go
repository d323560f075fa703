package limiter

import "github.com/weir-dev/weir/pkg/limiter/internal/memory"

// Budget bounds the memory of the counters of many limiters together, whatever
// their maxKeys. A limit that may not grow acts as if it had reached maxKeys,
// and its sliding windows keep coarser times. Both err only toward refusing.
type Budget = memory.Budget

// NewBudget returns a Budget of about so many bytes, of which the targets of
// one namespace get at most about half.
func NewBudget(bytes int64) *Budget { return memory.NewBudget(bytes) }

// WithBudget keeps the counters in memory within a Budget.
func WithBudget(budget *Budget) Option { return func(l *Limiter) { l.budget = budget } }

// Sweep frees the counters that are no longer in use. Call it now and then while
// a Budget is Pressed, so that a limit that has gone quiet leaves room for others.
func (l *Limiter) Sweep() {
	for _, limit := range l.plan.Load().limits {
		limit.table.Sweep(l.now())
	}
}
