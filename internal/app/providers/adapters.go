package providers

import (
	"fmt"
	"net/http"
	"os/exec"

	"github.com/b3ubot/b3u/internal/app/config"
	"github.com/b3ubot/b3u/pal"
	"github.com/b3ubot/b3u/pal/anthropic"
	"github.com/b3ubot/b3u/pal/claudecode"
	"github.com/b3ubot/b3u/pal/command"
	"github.com/b3ubot/b3u/pal/human"
	"github.com/b3ubot/b3u/pal/mock"
	"github.com/b3ubot/b3u/pal/openai"
	"github.com/b3ubot/b3u/pal/replay"
)

// adapter builds what def describes. A mock gets its fixtures later, from a workspace.
func (s *Set) adapter(def config.Provider) (pal.Provider, error) {
	key := apiKey(def.APIKeyEnv)
	if def.APIKeyEnv != "" && key == "" {
		return nil, &pal.Error{
			Cause: fmt.Sprintf("the variable %s, which should hold its key, is not set", def.APIKeyEnv),
			Fix:   fmt.Sprintf("run `export %s=KEY`, or correct api_key_env", def.APIKeyEnv),
		}
	}
	headers, err := expandHeaders(def)
	if err != nil {
		return nil, err
	}
	switch def.Type {
	case config.TypeAnthropic:
		return anthropic.New(anthropic.Options{
			Model: def.Model, BaseURL: def.BaseURL, APIKey: key, APIKeyEnv: def.APIKeyEnv,
			ContextWindow: def.ContextWindow, IdleTimeout: def.IdleTimeout,
			Effort: def.Effort, Headers: &headers, ExtraBody: def.ExtraBody,
		})
	case config.TypeOpenAI:
		return openai.New(openai.Options{
			Model: def.Model, BaseURL: def.BaseURL, APIKey: key, APIKeyEnv: def.APIKeyEnv,
			ContextWindow: def.ContextWindow, IdleTimeout: def.IdleTimeout,
			Effort: def.Effort, Headers: &headers, ExtraBody: def.ExtraBody, Responses: def.API == config.APIResponses,
		})
	case config.TypeClaudeCode:
		return claudecode.New(claudecode.Options{
			Command: def.Command, Model: def.Model, BaseURL: def.BaseURL, APIKey: key, APIKeyEnv: def.APIKeyEnv,
			ContextWindow: def.ContextWindow, IdleTimeout: def.IdleTimeout, Effort: def.Effort,
		})
	case config.TypeCommand:
		if _, err := exec.LookPath(def.Command[0]); err != nil {
			return nil, &pal.Error{Cause: "its program cannot be run: " + err.Error(), Fix: "install it, or correct the provider's command"}
		}
		return command.New(command.Options{Argv: def.Command, Dir: def.Dir, APIKeyEnv: def.APIKeyEnv}), nil
	case config.TypeHuman:
		t := s.options.Terminal
		if t == nil {
			return nil, &pal.Error{Cause: "there is no terminal to paste a reply into", Fix: "run b3u in a terminal, or choose another --provider"}
		}
		return human.New(human.Options{In: t.In, Out: t.Out, Turn: t.Turn}), nil
	case config.TypeReplay:
		return replay.New(s.options.Egress.Path()), nil
	case config.TypeMock:
		return mock.New(nil), nil
	}
	return nil, fmt.Errorf("no adapter has the type %q", def.Type)
}

func expandHeaders(def config.Provider) (headers http.Header, err error) {
	headers = http.Header{}
	for name, value := range def.Headers {
		headers.Set(name, value.Expand(func(variable string) string {
			if apiKey(variable) == "" {
				err = &pal.Error{
					Cause: fmt.Sprintf("the variable %s, which its header %s needs, is not set", variable, name),
					Fix:   fmt.Sprintf("run `export %s=VALUE`, or correct headers", variable),
				}
			}
			return apiKey(variable)
		}))
	}
	return headers, err
}
