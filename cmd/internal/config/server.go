package config

// Server holds the server settings.
type Server struct{}

func defaultServer() Server { return Server{} }
