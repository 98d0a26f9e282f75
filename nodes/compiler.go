package nodes

import (
	"context"
	"fmt"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/scheduler"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// Compiler supplies the graph of a template. Package template has the one for .dag files.
type Compiler interface {
	// Compile returns the graph to run, given the template's record, and whether it
	// begins a new run. It writes nothing, and is called again if the record changes
	// before it is locked.
	Compile(ctx context.Context, last *runfile.Snapshot, fresh bool) (g *dag.Graph, anew bool, err error)
	// Files returns the workspace's files that the graph was compiled from.
	Files() []string
	scheduler.Grower
}

func errNoCompiler(place runfile.Place) error {
	return fmt.Errorf("%s is a template, so nothing ran; run it with template.Execute", place.Path)
}

// grower keeps the executor up with a graph that grows.
type grower struct{ x *executor }

func (g grower) Awaits(n *dag.Node) bool { return g.x.Compiler.Awaits(n) }

func (g grower) Outdated(ctx context.Context, s *scheduler.State) bool {
	return g.x.Compiler.Outdated(ctx, s)
}

func (g grower) Grow(ctx context.Context, s *scheduler.State) (*dag.Graph, error) {
	grown, err := g.x.Compiler.Grow(ctx, s)
	if err == nil && grown != s.Graph {
		g.x.setGraph(s.ForGraph(grown))
	}
	return grown, err
}
