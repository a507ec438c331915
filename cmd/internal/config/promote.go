package config

// Promotion holds the promote settings.
type Promotion struct{}

func defaultPromotion() Promotion { return Promotion{} }
