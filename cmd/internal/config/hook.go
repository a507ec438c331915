package config

// Hook says what happens when an agent quits. Only the user's file can make it spend.
type Hook struct {
	Import      bool `json:"import" help:"Also import each session into Hindsight when its agent quits."`
	DailyTokens int  `json:"daily_tokens" min:"0" help:"The most tokens that the hook spends in a day, on its model and on imports; 0 allows none."`
	Notice      bool `json:"notice" project:"allow" help:"Say in one line, when an agent starts, how many candidates wait."`
}

func defaultHook() Hook { return Hook{DailyTokens: 200_000, Notice: true} }
