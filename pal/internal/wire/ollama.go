package wire

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/b3ubot/b3u/pal"
)

const ollamaFix = "raise OLLAMA_CONTEXT_LENGTH, or send fewer files"

// apiRoute is what may follow a server's root in a base URL.
var apiRoute = regexp.MustCompile(`(/v1)?(/chat/completions|/responses)?$`)

// Loaded lists the models that Ollama has in memory, with the context of each.
// Any other server has none.
func (e *Endpoint) Loaded(ctx context.Context) (models []pal.Model) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	var loaded struct {
		Models []struct {
			Name   string
			Window int64 `json:"context_length"`
		}
	}
	_ = e.Get(ctx, apiRoute.ReplaceAllString(e.URL.String(), "")+"/api/ps", &loaded)
	for _, m := range loaded.Models {
		models = append(models, pal.Model{Name: m.Name, ContextWindow: m.Window})
	}
	return models
}

// askWindow returns the context of the model that has just answered, or 0.
// Models with the same weights are loaded once, under the name of the first.
func (e *Endpoint) askWindow(ctx context.Context) int64 {
	loaded := e.Loaded(ctx)
	for _, m := range loaded {
		named := strings.EqualFold(m.Name, e.Model) || strings.EqualFold(m.Name, e.Model+":latest")
		if named || len(loaded) == 1 && !strings.HasSuffix(e.Model, "cloud") {
			return m.ContextWindow
		}
	}
	return 0
}

// Window is the smaller of the configured context and the one that the server
// has reported, or 0 if neither is known.
func (e *Endpoint) Window(configured int64) int64 {
	if served := e.served.Load(); served > 0 && (configured == 0 || served < configured) {
		return served
	}
	return configured
}

// CheckPrompt refuses a reply to a prompt that the server cut without saying so.
//
// Ollama cuts a long message, and drops the first ones of a long conversation.
// So a server that may be Ollama is asked for its context, within which the
// Client then keeps requests. isOllama says that the reply named it.
func (e *Endpoint) CheckPrompt(ctx context.Context, req pal.Request, usage pal.Usage, configured int64, isOllama bool) error {
	read := usage.TokensIn
	fullWindow := read >= smallestWindow && (read%1024 == 0 || read%1000 == 0)
	if e.served.Load() == 0 && (isOllama || fullWindow || e.URL.Port() == "11434") {
		window := e.askWindow(ctx)
		e.served.Store(window)
		hasTurns := len(req.Turns) > 0 || slices.ContainsFunc(req.Context, func(entry pal.Entry) bool { return entry.Role == pal.Assistant })
		if size := req.EstimateTokens(); hasTurns && e.Window(configured) != configured && size*4/3 > window {
			return &pal.Error{
				Cause:           fmt.Sprintf("a conversation of about %d tokens may not have fitted Ollama's context of %d, so its reply was dropped", size, window),
				Fix:             ollamaFix,
				ContextExceeded: true,
			}
		}
	}
	window := e.served.Load()
	err := checkCount(req, usage, window)
	if err == nil && window > 0 && read+usage.TokensOut > window { // it made room by forgetting the prompt
		return &pal.Error{
			Cause:           fmt.Sprintf("the prompt and the reply, of %d and %d tokens, outgrew Ollama's context of %d, so the reply was dropped", read, usage.TokensOut, window),
			Fix:             ollamaFix,
			ContextExceeded: true,
		}
	}
	return err
}
