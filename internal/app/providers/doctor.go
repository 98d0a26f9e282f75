package providers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/b3ubot/b3u/internal/app/config"
	"github.com/b3ubot/b3u/pal"
)

const connectTimeout = 2 * time.Second

// Finding is the state of one provider.
type Finding struct {
	Provider string `json:"provider"` // "" when none is chosen
	OK       bool   `json:"ok"`
	Chosen   bool   `json:"chosen"` // runs use it unless told otherwise, so a fault matters
	Detail   string `json:"detail"`
	Fix      string `json:"fix,omitempty"`
}

// Doctor checks the chosen provider, which comes first, and those that the user
// defined. It sends no request and runs no program, so it costs nothing.
func (s *Set) Doctor(ctx context.Context, cfg *config.Config, workspace string) []Finding {
	names := []string{cfg.Provider}
	for _, name := range slices.Sorted(maps.Keys(cfg.Providers)) {
		if name != cfg.Provider && cfg.Providers[name].Dir != "" {
			names = append(names, name)
		}
	}
	findings := make([]Finding, len(names))
	var wg sync.WaitGroup
	for i, name := range names {
		wg.Go(func() {
			detail, err := s.check(ctx, cfg, workspace, name)
			finding := Finding{Provider: name, OK: err == nil, Chosen: i == 0 && name != "", Detail: detail}
			if fault, ok := errors.AsType[*pal.Error](err); ok {
				finding.Detail, finding.Fix = fault.Cause, fault.Fix
			} else if err != nil {
				finding.Detail, finding.Fix = cmp.Or(errors.Unwrap(err), err).Error(), "correct that, then run `b3u doctor` again"
			}
			findings[i] = finding
		})
	}
	wg.Wait()
	return findings
}

// check returns what it found to be in order.
func (s *Set) check(ctx context.Context, cfg *config.Config, workspace, name string) (string, error) {
	client, err := s.Client(cfg, workspace, name)
	if err != nil {
		return "", err
	}
	def := cfg.Providers[name]
	facts := []string{strings.TrimSpace(def.Type + " " + def.Model)}
	if def.APIKeyEnv != "" {
		facts = append(facts, def.APIKeyEnv+" is set")
	}
	switch def.Type {
	case config.TypeCommand, config.TypeClaudeCode:
		facts = append(facts, "its program is there")
	case config.TypeMock:
		facts = append(facts, "its fixtures parse")
	case config.TypeReplay:
		if _, err := os.Stat(s.options.Egress.Path()); err != nil {
			return "", &pal.Error{Cause: "nothing has been recorded: " + err.Error(), Fix: "run once with another provider"}
		}
	}
	if def.BaseURL != "" {
		fact, err := connect(ctx, def.BaseURL)
		if err != nil {
			return "", err
		}
		facts = append(facts, fact)
	}
	if name == cfg.Provider && client.CheckLimit(pal.Limit{Cost: cfg.MaxCost}) != nil {
		return "", &pal.Error{Cause: "max_cost is set, but its prices are unknown", Fix: "give it `prices: {input: USD, output: USD}`, per million tokens"}
	}
	return strings.Join(facts, "; "), nil
}

// connect opens a TCP connection to the server, and sends nothing.
func connect(ctx context.Context, baseURL string) (fact string, err error) {
	u, err := url.Parse(baseURL)
	if err != nil {
		return "", err
	}
	if proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: u}); proxy != nil {
		return u.Host + " is behind a proxy and was not tried", nil
	}
	address := net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), u.Scheme))
	conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return "", &pal.Error{Cause: fmt.Sprintf("cannot connect to %s: %v", u.Host, err), Fix: "start the server, or correct base_url"}
	}
	return u.Host + " accepts connections", conn.Close()
}
