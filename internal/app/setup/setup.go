// Package setup binds the library to one user's configuration, providers and trails.
package setup

import (
	"cmp"
	"errors"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/b3ubot/b3u/evidence"
	"github.com/b3ubot/b3u/internal/app/config"
	"github.com/b3ubot/b3u/internal/app/notify"
	"github.com/b3ubot/b3u/internal/app/providers"
	"github.com/b3ubot/b3u/internal/app/request"
	"github.com/b3ubot/b3u/internal/app/traces"
	"github.com/b3ubot/b3u/pal"
)

// The trails' names in B3U_HOME.
const (
	EgressTrail = "egress.jsonl"
	ToolTrail   = "tool_calls.jsonl"
)

// Options are what one process's runs have in common.
type Options struct {
	// ConfigFile is the user's file; "" for the default.
	ConfigFile string
	Terminal   *providers.Terminal // nil if there is none
	// Kill, once closed, ends commands without their grace period.
	Kill <-chan struct{}
	// Observe, if set, is told of the retries and looks of a move that runs no graph,
	// and of messages and spans that could not be sent.
	Observe func(move string, fact map[string]string)
}

// User is shared by every run of a process. It is safe for concurrent use.
type User struct {
	Providers *providers.Set
	// Notifier and Tracer are nil unless the user has asked for them.
	Notifier *notify.Notifier
	Tracer   *traces.Tracer

	config        *config.User
	home          string
	egress, tools *evidence.Trail
	kill          <-chan struct{}
	observe       func(string, map[string]string)
	// provider, if set, overrides even a node's own `provider` key.
	provider string
}

// Load reads the user's configuration. It writes nothing.
func Load(o Options) (*User, error) {
	cfg, err := config.LoadUser(config.Options{UserFile: o.ConfigFile})
	if err != nil {
		return nil, err
	}
	home, err := config.Home()
	if err != nil {
		return nil, err
	}
	egress := filepath.Join(home, EgressTrail)
	u := &User{config: cfg, home: home, kill: o.Kill, observe: o.Observe, egress: evidence.OpenTrail(egress), tools: evidence.OpenTrail(filepath.Join(home, ToolTrail))}
	u.Providers = providers.NewSet(providers.Options{Egress: u.egress, Terminal: o.Terminal})
	warn := func(warning string) {
		if o.Observe != nil {
			o.Observe("", map[string]string{"warning": warning})
		}
	}
	u.Notifier, u.Tracer = notify.New(cfg.Hooks(), home, u.tools.Path(), warn), traces.New(warn)
	return u, nil
}

// With lays a request's variables, and then its flags, over the configuration. The
// result shares u's providers and trails, so only u is to be closed.
func (u *User) With(r request.Request) (_ *User, err error) {
	derived := *u
	derived.provider = cmp.Or(r.Flags["provider"], u.provider)
	if derived.config, err = u.config.With(r.Variables); err == nil {
		derived.config, err = derived.config.With(r.Flags)
	}
	return &derived, err
}

// Close makes the trails durable, and gives messages and spans a second to leave.
func (u *User) Close() error {
	var leaving sync.WaitGroup
	if u.Notifier != nil || u.Tracer != nil {
		leaving.Go(u.Notifier.Close)
		leaving.Go(u.Tracer.Close)
	}
	defer leaving.Wait()
	return errors.Join(u.egress.Close(), u.tools.Close())
}

// Limit returns the budget that the user set, which a batch shares among its workspaces.
func (u *User) Limit() pal.Limit { return u.config.Limit() }

// Who names the person at this process, for the record.
var Who = sync.OnceValue(func() string {
	if u, err := user.Current(); err == nil && u.Username != "" {
		return u.Username
	}
	return cmp.Or(os.Getenv("USER"), "uid "+strconv.Itoa(os.Getuid()))
})
