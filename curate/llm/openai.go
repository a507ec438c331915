package llm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/hashicorp/go-retryablehttp"

	"hmem-import/internal/safehttp"
	"hmem-import/transcripts/agent"
)

// openAI asks for nothing beyond plain chat completions, since compatible
// servers disagree about temperature, token limits and response formats.
type openAI struct {
	opts     Options
	endpoint *url.URL
	client   *retryablehttp.Client
}

func newOpenAI(opts Options) (*openAI, error) {
	// There is no default: a history goes only where the user sent it.
	base, err := url.Parse(opts.BaseURL)
	if err != nil || base.Host == "" || (base.Scheme != "http" && base.Scheme != "https") {
		return nil, errors.New("the openai extractor needs an address such as http://localhost:11434/v1: set distill.base_url or OPENAI_BASE_URL")
	}
	base.Path = strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/chat/completions")
	if base.Path == "" {
		base.Path = "/v1"
	}
	client := safehttp.NewClient()
	client.RetryMax = 2
	client.CheckRetry = func(ctx context.Context, response *http.Response, err error) (bool, error) {
		if response != nil && (response.StatusCode == http.StatusTooManyRequests || retryAfter(response.Header) > 0) {
			return false, nil // the caller pauses all of its calls
		}
		return retryablehttp.DefaultRetryPolicy(ctx, response, err)
	}
	client.HTTPClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &openAI{opts: opts, endpoint: base.JoinPath("chat", "completions"), client: client}, nil
}

func (o *openAI) Provider() (agent.Provider, error) {
	return agent.ServerAt(o.opts.BaseURL, o.opts.Model), nil
}

type chatMessage struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

type chatRequest struct {
	Model           string        `json:"model,omitempty"`
	Messages        []chatMessage `json:"messages"`
	ReasoningEffort string        `json:"reasoning_effort,omitempty"`
}

func (o *openAI) Ask(ctx context.Context, to agent.Provider, instructions, input string) (string, error) {
	body, err := json.Marshal(chatRequest{
		Model:           to.Model,
		Messages:        []chatMessage{{"system", instructions}, {"user", input}},
		ReasoningEffort: o.opts.Thinking,
	})
	if err != nil {
		return "", err
	}
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodPost, o.endpoint.String(), body)
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	if o.opts.APIKey != "" {
		request.Header.Set("Authorization", "Bearer "+o.opts.APIKey)
	}
	response, err := o.client.Do(request)
	if response == nil {
		if failed, ok := errors.AsType[*url.Error](err); ok {
			err = failed.Err // without the address, whose query may hold a key
		}
		return "", fmt.Errorf("%w: %s: %w; is the server running?", agent.ErrUnusable, to.Address, err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, agent.MaxAnswerBytes+1))
	if err != nil {
		return "", fmt.Errorf("read the answer: %w", err)
	}
	if len(reply) > agent.MaxAnswerBytes {
		return "", agent.ErrLongAnswer
	}
	if o.opts.APIKey != "" && (response.StatusCode != http.StatusOK || bytes.Contains(reply, []byte(`"error"`))) {
		reply = bytes.ReplaceAll(reply, []byte(o.opts.APIKey), []byte("[REDACTED]"))
	}
	if err := failureIn(response, reply, to.Address); err != nil {
		return "", err
	}
	return answerIn(reply, instructions+input, to.Address)
}

// failureIn returns what a reply reports as having gone wrong. OpenRouter does so under status 200 too.
func failureIn(response *http.Response, reply []byte, server string) error {
	type report struct {
		Error   any      `json:"error"`
		Choices []report `json:"choices"`
	}
	reports := make([]report, 1)
	if json.Unmarshal(reply, &reports[0], jsontext.AllowInvalidUTF8(true)) != nil {
		_ = json.Unmarshal(reply, &reports) // Gemini's is in a list; any other body is shown as it is
	}
	var reported any
	for _, r := range reports {
		for _, part := range append(r.Choices, r) {
			if part.Error != nil {
				reported = part.Error
			}
		}
	}
	status, detail := response.StatusCode, string(reply)
	if status == http.StatusOK && reported == nil {
		return nil
	}
	if fields, ok := reported.(map[string]any); ok && fields["message"] != nil {
		detail = fmt.Sprint(fields["message"])
		if name, ok := fields["code"].(string); ok {
			detail += " (" + name + ")"
		} else if code, ok := fields["code"].(float64); ok && status == http.StatusOK {
			status = int(code)
		}
	}
	// Words are kept whole, because the caller can only redact a secret that is not cut.
	words := strings.Fields(detail)
	err := fmt.Errorf("%s answered %s: %s", server, response.Status, strings.Join(words[:min(len(words), 200)], " "))
	if response.StatusCode/100 == 3 || status == http.StatusNotFound {
		return fmt.Errorf("%w: check distill.base_url and distill.model: %w", agent.ErrUnusable, err)
	}
	wait := retryAfter(response.Header)
	if wait > 0 && status >= http.StatusInternalServerError {
		status = http.StatusTooManyRequests
	}
	classified := agent.Classify(status, err)
	if _, limited := errors.AsType[*agent.RateLimitError](classified); limited && wait > 0 {
		return fmt.Errorf("%w: %w", &agent.RateLimitError{Wait: wait}, err)
	}
	return classified
}

// retryAfter returns the pause that a reply asks for, or 0.
func retryAfter(header http.Header) time.Duration {
	if wait, err := time.ParseDuration(header.Get("Retry-After-Ms") + "ms"); err == nil && wait > 0 {
		return wait
	}
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(0, time.Until(at))
	}
	wait, _ := time.ParseDuration(header.Get("Retry-After") + "s")
	return max(0, wait)
}

func answerIn(reply []byte, prompt, server string) (string, error) {
	var completion struct {
		Choices []struct {
			Message struct {
				Content any    `json:"content"`
				Refusal string `json:"refusal"`
			} `json:"message"`
			FinishReason string `json:"finish_reason"`
		} `json:"choices"`
		Usage struct {
			PromptTokens int `json:"prompt_tokens"`
		} `json:"usage"`
	}
	if json.Unmarshal(reply, &completion, jsontext.AllowInvalidUTF8(true)) != nil || len(completion.Choices) == 0 {
		return "", fmt.Errorf("%s did not answer with a chat completion: check distill.base_url", server)
	}
	choice := completion.Choices[0]
	if choice.Message.Refusal != "" {
		return "", fmt.Errorf("%w: %s", agent.ErrRefused, agent.LastLines(choice.Message.Refusal))
	}
	text, _ := choice.Message.Content.(string)
	// Mistral's reasoning models answer in parts.
	parts, _ := choice.Message.Content.([]any)
	for _, part := range parts {
		if fields, _ := part.(map[string]any); fields["type"] == "text" {
			piece, _ := fields["text"].(string)
			text += piece
		}
	}
	return text, cmp.Or(agent.CheckFinish(choice.FinishReason), agent.CheckPromptRead(prompt, completion.Usage.PromptTokens))
}
