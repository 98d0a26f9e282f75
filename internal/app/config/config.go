// Package config merges b3u's settings: flags, then B3U_* variables, then the
// workspace's b3u.yaml, then the user's file. A workspace is not trusted: it can
// tighten what the user set, and never loosen it.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"

	"github.com/b3ubot/b3u/internal/repo/forge"
	"github.com/b3ubot/b3u/pal"
)

// WorkspaceFile is the name of a workspace's own configuration.
const WorkspaceFile = "b3u.yaml"

// Options say where settings come from.
type Options struct {
	UserFile  string         // --config, which must exist; "" for the default, which need not
	Workspace string         // used by Load only
	Flags     *pflag.FlagSet // a flag named like a key, with dashes, sets that key; may be nil
}

// Config is the merged configuration for one workspace. Treat it as read-only:
// its Providers are shared.
type Config struct {
	UserFile      string              `mapstructure:"-"` // where providers are defined, whether or not it exists
	Providers     map[string]Provider `mapstructure:"-"` // by lower-case name, built-in ones included
	Agents        map[string]Agent    `mapstructure:"-"` // by lower-case name, without the presets
	AllowlistFile string              `mapstructure:"-"` // what set ShellAllowlist; for the default, the file that could
	// ExploreForbiddenBy names the file whose `explore: false` forbids searching and exploring, or is "".
	ExploreForbiddenBy string        `mapstructure:"-"`
	Forges             forge.Servers `mapstructure:"-"`
	OwnLimit           pal.Limit     `mapstructure:"-"` // what the workspace's file sets, whatever the flags say

	Provider       string   // "" if none was chosen
	Agent          string   // "" for the provider's model itself
	Jobs           int      // at least 1
	MaxTokens      int64    `mapstructure:"max_tokens"`      // 0 for no limit
	MaxCost        float64  `mapstructure:"max_cost"`        // 0 for no limit
	ShellAllowlist []string `mapstructure:"shell_allowlist"` // nil for the default; empty allows nothing
	PassEnv        []string `mapstructure:"pass_env"`
	SecretFiles    []string `mapstructure:"secret_files"`
	Protect        []string // globs that no proposal may change
	Sandbox        Sandbox
	Cache          Cache
	MockFixtures   string `mapstructure:"mock_fixtures"` // absolute, or relative to the workspace
	Ledger         string // likewise; "" for the default
	MaxFiles       int    `mapstructure:"max_files"` // 0 for the default
	MaxChars       int    `mapstructure:"max_chars"` // likewise
	MaxLog         int64  `mapstructure:"max_log"`   // likewise
	Notify         []Hook
	Explore        bool
	Rehearse       bool
	Repairs        int // -1 when unset
	Candidates     int // at least 1
	// CandidateProviders are the providers that candidates take in turn.
	CandidateProviders []string `mapstructure:"candidate_providers"`

	overrides layer
}

// Overridden reports whether a flag or a variable set the key, for this command alone.
func (c *Config) Overridden(key string) bool {
	_, set := c.overrides[key]
	return set
}

// Given returns the list that a flag or a variable gave for the key, without those of the files.
func (c *Config) Given(key string) []string {
	list, _ := c.overrides[key].value.([]string)
	return list
}

// Sandbox is what a confined command may do beyond the defaults.
type Sandbox struct {
	Write, Read []string // absolute
	Ports       []int
	Hosts       []string
	Unconfined  bool
}

// Cache is where nodes' results are kept.
type Cache struct {
	Dir     string // absolute; "" if there is no home to put it in
	UserDir string `mapstructure:"-"`        // what Dir is for a workspace that names none
	MaxSize int64  `mapstructure:"max_size"` // 0 for the default
}

// SecretEnv lists the variables that hold providers' keys and hooks' secrets.
func (c *Config) SecretEnv() []string {
	var names []string
	for _, s := range c.Forges {
		names = append(names, s.TokenEnv)
	}
	for _, p := range c.Providers {
		names = append(names, p.SecretEnv()...)
	}
	for _, h := range c.Notify {
		names = append(names, without([]string{h.URLEnv, h.SecretEnv}, []string{""})...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// User is everything that does not depend on the workspace. It is safe for
// concurrent use.
type User struct {
	path      string
	forges    forge.Servers
	info      fs.FileInfo // of the file; nil if there is none
	settings  layer
	overrides layer // from flags and variables
	providers map[string]Provider
	agents    map[string]Agent
}

// Load returns the configuration of o.Workspace.
func Load(o Options) (*Config, error) {
	user, err := LoadUser(o)
	if err != nil {
		return nil, err
	}
	return user.For(o.Workspace)
}

// LoadUser reads the user's file, the variables and the flags.
func LoadUser(o Options) (*User, error) {
	u := &User{path: defaultUserFile(), providers: builtinProviders()}
	var err error
	if o.UserFile != "" {
		if u.path, err = filepath.Abs(expandTilde(o.UserFile)); err != nil {
			return nil, err
		}
	}
	switch u.info, err = os.Stat(u.path); {
	case err == nil:
		err = u.readFile()
	case o.UserFile == "" && (isAbsent(err) || errors.Is(err, fs.ErrPermission)):
		err = nil // the folder is out of reach, as in containers whose HOME is someone else's
	default:
		err = fmt.Errorf("cannot read the configuration: %w; correct the path, or leave --config out", err)
	}
	var overrideErr error
	u.overrides, overrideErr = readOverrides(o.Flags)
	if err := errors.Join(err, overrideErr); err != nil {
		return nil, err
	}
	return u, nil
}

// For adds the workspace's own file, if it has one.
func (u *User) For(workspace string) (*Config, error) {
	path := filepath.Join(workspace, WorkspaceFile)
	var own layer
	if info, err := os.Stat(path); !isAbsent(err) && !os.SameFile(info, u.info) {
		if own, err = u.readWorkspaceFile(path); err != nil {
			return nil, err
		}
	}

	v := viper.New() // one for each call, since a Viper is not safe for concurrent use
	v.SetDefault("jobs", max(runtime.GOMAXPROCS(0), 4))
	v.SetDefault("mock_fixtures", "b3u.fixtures.yaml")
	v.SetDefault("repairs", -1)
	v.SetDefault("candidates", 1)
	cfg := &Config{UserFile: u.path, Providers: u.providers, Agents: u.agents, AllowlistFile: path, OwnLimit: limit(own), overrides: u.overrides}
	// These add up, so that no layer can expose what another guards.
	sums := map[string][]string{"secret_files": nil, "protect": nil}
	for _, l := range []layer{u.settings, own, u.overrides} {
		for key, s := range l {
			v.Set(key, s.value)
		}
		for key := range sums {
			globs, _ := l[key].value.([]string)
			sums[key] = append(sums[key], globs...)
		}
		cfg.AllowlistFile = cmp.Or(l["shell_allowlist"].source, cfg.AllowlistFile)
	}
	for key, globs := range sums {
		v.Set(key, globs)
	}
	if err := v.UnmarshalExact(cfg); err != nil {
		return nil, err
	}
	cfg.Forges = u.forges
	usersCache, _ := u.settings["cache.dir"].value.(string)
	cfg.Cache.UserDir = cacheDir(usersCache, workspace)
	cfg.Cache.Dir = cacheDir(cfg.Cache.Dir, workspace)
	for _, file := range []layer{own, u.settings} {
		if s := file["explore"]; s.value == false {
			cfg.Explore, cfg.ExploreForbiddenBy = false, s.source
		}
	}
	if s := u.overrides["explore"]; s.value == true && cfg.ExploreForbiddenBy != "" {
		return nil, fmt.Errorf("%s is refused, since %s says `explore: false`; name the files that the model needs, or change that line", s.source, cfg.ExploreForbiddenBy)
	}
	return cfg, nil
}

// Limit returns the budget that the user set, whatever any workspace says.
func (u *User) Limit() pal.Limit { return limit(u.settings, u.overrides) }

func limit(layers ...layer) pal.Limit {
	v := viper.New()
	for _, l := range layers {
		for _, key := range []string{"max_tokens", "max_cost"} {
			if s, set := l[key]; set {
				v.Set(key, s.value)
			}
		}
	}
	return pal.Limit{Tokens: v.GetInt64("max_tokens"), Cost: v.GetFloat64("max_cost")}
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
