package config

import "time"

// Import tunes what is imported and how it is delivered.
type Import struct {
	AllLeaves   bool     `json:"all_leaves" help:"Import abandoned branches too, as --all-leaves does."`
	Subagents   bool     `json:"subagents" help:"Import subagents' threads too, as --subagents does."`
	InFlight    int      `json:"in_flight" min:"1" help:"How many documents the server works on at once."`
	Wait        Duration `json:"wait" help:"How long to wait for a document before leaving it pending."`
	PricePerM   float64  `json:"price_per_million_tokens" min:"0" help:"The price of a million input tokens to the server's model, for the estimate."`
	Currency    string   `json:"currency" help:"The symbol shown with the price."`
	ConfirmOver int      `json:"confirm_over_tokens" min:"0" help:"On a terminal, an import of more input tokens than this asks first."`
}

func defaultImport() Import {
	return Import{InFlight: 8, Wait: Duration(10 * time.Minute), Currency: "$", ConfirmOver: 500_000}
}
