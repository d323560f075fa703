package report

// QuotaState is what a server sees of an outbound quota.
type QuotaState struct {
	Used      int64 `json:"used"`
	Remaining int64 `json:"remaining"`
}
