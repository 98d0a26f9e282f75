// Package openai is the pal adapter for servers that speak OpenAI's chat
// completions: OpenAI itself, Ollama, llama.cpp, vLLM and gateways.
package openai

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"strings"
	"time"

	sdk "github.com/sashabaranov/go-openai"

	"github.com/b3ubot/b3u/pal"
	"github.com/b3ubot/b3u/pal/internal/wire"
)

const defaultBaseURL = "https://api.openai.com/v1"

// Options configures a Provider. No OPENAI_* variable is read.
type Options struct {
	Model         string
	BaseURL       string        // empty for OpenAI's own; usually ends in /v1
	APIKey        string        // empty to send none, which needs a BaseURL
	APIKeyEnv     string        // the variable that APIKey came from, for messages
	ContextWindow int64         // in tokens; 0 when unknown
	IdleTimeout   time.Duration // the longest silence; 0 for five minutes
}

// Provider calls a chat completions endpoint. It implements pal.Provider.
type Provider struct {
	endpoint *wire.Endpoint
	client   *sdk.Client
	window   int64
	runs     pal.Runs
}

// New checks the options and sends nothing.
func New(o Options) (*Provider, error) {
	endpoint, err := wire.NewEndpoint(wire.Settings{
		Model: o.Model, BaseURL: cmp.Or(o.BaseURL, defaultBaseURL),
		Key: o.APIKey, KeyEnv: o.APIKeyEnv, IdleTimeout: o.IdleTimeout,
	})
	if err != nil {
		return nil, err
	}
	if endpoint.Key == "" && o.BaseURL == "" {
		return nil, &pal.Error{Cause: "OpenAI's API needs a key, so nothing was sent", Fix: endpoint.KeyFix + ", or its base_url to another server"}
	}
	config := sdk.DefaultConfig(endpoint.Key)
	config.BaseURL = strings.TrimSuffix(endpoint.URL.String(), "/chat/completions")
	config.HTTPClient = dataClient{endpoint}
	return &Provider{endpoint: endpoint, client: sdk.NewClientWithConfig(config), window: o.ContextWindow}, nil
}

// Capabilities implements pal.Provider. The cost model is unknown, since the
// server may be anyone's.
func (p *Provider) Capabilities() pal.Capabilities {
	return pal.Capabilities{Streaming: true, InterleavedAbort: true, ContextWindow: p.window}
}

// Run implements pal.Provider.
func (p *Provider) Run(ctx context.Context, req pal.Request) iter.Seq2[pal.Response, error] {
	return p.runs.Stream(ctx, func(ctx context.Context, emit func(string)) (pal.Response, error) {
		params, err := p.params(req)
		if err != nil {
			return pal.Response{}, err
		}
		stream, err := p.client.CreateChatCompletionStream(ctx, params)
		if errors.Is(err, sdk.ErrChatCompletionInvalidModel) {
			return pal.Response{}, &pal.Error{
				Cause: fmt.Sprintf("%s is not a chat model, so nothing was sent", params.Model),
				Fix:   "set the provider's model to one that is",
			}
		} else if err != nil {
			return pal.Response{}, p.endpoint.Broken(err)
		}
		defer stream.Close()
		done, err := p.read(stream, emit)
		if err == nil {
			err = checkPromptWasRead(req, done.Usage)
		}
		return done, err
	})
}

// Abort implements pal.Provider.
func (p *Provider) Abort(runID string) { p.runs.Abort(runID) }

func (p *Provider) params(req pal.Request) (sdk.ChatCompletionRequest, error) {
	params := sdk.ChatCompletionRequest{Model: p.endpoint.Model, StreamOptions: &sdk.StreamOptions{IncludeUsage: true}}
	system, turns, err := wire.Turns(req)
	if system != "" {
		params.Messages = append(params.Messages, sdk.ChatCompletionMessage{Role: sdk.ChatMessageRoleSystem, Content: system})
	}
	for _, turn := range turns {
		params.Messages = append(params.Messages, sdk.ChatCompletionMessage{Role: string(turn.Role), Content: turn.Text})
	}
	p.capOutput(&params, int(min(req.Budget.MaxOutputTokens, math.MaxInt32)))
	return params, err
}

// capOutput picks the field for the limit. Ollama ignores max_completion_tokens,
// and OpenAI's reasoning models refuse max_tokens, wherever they are served from.
//
//nolint:staticcheck // max_tokens is deprecated at OpenAI only
func (p *Provider) capOutput(params *sdk.ChatCompletionRequest, limit int) {
	params.MaxTokens = limit
	host := p.endpoint.URL.Hostname()
	if strings.HasSuffix(host, ".openai.com") || strings.HasSuffix(host, ".openai.azure.com") ||
		sdk.NewReasoningValidator().Validate(*params) != nil {
		params.MaxTokens, params.MaxCompletionTokens = 0, limit
	}
}
