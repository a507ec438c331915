package config

// Hook holds the hook settings.
type Hook struct{}

func defaultHook() Hook { return Hook{} }
