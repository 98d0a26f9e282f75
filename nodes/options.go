package nodes

import (
	"github.com/b3ubot/b3u/evidence"
	"github.com/b3ubot/b3u/pal"
	"github.com/b3ubot/b3u/scheduler"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// Options say how Execute runs a graph. Only ToolTrail is required.
type Options struct {
	// Options are the scheduler's. Their Kinds are run beside the five.
	scheduler.Options
	// Fresh starts a new run of the whole graph.
	Fresh bool
	// Authored, if set, is new text for the .dag file. It is written, as by
	// runfile.Place.Author, only once it has passed the checks.
	Authored []byte
	// Compiler must be set for a template, and for nothing else. It takes the place of Grower.
	Compiler Compiler
	// Revision, if set, sends the work back before the run resumes.
	Revision *Revision

	// ToolTrail gets every tool call, refusals included. Runs whose trails lie in one
	// folder share their `lock` names, through the folder locks there.
	ToolTrail *evidence.Trail
	Policy    Policy
	// Protected lists files that no proposal may change, beside the graph and its gates.
	Protected []string
	// ProtectedGlobs is the same for globs. One without a slash matches at any depth.
	ProtectedGlobs []string
	// Context shapes what context_assembly nodes read.
	Context ContextOptions
	// ExploreForbiddenBy, if set, refuses nodes that search or explore, and names what forbids it.
	ExploreForbiddenBy string
	// Ignored lists files and folders in the workspace, from its root, that the caller
	// writes beside the run. No verdict is about them.
	Ignored []string
	// LeaveFinished keeps a finished run finished, even if its verdicts are outdated.
	LeaveFinished bool

	// Cache is where nodes with `cache = true` keep their results.
	Cache Cache

	// Forges are the servers that `tool = pull_request` knows, beside github.com and gitlab.com.
	Forges []Forge

	// Provider returns the client for a node's `provider` key, which may be empty.
	Provider func(name string) (*pal.Client, error)
	// Agents are those that a node's `agent` may name, beside the presets.
	Agents map[string]Agent
	// Limit bounds what this run spends, over all its resumes.
	Limit pal.Limit
	// Shared is a further budget, such as a batch's. Execute adds only new spending to it.
	Shared *pal.Meter

	// Kill, once closed, ends commands without their grace period. After the context has
	// ended, it also ends the nodes that have `on`.
	Kill <-chan struct{}
	// Begin, if set, is called with the plan once the graph is locked and there is work.
	Begin func(*scheduler.Plan)
	// Stream, if set, gets each command's output as it comes, with secrets masked. It is
	// called from many goroutines, and must not keep the slice.
	Stream func(node string, output []byte)
	// MaxLog bounds each command's log in bytes; 0 means 64 MiB. Past it, the head and the tail are kept.
	MaxLog int64
	// Env, if set, returns NAME=value pairs for an attempt's command. They are part of no digest.
	Env func(*scheduler.Task) []string
	// Observe, if set, sees the journal's events once they are durable, as
	// runfile.File.Observe does.
	Observe func([]runfile.Event)
}

// Cache is a folder of results that workspaces and processes can share.
type Cache struct {
	// Dir is "" for no cache.
	Dir string
	// MaxSize bounds it, in bytes. 0 means 10 GiB.
	MaxSize int64
}

// Policy is what commands and context may do. The zero value is the default.
type Policy struct {
	// Allowlist names the programs that may run; nil means the default ones.
	// Refusals name AllowlistFile as the place to change it.
	Allowlist     []string
	AllowlistFile string
	// SecretFiles are globs of files that never enter context, beside the usual ones.
	SecretFiles []string
	// PassEnv lets secret-shaped variables through to commands, and SecretEnv holds others back.
	PassEnv, SecretEnv []string
	// These widen or narrow what a sandboxed command can reach.
	SandboxWrite, SandboxRead, SandboxHide []string
	SandboxPorts                           []int
	// SandboxReadOnly lists folders that it may not change, even inside SandboxWrite.
	SandboxReadOnly []string
	// SandboxHosts lists the hosts that a node's `network` may name.
	SandboxHosts []string
	// Unconfined accepts running without a sandbox where there is none to be had,
	// and where a rehearsal says `sandbox = false`.
	Unconfined bool
}
