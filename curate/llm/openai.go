package llm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/hashicorp/go-retryablehttp"

	"hmem-import/internal/safehttp"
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
	client.HTTPClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &openAI{opts: opts, endpoint: base.JoinPath("chat", "completions"), client: client}, nil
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

func (o *openAI) ask(ctx context.Context, instructions, input string) (string, error) {
	body, err := json.Marshal(chatRequest{
		Model:           o.opts.Model,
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
		return "", fmt.Errorf("%w: %w; is the server running?", ErrUnusable, err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes+1))
	if err != nil {
		return "", fmt.Errorf("read the answer: %w", err)
	}
	if response.StatusCode != http.StatusOK {
		return "", o.refusal(response, reply)
	}
	if len(reply) > maxAnswerBytes {
		return "", errLongAnswer
	}
	return o.content(reply)
}

func (o *openAI) refusal(response *http.Response, reply []byte) error {
	var parsed struct {
		Error struct {
			Message string `json:"message"`
		} `json:"error"`
	}
	detail := string(reply)
	if json.Unmarshal(reply, &parsed) == nil && parsed.Error.Message != "" {
		detail = parsed.Error.Message
	}
	if o.opts.APIKey != "" {
		detail = strings.ReplaceAll(detail, o.opts.APIKey, "[REDACTED]")
	}
	err := fmt.Errorf("%s answered %s: %s", o.endpoint.Redacted(), response.Status, lastLines(detail))
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return fmt.Errorf("%w: check the key: %w", ErrUnusable, err)
	case status == http.StatusNotFound, status < http.StatusBadRequest:
		return fmt.Errorf("%w: check distill.base_url and distill.model: %w", ErrUnusable, err)
	}
	return err
}

func (o *openAI) content(reply []byte) (string, error) {
	var completion struct {
		Choices []struct {
			Message      chatMessage `json:"message"`
			FinishReason string      `json:"finish_reason"`
		} `json:"choices"`
	}
	if json.Unmarshal(reply, &completion, jsontext.AllowInvalidUTF8(true)) != nil || len(completion.Choices) == 0 {
		return "", fmt.Errorf("%s did not answer with a chat completion: check distill.base_url", o.endpoint.Redacted())
	}
	choice := completion.Choices[0]
	if choice.FinishReason == "length" {
		return "", errors.New("the answer was cut off by the context window or the server's limit on output")
	}
	return choice.Message.Content, nil
}
