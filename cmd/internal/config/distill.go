package config

// Distill holds the distill settings.
type Distill struct{}

func defaultDistill() Distill { return Distill{} }
