package nodes

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/b3ubot/b3u/dag"
	"github.com/b3ubot/b3u/internal/repo/proposal"
	"github.com/b3ubot/b3u/internal/repo/tools"
	"github.com/b3ubot/b3u/internal/repo/tree"
	"github.com/b3ubot/b3u/internal/repo/workspace"
	"github.com/b3ubot/b3u/scheduler"
	"github.com/b3ubot/b3u/scheduler/runfile"
)

// executor holds the parts that the nodes of one run share. Each part has one job.
type executor struct {
	Options
	place runfile.Place
	// renewing says that a new run is decided on, however the clean-up of the last one ends.
	renewing bool
	surfaces
	store     store
	wirings   *wirings
	commands  commands
	providers *providers
	requests  requests
	rewinds   rewinds
	verdicts  verdicts
	writers   *writers
	rechecks  *rechecks
	builds    *builds
	current   atomic.Pointer[current] // set when the run begins

	mayHaveRemoved atomic.Bool // see goneRecord
}

// surfaces gives each node its way to the workspace.
type surfaces struct {
	surface *tools.Surface
	files   *workspace.Workspace // for reads that need no record
	graph   string
}

// tools returns the surface whose calls are recorded as n's.
func (s surfaces) tools(n *dag.Node) *tools.Surface { return s.surface.For(s.graph, n.ID) }

// newExecutor writes nothing. Without a ToolTrail, the executor keeps no record of any kind.
func newExecutor(place runfile.Place, o Options) (*executor, error) {
	var trail tools.Trail
	if o.ToolTrail != nil {
		trail = o.ToolTrail
	}
	surface, err := tools.Open(place.Workspace, trail, tools.Policy(o.Policy), o.Kill)
	if err != nil {
		return nil, err
	}
	x := &executor{
		Options: o, place: place, surfaces: surfaces{surface, surface.Files, place.Path},
		store: newStore(place), wirings: new(wirings),
		providers: &providers{byName: o.Provider, limit: o.Limit, shared: o.Shared},
	}
	x.commands = commands{x.store, x.surfaces, x.wirings, &outputs{store: x.store}, o.Policy.Unconfined, o.Stream, cmp.Or(o.MaxLog, defaultMaxLog), o.Env}
	x.rewinds = rewinds{x.store, x.wirings, revision{o.Revision, x.wirings}, surface.Procs}
	x.requests = requests{x.store, x.surfaces, place.Workspace, x.rewinds, o.Context}
	files := tree.Open(x.files)
	if trail == nil {
		files = tree.OpenReadOnly(x.files)
	}
	x.verdicts = verdicts{x.store, x.files, files, x.wirings, place.Path}
	x.writers = &writers{verdicts: x.verdicts, running: map[*dag.Node]int{}, periods: map[string]*period{}, began: time.Now()}
	x.builds = newBuilds(x, files)
	x.rechecks = &rechecks{verdicts: x.verdicts, builds: x.builds, writers: x.writers, current: &x.current}
	if o.Compiler != nil {
		x.Grower = grower{x}
	}
	x.Kinds = declareKinds(x.wirings, x.commands.outputs)
	for i := range x.Kinds {
		if x.Kinds[i].Run = x.runNode; x.Kinds[i].Reuser != nil {
			x.Kinds[i].Reuser = reuser{x.builds, trail == nil}
		}
	}
	for _, k := range o.Kinds {
		k.Evidence = append(slices.Clone(k.Evidence), "overtook")
		x.Kinds = append(x.Kinds, k)
	}
	for i, k := range x.Kinds {
		x.Kinds[i].Run = x.rechecks.around(k.Run)
	}
	if x.Abort == nil {
		x.Abort = o.Kill
	}
	if x.Lock == nil && o.ToolTrail != nil {
		x.Lock = locks{filepath.Join(filepath.Dir(o.ToolTrail.Path()), "locks"), place}.try
	}
	return x, nil
}

func (x *executor) runNode(ctx context.Context, t *scheduler.Task) scheduler.Result {
	if mayRemoveOutputs(t.Node) {
		x.mayHaveRemoved.Store(true)
	}
	result, edited := x.rewinds.offerEdit(ctx, t)
	if !edited {
		result = x.builds.around(ctx, t, func() scheduler.Result { return kindOf(t.Node).run(ctx, x, t) })
	}
	if result.Err != nil && result.Cause == "" {
		result.Cause = causeOf(result.Err)
	}
	return result
}

// current holds what follows from the run's graph, which may grow.
type current struct {
	gates []*dag.Node
	// rules gives what a proposal may not change.
	rules func() proposal.Rules
}

func (x *executor) setGraph(s *scheduler.State) {
	o := x.Options
	if x.Compiler != nil {
		o.Protected = slices.Concat(o.Protected, x.Compiler.Files())
	}
	x.current.Store(&current{gatesOf(s.Graph), sync.OnceValue(func() proposal.Rules { return o.protection(s, x.files, x.graph) })})
}

func (x *executor) rules() proposal.Rules { return x.current.Load().rules() }
