// Package providers is the one place that maps a provider's name to an adapter.
package providers

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/b3ubot/b3u/evidence"
	"github.com/b3ubot/b3u/internal/app/config"
	"github.com/b3ubot/b3u/internal/sys/text"
	"github.com/b3ubot/b3u/pal"
)

// Terminal is where the human provider meets its person.
type Terminal struct {
	In   io.Reader // the *os.File itself, so that long lines can be pasted
	Out  io.Writer
	Turn func(ctx context.Context) (release func(), err error)
}

// Options are what all providers of one process share.
type Options struct {
	Egress   *evidence.Trail
	Terminal *Terminal // nil if there is none
}

// Set hands out one Client for each name, so that a whole batch shares its
// concurrency limit and its rate-limit pause. It is safe for concurrent use. All
// configurations given to it must come from the same user's file.
type Set struct {
	options  Options
	fixtures fixtureCache

	mu      sync.Mutex
	clients map[string]*pal.Client
}

// NewSet returns a Set that has opened nothing yet.
func NewSet(o Options) *Set {
	return &Set{options: o, clients: map[string]*pal.Client{}}
}

// Client returns the named provider, or cfg.Provider for "". It fails, having
// sent nothing, if the provider is unknown or lacks its key, program or fixtures.
func (s *Set) Client(cfg *config.Config, workspace, name string) (*pal.Client, error) {
	name, def, err := lookup(cfg, name)
	if err != nil {
		return nil, err
	}
	client, err := s.shared(cfg, name, def)
	if err == nil && def.Type == config.TypeMock {
		var fixtures pal.Provider
		fixtures, err = s.fixtures.load(cfg, workspace)
		client = client.With(fixtures)
	}
	if err != nil {
		return nil, fmt.Errorf("provider %s: %w", name, err)
	}
	return client, nil
}

func (s *Set) shared(cfg *config.Config, name string, def config.Provider) (*pal.Client, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if client, ok := s.clients[name]; ok {
		return client, nil
	}
	adapter, err := s.adapter(def)
	if err != nil {
		return nil, err
	}
	options := pal.ClientOptions{
		Model: def.Model, Concurrency: def.Concurrency, Retries: def.Retries, RateLimitWait: def.RateLimitWait(), NoTools: def.NoTools,
		MaxOutputTokens: def.MaxOutputTokens, Prices: def.Prices,
	}
	if def.Type != config.TypeOpenAI && def.Type != config.TypeAnthropic { // those have it, and may learn of a smaller one
		options.ContextWindow = def.ContextWindow
	}
	// Claude Code finds its own keys in these, with no api_key_env.
	for _, variable := range append(cfg.SecretEnv(), "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN") {
		options.Secrets = append(options.Secrets, apiKey(variable))
	}
	s.clients[name] = pal.NewClient(name, adapter, s.options.Egress, options)
	return s.clients[name], nil
}

func lookup(cfg *config.Config, name string) (string, config.Provider, error) {
	name = strings.ToLower(cmp.Or(name, cfg.Provider))
	def, ok := cfg.Providers[name]
	if ok {
		return name, def, nil
	}
	names, file := slices.Sorted(maps.Keys(cfg.Providers)), config.DescribeUserFile(cfg.UserFile)
	if name == "" {
		return "", def, &pal.Error{
			Cause: "no provider is chosen, so nothing was sent",
			Fix: fmt.Sprintf("run `b3u init` to find one on this machine, pass --provider NAME, or set `provider: NAME` in %s or in %s; NAME is one of %s, or one that you define under `providers` in %[2]s",
				config.WorkspaceFile, file, strings.Join(names, ", ")),
		}
	}
	fix := fmt.Sprintf("the nearest is %q, of %s; to add one, define it under `providers` in %s",
		text.Nearest(name, names), strings.Join(names, ", "), file)
	if entry := usualEntry(name); entry != "" {
		fix = fmt.Sprintf("choose one of %s, or define it under `providers` in %s, as `%s: {%s}`", strings.Join(names, ", "), file, name, entry)
	}
	return "", def, &pal.Error{Cause: fmt.Sprintf("unknown provider %q, so nothing was sent", name), Fix: fix}
}

// usualEntry returns the definition that a name suggests, for the names that people
// expect to be built in, or "".
func usualEntry(name string) string {
	switch name {
	case "anthropic", "claude":
		return "type: anthropic, model: MODEL, api_key_env: ANTHROPIC_API_KEY"
	case "openai":
		return "type: openai, model: MODEL, api_key_env: OPENAI_API_KEY"
	case "ollama":
		return `type: openai, model: MODEL, base_url: "http://127.0.0.1:11434/v1"`
	case "command":
		return "type: command, command: [PROGRAM, ARGUMENT]"
	}
	return ""
}

// apiKey drops the line end that a key read from a file often has.
func apiKey(variable string) string { return strings.TrimSpace(os.Getenv(variable)) }
