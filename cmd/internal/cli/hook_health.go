package cli

import "hmem-import/cmd/internal/hooks"

// hookHealth is what status and doctor say of the hook. It writes nothing.
func (a *env) hookHealth() (hooks.Health, error) {
	state, err := hookState()
	if err != nil {
		return hooks.Health{}, err
	}
	current, err := a.Project()
	if err != nil {
		return hooks.Health{}, err
	}
	settings, err := a.Settings()
	if err != nil {
		return hooks.Health{}, err
	}
	return state.Health(current.Checkout, settings.Hook.DailyTokens), nil
}
