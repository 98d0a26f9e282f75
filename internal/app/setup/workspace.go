package setup

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/b3ubot/b3u/internal/app/config"
	"github.com/b3ubot/b3u/internal/app/providers"
	"github.com/b3ubot/b3u/internal/sys/disk"
	"github.com/b3ubot/b3u/nodes"
	"github.com/b3ubot/b3u/pal"
	"github.com/b3ubot/b3u/scheduler"
)

// Workspace is a folder with its configuration.
type Workspace struct {
	Root   string
	Config *config.Config
	user   *User
}

// Workspace reads the configuration of the workspace at root.
func (u *User) Workspace(root string) (*Workspace, error) {
	cfg, err := u.config.For(root)
	if err != nil {
		return nil, err
	}
	return &Workspace{Root: root, Config: cfg, user: u}, nil
}

// Client returns the named provider, or the configured one for "".
func (w *Workspace) Client(name string) (*pal.Client, error) {
	return w.user.Providers.Client(w.Config, w.Root, cmp.Or(w.user.provider, name))
}

// Providers returns the set that Client draws from.
func (w *Workspace) Providers() *providers.Set { return w.user.Providers }

// Observe passes on a fact of a move's conversation, such as a wait or a look.
func (w *Workspace) Observe(move string, fact map[string]string) {
	if w.user.observe != nil {
		w.user.observe(move, fact)
	}
}

// Options returns how graphs run here. The caller adds what belongs to one run.
func (w *Workspace) Options() nodes.Options {
	c := w.Config
	return nodes.Options{
		Options:            scheduler.Options{Jobs: c.Jobs},
		ToolTrail:          w.user.tools,
		Protected:          append(w.private(), w.caches()...),
		Ignored:            append(w.Inside(w.user.home), w.Inside(c.Cache.Dir)...),
		Cache:              nodes.Cache{Dir: c.Cache.Dir, MaxSize: c.Cache.MaxSize},
		Forges:             w.user.nodeForges(),
		Provider:           w.Client,
		Agents:             w.agents(),
		Limit:              pal.Limit{Tokens: c.MaxTokens, Cost: c.MaxCost},
		ExploreForbiddenBy: c.ExploreForbiddenBy,
		MaxLog:             c.MaxLog,
		Context:            w.context(),
		Kill:               w.user.kill,
		Policy: nodes.Policy{
			Allowlist: c.ShellAllowlist, AllowlistFile: c.AllowlistFile, SecretFiles: c.SecretFiles,
			PassEnv: c.PassEnv, SecretEnv: c.SecretEnv(), Unconfined: c.Sandbox.Unconfined,
			SandboxWrite: c.Sandbox.Write, SandboxRead: c.Sandbox.Read, SandboxPorts: c.Sandbox.Ports, SandboxHosts: c.Sandbox.Hosts,
			SandboxHide: w.private(), SandboxReadOnly: w.caches(),
		},
		ProtectedGlobs: c.Protect,
	}
}

func (w *Workspace) agents() map[string]nodes.Agent {
	agents := map[string]nodes.Agent{}
	for name, agent := range w.Config.Agents {
		agents[name] = nodes.Agent(agent)
	}
	return agents
}

// context lets a flag or a variable override a node's own limit.
func (w *Workspace) context() nodes.ContextOptions {
	c := w.Config
	return nodes.ContextOptions{MaxFiles: c.MaxFiles, MaxChars: c.MaxChars, OverrideFiles: c.Overridden("max_files"), OverrideChars: c.Overridden("max_chars")}
}

// Inside returns path from the workspace's root, in a list that is empty if it lies elsewhere.
func (w *Workspace) Inside(path string) []string {
	absolute, err := filepath.Abs(path)
	if path == "" || err != nil {
		return nil
	}
	if inside, err := filepath.Rel(w.Root, disk.Resolve(absolute)); err == nil && filepath.IsLocal(inside) && inside != "." {
		return []string{inside}
	}
	return nil
}

// private lists b3u's own files, which no confined command may read and no
// proposal may change.
func (w *Workspace) private() []string {
	paths := []string{w.user.home}
	if file, err := filepath.Abs(w.Config.UserFile); err == nil && w.Config.UserFile != "" {
		paths = append(paths, file)
	}
	return paths
}

// caches lists the folders of results that later runs trust, here or in other workspaces.
func (w *Workspace) caches() []string {
	return slices.DeleteFunc(slices.Compact([]string{w.Config.Cache.Dir, w.Config.Cache.UserDir}), func(dir string) bool { return dir == "" })
}
